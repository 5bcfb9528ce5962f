#!/bin/sh
# Times the oracle and every replay policy against their targets.
#   PAIRSWEEP_TRACES=DIR test/bench/oracle.sh [-runs N] [-cpu] [-short]
# The inputs take 1.7 GB in a temporary folder, or 150 MB with -short.
set -eu
cd "$(dirname "$0")/../.."
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap 'exit 130' HUP INT TERM
"${GO:-go}" build -o "$dir/" ./cmd/pairsweep ./test/bench/oracle
"$dir/oracle" "$@" "$dir"
