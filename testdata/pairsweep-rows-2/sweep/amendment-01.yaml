format: pairsweep-amendment/1
created_utc: 2026-12-31T10:06:33Z
tool_version: devel-1dcf42407b36
timestamped: false
trace_sha256: 140a18d9da8918bde533f8c89e46966e5e7275fe7eee160c70095fdd700fb0cf
number: 1
previous_sha256: 77fc2252b1918ff1336fefa735672a5180edc6ac28f9806aefc2371e60615d86
made: after the data
reason: a stricter reading
changes:
  - path: sweep.confidence
    value: 0.99
protocol: |
  schema: pairsweep/1
  method: pairsweep-method/2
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
    overlong: refuse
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
    step: 0.02
    min_qps: 21.25
    max_qps: 5440
    max_send_lag: 50ms
    max_slope: 0.02
    void_repeats: 4
    pair_repeats: 2
    timeout: 2m0s
    stop_early: true
    work_tolerance: 0.02
    confidence: 0.99
    confirm:
      repeats: 5
      points: 3
  gates: {}
  rules:
    - id: uplift
      confirmed: knee_ratio.lo > 1.0
      refuted: knee_ratio.hi <= 1.0
