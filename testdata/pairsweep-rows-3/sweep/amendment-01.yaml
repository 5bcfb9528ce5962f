format: pairsweep-amendment/1
created_utc: 2027-01-02T11:54:42Z
tool_version: test
timestamped: false
trace_sha256: 140a18d9da8918bde533f8c89e46966e5e7275fe7eee160c70095fdd700fb0cf
number: 1
previous_sha256: 3d75fd28371b710a9621a9b1bc018e34bc5ff92d9652ca7998ab23ec7b85cf4f
made: after the data
reason: a stricter reading
changes:
  - path: sweep.confidence
    value: 0.99
protocol: |
  schema: pairsweep/1
  method: pairsweep-method/3
  name: sprint53
  bench: sweep
  claim: Prefix caching raises the sustainable request rate on this trace.
  seed: 53
  workload:
    trace: builtin:synthetic
    requests: 200
    sample: first
    block_tokens: 16
    max_output_tokens: 4
    arrivals: poisson
    gamma_shape: 0.5
    repeats: 1
    overlong: skip
    prompt_tolerance_tokens: 4
  arms:
    - name: apc_off
      engine: sim
      prefix_cache: "off"
      capacity_tokens: 65536
      args:
        - --prefill-tps=32000
        - --decode-tps=1000
    - name: apc_on
      engine: sim
      prefix_cache: "on"
      capacity_tokens: 65536
      args:
        - --prefill-tps=32000
        - --decode-tps=1000
  slo:
    ttft: 80ms
    percentile: 95
  sweep:
    pairs: 6
    start_qps: 170
    max_send_lag: 50ms
    void_repeats: 4
    pair_repeats: 2
    timeout: 2m0s
    token_timeout: 1s
    stop_early: true
    work_tolerance: 0.02
    confidence: 0.99
  gates: {}
  rules:
    - id: uplift
      confirmed: knee_ratio.lo > 1.0
      refuted: knee_ratio.hi <= 1.0
