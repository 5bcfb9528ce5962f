schema: pairsweep/1
method: pairsweep-method/3
name: users
bench: sweep
seed: 53
workload:
  trace: private-cfcf8bd078dfe97a981f3863bc3a15c07106c66e85b10c5e
  requests: 120
  sample: first
  trace_block_tokens: 32
  max_output_tokens: 1048576
  arrivals: poisson
  gamma_shape: 0.5
  repeats: 1
  overlong: skip
  prompt_tolerance_tokens: 4
  answers: recorded
  load: users
  history: recorded
  think: 10s
arms:
  - name: small
    url: http://private-d46f0bb7da55725a2db50c3c7aed5affc8abcd003960d40f.invalid
  - name: large
    url: http://private-d3a1f7195cb2c6d8f3bbfb58311f1440618a95425e3088c0.invalid
slo:
  ttft: 250ms
  percentile: 90
sweep:
  pairs: 3
  start_users: 4
  max_users: 100000
  turns: 30
  step: 0.2
  max_send_lag: 25ms
  void_repeats: 2
  pair_repeats: 2
  timeout: 2m0s
  token_timeout: 1s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
gates: {}
