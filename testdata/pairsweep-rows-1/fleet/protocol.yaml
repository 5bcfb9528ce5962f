schema: pairsweep/1
name: fleet
bench: sweep
claim: Simulated servers behind a test router, beside a stand-in for the card.
seed: 53
workload:
  trace: builtin:synthetic
  requests: 80
  sample: first
  block_tokens: 16
  max_output_tokens: 4
  arrivals: poisson
  gamma_shape: 0.5
  repeats: 1
  overlong: refuse
  prompt_tolerance_tokens: 4
arms:
  - name: defeated
    url: http://private-36bf97382a24df0785c400e5fbfefd48d8d16e8b19dd1be6.invalid
    fleet:
      servers:
        - http://private-911d65cbf22348fcbb0e8586ead2f66031a4d8737adbaad7.invalid
        - http://private-5d02725bdf98efe2c492b746a6974c94076d2b047880931f.invalid
        - http://private-d37c4f0f814b58ebda31ae9e093639cec7093b3a1fe6597c.invalid
      routers:
        - http://private-36bf97382a24df0785c400e5fbfefd48d8d16e8b19dd1be6.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-36bf97382a24df0785c400e5fbfefd48d8d16e8b19dd1be6.invalid
    fleet:
      servers:
        - http://private-911d65cbf22348fcbb0e8586ead2f66031a4d8737adbaad7.invalid
        - http://private-5d02725bdf98efe2c492b746a6974c94076d2b047880931f.invalid
        - http://private-d37c4f0f814b58ebda31ae9e093639cec7093b3a1fe6597c.invalid
      routers:
        - http://private-36bf97382a24df0785c400e5fbfefd48d8d16e8b19dd1be6.invalid
      tokenizer: vllm
      block_size: 16
slo:
  ttft: 2s
  percentile: 95
sweep:
  pairs: 1
  start_qps: 4
  step: 0.02
  ladder:
    - 4
    - 16
    - 64
  max_send_lag: 10ms
  max_slope: 0.02
  void_repeats: 2
  timeout: 2m0s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
gates:
  gpu:
    max_unexplained_mib: 1024
    min_resident_mib: 512
    cool_timeout: 10m0s
    release_timeout: 1m0s
    max_temperature_c: 90
