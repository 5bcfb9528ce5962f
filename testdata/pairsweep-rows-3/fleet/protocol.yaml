schema: pairsweep/1
method: pairsweep-method/3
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
  overlong: skip
  prompt_tolerance_tokens: 4
arms:
  - name: defeated
    url: http://private-7e0595a3fb4073c5cd8a0fe3be12cda3ac20cfd7f0c7fcdb.invalid
    fleet:
      servers:
        - http://private-fa699487ca1b6868c2ac868dbe1c9bc020bd5a6b4e70d66b.invalid
        - http://private-8cf03d8eb62d9583c2deda2971b1e2da149a07803f4e8e22.invalid
        - http://private-d38decf568a0b54ce97fd5c6f5745d8ab17907a7816fc58c.invalid
      routers:
        - http://private-7e0595a3fb4073c5cd8a0fe3be12cda3ac20cfd7f0c7fcdb.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-7e0595a3fb4073c5cd8a0fe3be12cda3ac20cfd7f0c7fcdb.invalid
    fleet:
      servers:
        - http://private-fa699487ca1b6868c2ac868dbe1c9bc020bd5a6b4e70d66b.invalid
        - http://private-8cf03d8eb62d9583c2deda2971b1e2da149a07803f4e8e22.invalid
        - http://private-d38decf568a0b54ce97fd5c6f5745d8ab17907a7816fc58c.invalid
      routers:
        - http://private-7e0595a3fb4073c5cd8a0fe3be12cda3ac20cfd7f0c7fcdb.invalid
      tokenizer: vllm
      block_size: 16
slo:
  ttft: 2s
  percentile: 95
sweep:
  pairs: 1
  ladder:
    - 4
    - 16
    - 64
  max_send_lag: 200ms
  void_repeats: 2
  pair_repeats: 2
  timeout: 2m0s
  token_timeout: 1s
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
