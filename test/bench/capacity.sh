#!/usr/bin/env bash
# Does the main job on the lab's servers, with a user's commands, verifies each run and holds it to its targets.
#   PAIRSWEEP_TRACES=DIR [PAIRSWEEP=BINARY] [OUT=DIR] [BUDGET=2m] [RUNS=N] [SEED=N] test/bench/capacity.sh [SETTING...]
# With no setting it does them all, which takes 20 hours. test/lab/README.md lists them.
# Each has its own network, so that several can run at once. Its runs and its server's log are kept in OUT/SETTING.
set -euo pipefail
repo=$(cd "$(dirname "$0")/../.." && pwd)
settings=({vllm,sglang}-{tight,loose,glaive,agents,pool,prefix,pair,hit-rate} vllm-peers vllm-rust-pair
	{vllm,ollama}-booted {llamacpp,ollama}-holds {vllm,llamacpp}-a-a vllm-gate-{equal,pool,slots} vllm-routers vllm-gateway)

# serve PORT COMMAND... starts a server, which ends with the lab's namespace, and sets url and log.
serve() {
	url=http://127.0.0.1:$1 log=$PWD/server-$1.log
	"${@:2}" >"$log" 2>&1 &
	until curl --fail --silent --output /dev/null "$url/health" || curl --fail --silent --output /dev/null "$url/api/version"; do
		kill -0 $! || { tail "$log" && exit 1; }
		sleep 1
	done
}

# [port=N] paced MODEL [POOL_TOKENS [VLLM_ARG...]] starts the setting's engine on the simulated card.
paced() {
	local at=(--served-model-name paced --host 127.0.0.1 --port "${port:-8000}")
	if [ "$engine" = sglang ]; then
		serve "${port:-8000}" "$PAIRSWEEP_LAB_SGLANG" --model-path "$1" "${at[@]}" --enable-metrics --enable-cache-report \
			${2:+--max-total-tokens "$2"}
	else
		serve "${port:-8000}" "$PAIRSWEEP_LAB_VLLM" "$1" "${at[@]}" --enable-prompt-tokens-details \
			${2:+--num-gpu-blocks-override $(($2 / 16))} "${@:3}"
	fi
}

llamacpp() { serve 8080 "$PAIRSWEEP_LAB_LLAMACPP" -m "$PAIRSWEEP_LAB_SMOL_Q8" --host 127.0.0.1 --port 8080 -np 4 -c 4096 -t 1 --metrics; }

seconds() {
	case $1 in
	*h) echo $((${1%h} * 3600)) ;;
	*m) echo $((${1%m} * 60)) ;;
	*) echo $((${1%s})) ;;
	esac
}

# measure N USUAL_BUDGET TEMPLATE FLAG... makes N/run, on the Nth seed, and verifies it. A miss sets status, and the setting goes on.
measure() {
	local began=$SECONDS took budget verdict=met
	budget=$(seconds "${BUDGET:-$2}")
	mkdir "$1"
	"$PAIRSWEEP" init "${@:3}" | sed "s/^seed: .*/seed: $((${SEED:-53} + $1 - 1))/" >"$1/protocol.yaml" &&
		"$PAIRSWEEP" pilot "$1/protocol.yaml" ${BUDGET:+--budget "$BUDGET"} &&
		"$PAIRSWEEP" seal "$1/protocol.yaml" &&
		"$PAIRSWEEP" run "$1/protocol.yaml" --out "$1/run" ${require:+--require "$require"} || status=1
	took=$((SECONDS - began))
	[ -d "$1/run" ] || return 0
	"$PAIRSWEEP" verify "$1/run" >"$1/verify.log" && echo "The run verifies." || status=1
	((100 * took <= 105 * budget)) || { verdict=MISSED status=1; }
	printf '  %-6s it took %d s of a budget of %d s, and may go 5%% over\n' "$verdict" "$took" "$budget"
}

