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
    url: http://private-283c17a656a4f9ce47b0341410bc128a77bc7bafad00fccd.invalid
    fleet:
      servers:
        - http://private-af227b8082dd25d8823dbd21c887cd2ed13dae30ac2e05aa.invalid
        - http://private-cab4dc4f5a3219725587c7a8cff4775ffea3b79d5482aa9c.invalid
        - http://private-e032864cd18aa1866cbf55eb2e581263bfc377de7dd7dc45.invalid
      routers:
        - http://private-283c17a656a4f9ce47b0341410bc128a77bc7bafad00fccd.invalid
      tokenizer: vllm
      block_size: 16
    prefix_cache: defeated
  - name: allowed
    url: http://private-283c17a656a4f9ce47b0341410bc128a77bc7bafad00fccd.invalid
    fleet:
      servers:
        - http://private-af227b8082dd25d8823dbd21c887cd2ed13dae30ac2e05aa.invalid
        - http://private-cab4dc4f5a3219725587c7a8cff4775ffea3b79d5482aa9c.invalid
        - http://private-e032864cd18aa1866cbf55eb2e581263bfc377de7dd7dc45.invalid
      routers:
        - http://private-283c17a656a4f9ce47b0341410bc128a77bc7bafad00fccd.invalid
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
