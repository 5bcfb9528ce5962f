{{template "head" .}}
name: compare
claim: One of these variants sustains more load than the others on this trace.
seed: 53
{{template "workload" .}}
{{template "sweep" .}}
{{- template "gates" .}}