# capacity TRACE FLAG... holds the paced server's knee to the truth.
capacity() {
	measure 1 10m capacity --url "$url" --trace "$@"
	"$checker" knees 1/run "$log"
}

# gate VERDICT POOL_TOKENS VLLM_ARG... wants a candidate with those settings to get that verdict.
gate() {
	paced "$PAIRSWEEP_LAB_1_5B"
	port=8001 paced "$PAIRSWEEP_LAB_1_5B" "${@:2}"
	measure 1 20m regression --url http://127.0.0.1:8000 --url-b "$url" --trace "$mooncake"
	grep -q "no_regression=$1" 1/run/rows/RECEIPT || { echo "  MISSED the gate should read $1" && status=1; }
}

# replicas PORT starts two with the 7B, on which the card is the limit and not this machine, and sets servers.
replicas() {
	servers=("http://127.0.0.1:$1" "http://127.0.0.1:$(($1 + 1))")
	port=$1 paced "$PAIRSWEEP_LAB_7B" "" --enable-scale-out
	port=$(($1 + 1)) paced "$PAIRSWEEP_LAB_7B" "" --enable-scale-out
}

# routers sets two policies against each other, in front of the same two replicas. Each then gets a long point a
# tenth under its knee, which should keep the SLO, and one a tenth over, which should not. Two run at once: more starve two cores.
routers() {
	local trace=$PAIRSWEEP_TRACES/mlperf_agentic_coding_part.jsonl policy times first=8010 points
	replicas 8001
	serve 8230 "$PAIRSWEEP_LAB_ROUTER" 8230 round_robin "${servers[@]}"
	serve 8240 "$PAIRSWEEP_LAB_ROUTER" 8240 cache_aware "${servers[@]}"
	measure 1 20m compare --variant round_robin=http://127.0.0.1:8230 --variant cache_aware=http://127.0.0.1:8240 \
		"${servers[@]/#/--server=}" --trace "$trace" --ttft 8s --tpot 100ms
	for policy in round_robin cache_aware; do
		points=()
		for times in 0.9 1.1; do
			replicas $((first += 10))
			serve $((first + 2)) "$PAIRSWEEP_LAB_ROUTER" $((first + 2)) $policy "${servers[@]}"
			"$checker" long-point 1/run $policy $times "$url" "$trace" >$policy-$times.yaml
		done
		for protocol in "$policy"-*.yaml; do
			{ "$PAIRSWEEP" seal -q "$protocol" && "$PAIRSWEEP" run "$protocol" --out "${protocol%.yaml}"; } >"$protocol.log" 2>&1 &
			points+=($!)
		done
		for point in "${points[@]}"; do wait "$point" || status=1; done
	done
	"$checker" long-points 1/run ./*_*-?.?
}

# gateway asks what LiteLLM adds.
gateway() {
	paced "$PAIRSWEEP_LAB_1_5B"
	export LITELLM_MASTER_KEY=sk-lab
	"$PAIRSWEEP_LAB_GATEWAY" 8220 paced "$url" >server-8220.log 2>&1 &
	until curl --fail --silent --output /dev/null http://127.0.0.1:8220/health/liveliness; do kill -0 $! && sleep 1; done
	measure 1 3m compare --variant direct="$url" --variant litellm=http://127.0.0.1:8220 --qps 3 \
		--api-key-env LITELLM_MASTER_KEY --input-tokens 1000 --output-tokens 100
}

# holds FLAG... asks a real model for its capacity again and again.
holds() {
	"$checker" trace chat >chat.jsonl
	for n in $(seq "${RUNS:-10}"); do
		measure "$n" 10m capacity --url "$url" --trace "$PWD/chat.jsonl" --ttft 8s "$@"
	done
	"$checker" holds ./*/run
}

