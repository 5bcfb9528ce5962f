format: pairsweep-amendment/1
created_utc: 2026-12-25T09:49:20Z
tool_version: test
timestamped: false
trace_sha256: c400fe26f6a2ac6dc021a10c3ce5feadd6f05ae34ab2f9dfc62e61002780429a
number: 1
previous_sha256: eeb12fd204f119989847f528428f51395804871ab72928b47eab902fc7d1ec30
made: after the data
reason: a stricter reading
changes:
  - path: sweep.confidence
    value: 0.99
protocol: |
  schema: pairsweep/1
  name: sprint53
  bench: sweep
  claim: Prefix caching raises the sustainable request rate on this trace.
  seed: 53
  workload:
    trace: builtin:synthetic
    requests: 100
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
    step: 0.04
    min_qps: 21.25
    max_qps: 5440
    max_send_lag: 50ms
    max_slope: 0.02
    void_repeats: 4
    timeout: 2m0s
    stop_early: true
    work_tolerance: 0.02
    confidence: 0.99
  gates: {}
  rules:
    - id: uplift
      confirmed: knee_ratio.lo > 1.0
      refuted: knee_ratio.hi <= 1.0
