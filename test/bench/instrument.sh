#!/bin/sh
# Measures the load generator beside vllm bench serve and vegeta, and against its targets.
#   test/bench/instrument.sh [-only errors|streams|million|idle|bodies|users] [-rounds N]
# The part "errors" needs the lab's vLLM: run test/lab/setup.sh first.
set -eu
cd "$(dirname "$0")/../.."
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap 'exit 130' HUP INT TERM
"${GO:-go}" build -o "$dir/" ./cmd/pairsweep ./test/bench/instrument
GOBIN=$dir "${GO:-go}" install github.com/tsenart/vegeta/v12@v12.13.0
"$dir/instrument" "$@" "$dir" "${PAIRSWEEP_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/pairsweep-lab}"