# equal_arms RUNS 'TRACE|FLAG...'... sets a server against itself, on each of those in turn.
equal_arms() {
	local traffics=("${@:2}") traffic
	for n in $(seq "${RUNS:-$1}"); do
		IFS='|' read -ra traffic <<<"${traffics[(n - 1) % ${#traffics[@]}]}"
		measure "$n" 20m a-a --url "$url" --trace "${traffic[@]}"
	done
	grep 'paced: LATE by' "$log" | tail -n 1 || true
	"$checker" equal ./*/run
}

# searches TTFT_MS lets AIPerf and GuideLLM search for as long as a capacity takes, in probes of a tenth of that.
searches() {
	local budget began tokenizer=HuggingFaceTB/SmolLM2-135M-Instruct
	budget=$(seconds "${BUDGET:-10m}")
	export HF_HUB_CACHE=$PAIRSWEEP_LAB/hub HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 HF_DATASETS_CACHE=$PWD/peers/datasets
	mkdir peers
	# Both start each probe at the trace's opening, and spell out all of its prompts first.
	"$checker" trace fitting "$mooncake" | sed -n 1,400p >peers/timed.jsonl
	sed 's/"timestamp":[0-9]*,//' peers/timed.jsonl >peers/untimed.jsonl

	began=$SECONDS # AIPerf stores its best so far after each probe, so it can be stopped on time.
	timeout --signal INT --kill-after 30 "$budget" "$PAIRSWEEP_LAB/aiperf/bin/aiperf" profile --url "$url" --model paced \
		--tokenizer "$tokenizer" --endpoint-type completions --streaming --extra-inputs ignore_eos:true \
		--use-server-token-count --input-file peers/untimed.jsonl --custom-dataset-type mooncake_trace \
		--search-recipe max-concurrency-under-sla --ttft-sla-ms "$1" --concurrency-min 4 \
		--benchmark-duration $((budget / 10)) --warmup-duration $((budget / 60)) \
		--workers-max 1 --record-processors 1 --ui-type none \
		--no-gpu-telemetry --no-server-metrics --artifact-dir peers/aiperf >peers/aiperf.log 2>&1 || [ $? = 124 ]
	echo "AIPerf searched for $((SECONDS - began)) s."

	began=$SECONDS
	GUIDELLM__MAX_WORKER_PROCESSES=1 "$PAIRSWEEP_LAB/guidellm/bin/guidellm" run \
		--backend "kind=openai_http,target=$url,model=paced,request_format=/v1/completions" \
		--tokenizer "kind=huggingface_auto,model=$PAIRSWEEP_LAB/models/smol" \
		--data '{"kind":"mooncake","source":{"kind":"json_file","path":"peers/timed.jsonl"}}' \
		--profile kind=goodput,max_probes=9 --metrics "{\"kind\":\"generative\",\"slo\":{\"ttft_ms\":$1}}" \
		--constraint "kind=max_duration,seconds=$((budget / 10))" \
		--output kind=json,path=peers/guidellm.json --disable-console >peers/guidellm.log 2>&1
	echo "GuideLLM searched for $((SECONDS - began)) s."
}

setting() {
	local small=$PAIRSWEEP_LAB_1_5B large=$PAIRSWEEP_LAB_7B
	engine=${1%%-*} mooncake=$PAIRSWEEP_TRACES/mooncake_conversation.jsonl status=0 require=
	case $1 in
	vllm-gate-equal) gate CONFIRMED "" ;;
	vllm-gate-pool) gate REFUTED 161072 ;;
	vllm-gate-slots) gate REFUTED "" --max-num-seqs 4 ;;
	vllm-routers) routers ;;
	vllm-gateway) gateway ;;
	*-tight) paced "$small" && capacity "$mooncake" --ttft 4s ;;
	*-loose) paced "$small" && capacity "$mooncake" --ttft 30s ;;
	*-glaive) paced "$large" && capacity "$PAIRSWEEP_TRACES/glaive_sharegpt_part.json" --ttft 2s --tpot 50ms ;;
	*-agents) paced "$small" && capacity "$PAIRSWEEP_TRACES/mlperf_agentic_coding_part.jsonl" --users --ttft 2s --tpot 50ms ;;
	*-pool) paced "$small" 65536 && capacity "$mooncake" --ttft 8s ;;
	*-prefix)
		"$checker" trace prefix >prefix.jsonl
		paced "$large" && capacity "$PWD/prefix.jsonl" --ttft 2s
		;;
	*-peers)
		paced "$small"
		measure 1 10m capacity --url "$url" --trace "$mooncake" --ttft 8s
		searches 8000
		"$checker" knees 1/run "$log" peers
		;;
	vllm-rust-pair) # its log does not give the settings for a truth
		VLLM_USE_RUST_FRONTEND=1 paced "$small"
		measure 1 20m sprint53 --url "$url" --trace "$mooncake"
		;;
	*-pair)
		paced "$small"
		measure 1 20m sprint53 --url "$url" --trace "$mooncake" --ttft 8s
		"$checker" knees 1/run "$log"
		;;
	*-hit-rate) paced "$small" && require=hit_rate BUDGET=${BUDGET:-20m} measure 1 20m hit-rate --url "$url" --trace "$mooncake" ;;
	vllm-booted) measure 1 1h sprint53 --model "$small" --image pairsweep-lab/vllm:paced --no-gpu --trace "$mooncake" ;;
	ollama-booted)
		"$checker" trace chat >chat.jsonl
		measure 1 1h sprint53 --model smol:q8 --engine ollama --image pairsweep-lab/ollama:cpu --no-gpu --trace "$PWD/chat.jsonl"
		;;
	llamacpp-holds) llamacpp && holds ;;
	ollama-holds)
		HOME=$PWD OLLAMA_HOST=127.0.0.1:11434 OLLAMA_NUM_PARALLEL=4 serve 11434 "$PAIRSWEEP_LAB_OLLAMA" serve
		holds --model smol:q8
		;;
	vllm-a-a)
		"$checker" trace prefix >prefix.jsonl
		paced "$large"
		equal_arms 20 "$mooncake|--ttft=30s" "$PWD/prefix.jsonl|--ttft=2s" \
			"$PAIRSWEEP_TRACES/mlperf_agentic_coding_part.jsonl|--ttft=8s|--tpot=100ms"
		;;
	llamacpp-a-a)
		"$checker" trace chat >chat.jsonl
		llamacpp && equal_arms 10 "$PWD/chat.jsonl|--ttft=8s"
		;;
	esac
	exit "$status"
}

if [ "${1:-}" = --in-lab ]; then
	checker=$2
	cd "$3"
	setting "$4"
fi

[ $# -gt 0 ] || set -- "${settings[@]}"
for name; do
	[[ " ${settings[*]} " = *" $name "* ]] || { echo "There is no setting $name. Choose from: ${settings[*]}" >&2 && exit 2; }
done
PAIRSWEEP_TRACES=$(realpath "${PAIRSWEEP_TRACES:?name the folder that holds the public traces}")
out=$(realpath -m "${OUT:-$repo/runs/bench-$(date -u +%Y%m%dT%H%M%SZ)}")
mkdir -p "$out"
built=$(mktemp -d "$out/bin-XXXXXX") # kept, to judge a run again
"${GO:-go}" -C "$repo" build -o "$built/" ./test/bench/capacity
[ -n "${PAIRSWEEP:-}" ] || "${GO:-go}" -C "$repo" build -o "$built/" ./cmd/pairsweep
PAIRSWEEP=$(realpath "${PAIRSWEEP:-$built/pairsweep}")
export PAIRSWEEP PAIRSWEEP_TRACES
missed=
for name; do
	echo "== $name, in $out/$name"
	mkdir "$out/$name" &&
		"$repo/test/lab/run.sh" "$repo/test/bench/capacity.sh" --in-lab "$built/capacity" "$out/$name" "$name" 2>&1 |
		tee "$out/$name/output.log" || missed+=" $name"
done
[ -z "$missed" ] || { echo "These missed a target or failed:$missed" >&2 && exit 1; }
