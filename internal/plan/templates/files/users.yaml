{{template "head" .}}
name: users
{{- if .URLB}}
claim: Engine b serves more users than engine a on these conversations.
{{- else if .Variants}}
claim: {{(index .Arms 1).Name}} serves more users than {{(index .Arms 0).Name}} on these conversations.
{{- else}}
claim: Prefix reuse raises the number of users that the engine serves on these conversations.
{{- end}}
seed: 53
{{template "workload" .}}
{{template "sweep" .}}
{{- template "gates" .}}
{{- if eq (len .Arms) 2}}
rules: # CEL, over the run's figures
  - id: uplift
    confirmed: knee_ratio.lo > 1.0
    refuted: knee_ratio.hi <= 1.0
{{- end}}
