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
    url: http://private-4e32b5aead6548183981a1079de15a09e2347fb1c62493d0.invalid
    fleet:
      servers:
        - http://private-4f35d40525a15c38bc8be431cd852dcdb4b489f591d6f33e.invalid
        - http://private-8992830cdac3e711063279a523eff2d7f3415208e0baa083.invalid
        - http://private-b00980ce5aec4901869167af86bdcdbe29c09e79b201c146.invalid
      routers:
        - http://private-4e32b5aead6548183981a1079de15a09e2347fb1c62493d0.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-4e32b5aead6548183981a1079de15a09e2347fb1c62493d0.invalid
    fleet:
      servers:
        - http://private-4f35d40525a15c38bc8be431cd852dcdb4b489f591d6f33e.invalid
        - http://private-8992830cdac3e711063279a523eff2d7f3415208e0baa083.invalid
        - http://private-b00980ce5aec4901869167af86bdcdbe29c09e79b201c146.invalid
      routers:
        - http://private-4e32b5aead6548183981a1079de15a09e2347fb1c62493d0.invalid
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
