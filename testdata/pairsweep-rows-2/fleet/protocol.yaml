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
    url: http://private-fb96c89c541baaeddbded865c1290abbcc63d89a3c725b2a.invalid
    fleet:
      servers:
        - http://private-9f5e5f157b4e510b482c73406c5f93369050cfe1d142e9b1.invalid
        - http://private-a649adb6327646a19d20376bd76675858176c54346eb6c4c.invalid
        - http://private-9e756e318e5943062c1d8a1bc73b1fbfd00b776bfad389ea.invalid
      routers:
        - http://private-fb96c89c541baaeddbded865c1290abbcc63d89a3c725b2a.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-fb96c89c541baaeddbded865c1290abbcc63d89a3c725b2a.invalid
    fleet:
      servers:
        - http://private-9f5e5f157b4e510b482c73406c5f93369050cfe1d142e9b1.invalid
        - http://private-a649adb6327646a19d20376bd76675858176c54346eb6c4c.invalid
        - http://private-9e756e318e5943062c1d8a1bc73b1fbfd00b776bfad389ea.invalid
      routers:
        - http://private-fb96c89c541baaeddbded865c1290abbcc63d89a3c725b2a.invalid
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
