schema: pairsweep/1
method: pairsweep-method/2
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
    url: http://private-ba4d24aeab15d4edcd10fb13e1d46da25d08d10ef9ea4a2c.invalid
    fleet:
      servers:
        - http://private-5df832533a83e61e7c716f86b2affda0b3342a78b161bcef.invalid
        - http://private-443340936714079c10c0e25e9e11d863a1c9d0709f065c55.invalid
        - http://private-25207ba500baf502a882312d20520b7e5ee0ffd56dd54902.invalid
      routers:
        - http://private-ba4d24aeab15d4edcd10fb13e1d46da25d08d10ef9ea4a2c.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-ba4d24aeab15d4edcd10fb13e1d46da25d08d10ef9ea4a2c.invalid
    fleet:
      servers:
        - http://private-5df832533a83e61e7c716f86b2affda0b3342a78b161bcef.invalid
        - http://private-443340936714079c10c0e25e9e11d863a1c9d0709f065c55.invalid
        - http://private-25207ba500baf502a882312d20520b7e5ee0ffd56dd54902.invalid
      routers:
        - http://private-ba4d24aeab15d4edcd10fb13e1d46da25d08d10ef9ea4a2c.invalid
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
  max_send_lag: 200ms
  max_slope: 0.02
  void_repeats: 2
  pair_repeats: 2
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
