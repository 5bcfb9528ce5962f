{{template "head" .}}
name: capacity
claim: This is the highest load at which the engine keeps its SLO on this trace.
seed: 53
{{template "workload" .}}
{{template "sweep" .}}
{{- template "gates" .}}
