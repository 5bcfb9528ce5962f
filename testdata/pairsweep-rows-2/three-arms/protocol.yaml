schema: pairsweep/1
method: pairsweep-method/2
name: arms
bench: sweep
seed: 53
workload:
  trace: private-055766e7272e1981dd113d5448c9ce45899763c28226124e
  requests: 30
  sample: first
  trace_block_tokens: 16
  max_output_tokens: 4
  arrivals: constant
  gamma_shape: 0.5
  repeats: 1
  overlong: refuse
  prompt_tolerance_tokens: 4
arms:
  - name: s0
    url: http://private-04b19cfb61290d85611fb01ceab418c494b4c22747cd5093.invalid
  - name: s1
    url: http://private-72d5480a58127855261e442f4810ff92811cb7d02b761a05.invalid
  - name: s2
    url: http://private-8e5e7842c8977ec68531ecdb2799564eaca320f57e71d2ef.invalid
slo:
  ttft: 1m0s
  percentile: 95
sweep:
  pairs: 3
  start_qps: 20
  step: 0.02
  min_qps: 2.5
  max_qps: 640
  max_send_lag: 6s
  max_slope: 0.02
  void_repeats: 2
  pair_repeats: 2
  timeout: 2m0s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
  confirm:
    repeats: 0
    points: 3
same_answers:
  floor: 0.01
  text_floor: 0.5
  passages: 2
  timeout: 5m0s
gates: {}
