schema: pairsweep/1
method: pairsweep-method/3
name: shared-prompt
bench: shared-prompt
claim: Behind one shared prompt, each server takes that prompt from its cache.
seed: 53
workload:
  trace: ""
  requests: 600
  sample: first
  max_output_tokens: 256
  arrivals: poisson
  gamma_shape: 0.5
  repeats: 1
  overlong: skip
  prompt_tolerance_tokens: 4
arms:
  - name: vllm
    engine: sim
    prefix_cache: "on"
    context: 4096
    args:
      - --prefill-tps=20000
      - --decode-tps=4000
  - name: ollama_16
    engine: sim
    context: 4096
    slots: 16
    args:
      - --prefill-tps=20000
      - --decode-tps=4000
  - name: ollama_1
    engine: sim
    context: 4096
    slots: 1
    args:
      - --prefill-tps=20000
      - --decode-tps=4000
slo:
  ttft: 2s
  percentile: 95
sweep:
  pairs: 1
  max_send_lag: 250ms
  void_repeats: 2
  timeout: 2m0s
  token_timeout: 1s
  stop_early: true
  work_tolerance: 0.02
  confidence: 0.95
cells:
  prefix_tokens: 2500
  question_tokens: 32
  shapes:
    - same_question
    - new_question
  levels:
    - 1
    - 4
    - 16
  warmup_runs: 1
  runs: 3
  min_requests: 3
  max_spread: 0.25
  clock_rule: clock
gates: {}
rules:
  - id: clock
    confirmed: clock_gap_ms <= 25.0
    refuted: clock_gap_ms > 25.0
  - id: vllm_hit
    confirmed: arms.vllm.min_cached_tokens > arms.vllm.prefix_tokens - arms.vllm.cache_step
    refuted: arms.vllm.min_cached_tokens <= arms.vllm.prefix_tokens - arms.vllm.cache_step
  - id: ollama_16_hit
    confirmed: arms.ollama_16.min_cached_tokens > arms.ollama_16.prefix_tokens - arms.ollama_16.probed_step
    refuted: arms.ollama_16.min_cached_tokens <= arms.ollama_16.prefix_tokens - arms.ollama_16.probed_step
  - id: ollama_1_hit
    confirmed: arms.ollama_1.min_cached_tokens > arms.ollama_1.prefix_tokens - arms.ollama_1.probed_step
    refuted: arms.ollama_1.min_cached_tokens <= arms.ollama_1.prefix_tokens - arms.ollama_1.probed_step
  - id: vllm_sooner
    confirmed: cells.vllm.new_question.c16.ttft_ms.max < cells.ollama_16.new_question.c16.ttft_ms.min
    refuted: cells.vllm.new_question.c16.ttft_ms.min > cells.ollama_16.new_question.c16.ttft_ms.max
    depends_on:
      - clock
writeup:
  forbidden:
    - because of the checkpoints
    - always faster
