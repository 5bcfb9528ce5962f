schema: pairsweep/1
method: pairsweep-method/3
name: users
bench: sweep
seed: 53
workload:
  trace: private-200d31e1ddd4bdb4864e873afe361ab0ae4d3b769deb579e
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
    url: http://private-93b36afe1019cf70613f1e1daa76f4e66889f38c537fb0d4.invalid
  - name: large
    url: http://private-5255cbe415bec2e14814c47616c0b2c9e3d71d458d56dd37.invalid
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
