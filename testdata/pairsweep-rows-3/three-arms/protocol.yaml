schema: pairsweep/1
method: pairsweep-method/3
name: arms
bench: sweep
seed: 53
workload:
  trace: private-a294c3b6bc019fc3cd9169836c90d7d416fb75c44f1d353a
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
    url: http://private-657dae5e283397d67217f05e589c8e55c281b5a6b4d0a69b.invalid
  - name: s1
    url: http://private-306397a9840cc55ddcf50d1805b4814331f902e7905cde68.invalid
  - name: s2
    url: http://private-7fcbd3c3dec5a2d85d66f86154885e17a5ad28166b52658f.invalid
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
