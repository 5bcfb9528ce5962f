package metrics

// ProcessStart is printed by every Prometheus client, in seconds since 1970.
const ProcessStart = "process_start_time_seconds"

// vLLM's counters and gauges. An Old name is the one that its twin replaced:
// some versions print both, with the same count.
const (
	VLLMQueries, VLLMOldQueries           = "vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total"
	VLLMHits, VLLMOldHits                 = "vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total"
	VLLMExternalQueries, VLLMExternalHits = "vllm:external_prefix_cache_queries_total", "vllm:external_prefix_cache_hits_total"
	VLLMPrompt, VLLMOutput                = "vllm:prompt_tokens_total", "vllm:generation_tokens_total"
	VLLMRunning, VLLMWaiting              = "vllm:num_requests_running", "vllm:num_requests_waiting"
	VLLMPreemptions                       = "vllm:num_preemptions_total"
	VLLMCacheConfig                       = "vllm:cache_config_info"
)

// vLLM's histograms, whose series add _sum and _count to the name.
const (
	VLLMTTFT    = "vllm:time_to_first_token_seconds"
	VLLMQueue   = "vllm:request_queue_time_seconds"
	VLLMPrefill = "vllm:request_prefill_time_seconds"
)
