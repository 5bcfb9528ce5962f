schema: pairsweep/1
method: pairsweep-method/2
name: users
bench: sweep
seed: 53
workload:
  trace: private-3b4b8fbcb0acbe0f3e564173a4b76dacf4e3f5bdc5287e07
  requests: 120
  sample: first
  trace_block_tokens: 32
  max_output_tokens: 32
  arrivals: poisson
  gamma_shape: 0.5
  repeats: 1
  overlong: refuse
  prompt_tolerance_tokens: 4
  answers: auto
  load: users
  history: recorded
  think: 10s
arms:
  - name: small
    url: http://private-ae0f6d5d33e083f04a47248c7c508c849c5eea0c5f2245de.invalid
  - name: large
    url: http://private-7a027b5a44abe43ff60b292057d2c5e9521b9e14a378501b.invalid
slo:
  ttft: 250ms
  percentile: 90
sweep:
  pairs: 3
  start_qps: 4
  start_users: 4
  max_users: 256
  turns: 30
  step: 0.2
  min_qps: 0.5
  max_qps: 128
  max_send_lag: 25ms
  max_slope: 0.02
  void_repeats: 2
  pair_repeats: 2
  timeout: 2m0s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
gates: {}
