schema: pairsweep/1
method: pairsweep-method/3
name: arms
bench: sweep
seed: 53
workload:
  trace: private-1d74d5592a50a3f66f5fb96167ac7810b56578671331549e
  requests: 30
  sample: first
  trace_block_tokens: 16
  max_output_tokens: 4
  arrivals: constant
  gamma_shape: 0.5
  repeats: 1
  overlong: skip
  prompt_tolerance_tokens: 4
arms:
  - name: s0
    url: http://private-48fb1fa0b014684abd303b3d88f3471489022532067cdd3c.invalid
  - name: s1
    url: http://private-656049383c33ae5fdf77205128abd845e292c657206e30de.invalid
  - name: s2
    url: http://private-0c7e4073a56c4ded6951f19b53c8d7a5ecf35303c3793c5c.invalid
slo:
  ttft: 1m0s
  percentile: 95
sweep:
  pairs: 3
  start_qps: 20
  max_send_lag: 6s
  void_repeats: 2
  pair_repeats: 2
  timeout: 2m0s
  token_timeout: 1s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
  confirm:
    repeats: 0
    points: 0
same_answers:
  floor: 0.01
  text_floor: 0.5
  passages: 2
  timeout: 5m0s
gates: {}
