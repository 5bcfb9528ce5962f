#!/bin/sh
# Times the oracle and every replay policy against their targets.
#   PAIRSWEEP_TRACES=DIR test/bench/oracle.sh [-runs N] [-cpu] [-short] [-text]
# The inputs take 2.7 GB in a temporary folder, or 1.2 GB with -short.
set -eu
cd "$(dirname "$0")/../.."
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap 'exit 130' HUP INT TERM
"${GO:-go}" build -o "$dir/" ./cmd/pairsweep ./test/bench/oracle
"$dir/oracle" "$@" "$dir"
