#!/usr/bin/env bash
# Installs vLLM, llama.cpp and Ollama for the CPU, their tiny models and their
# Docker images into $PAIRSWEEP_LAB. A step is redone only when its code or its
# inputs changed, or when it never finished.
set -euo pipefail
# shellcheck source=test/lab/namespace.sh
. "$(dirname "${BASH_SOURCE[0]}")/namespace.sh"
# shellcheck source=test/lab/images.sh
. "$here/images.sh"

# step FUNCTION OUTPUT INPUT... rebuilds $lab/OUTPUT from nothing if it is
# stale. An input is a file or a folder; another step is named by its stamp.
step() {
	local build=$1 output=$lab/$2 stamp=$lab/stamps/$1 started=$SECONDS sum
	sum=$({
		echo "$lab" # conda writes the prefix into the files
		declare -f "$build"
		[ $# = 2 ] || find "${@:3}" -type f ! -name '*_test.go' -print0 | LC_ALL=C sort -z | xargs -0 cat
	} | sha256sum)
	if [ -e "$output" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$sum" ]; then
		return
	fi
	flock --nonblock 9 || { say "waiting until no run.sh is active" && flock 9; }
	rm -rf "$lab/stamps/complete" "$stamp" "$output" "$lab/runs"
	say "making $output"
	"$build" "$output" 8<&- 9<&-
	echo "$sum" >"$stamp"
	say "made $output in $((SECONDS - started)) s"
}

create_prefix() { micromamba create --yes --quiet --prefix "$@" >&2; }

vllm() {
	local channel
	# An explicit list skips the solver, which would add the CUDA libraries. It is
	# vLLM plus a CPU build of PyTorch and the other packages that the server imports.
	channel=$(micromamba config list --all | sed -n 's/^channel_alias: //p')/conda-forge
	{ echo @EXPLICIT && sed "s|^|$channel/|" "$here/vllm-cpu/packages.txt"; } >"$lab/vllm-packages.txt"
	create_prefix "$1" --no-pyc --file "$lab/vllm-packages.txt"
	# 1.3 GB of CUDA kernels that cannot load here.
	find "$1"/lib/python3.11/site-packages/vllm -name '*.abi3.so' -delete
}

shim() {
	cp -R "$here/vllm-cpu/shim" "$1"
	install -m 755 "$here/vllm-cpu/vllm-cpu" "$lab/vllm/bin/"
	# Proves the installation, and leaves .pyc files for the image, of only what a server imports.
	"$lab/vllm/bin/vllm-cpu" --help >"$lab/vllm-help.log" 2>&1 || die "vLLM does not run: see $lab/vllm-help.log"
}

# Each has its own prefix: beside llama.cpp, Ollama loads the wrong ggml.
llamacpp() { create_prefix "$1" --override-channels -c conda-forge 'llama.cpp=9222=cpu*'; }
ollama() { create_prefix "$1" --override-channels -c conda-forge 'ollama=0.24.0=cpu*'; }

models() {
	mkdir "$1"
	go -C "$repo" run ./test/lab/tinymodel -o "$1/tiny.gguf"
	HF_HUB_OFFLINE=1 "$lab/vllm/bin/python" "$here/vllm-cpu/make_model.py" "$1/tiny.gguf" "$1/tiny"
	chmod -R a+rX "$1"
}

store() { (isolate "$here/setup.sh" fill_store "$1"); }

fill_store() {
	local ollama=$lab/ollama/bin/ollama
	export HOME=$scratch OLLAMA_MODELS=$1/models OLLAMA_HOST=127.0.0.1:11434 OLLAMA_NO_CLOUD=1
	"$ollama" serve >"$scratch/serve.log" 2>&1 &
	disown
	await Ollama $! "$scratch/serve.log" "$ollama" list
	printf 'FROM "%s"\nPARAMETER num_thread 1\nTEMPLATE """%s"""\n' "$lab/models/tiny.gguf" "$(cat "$here/ollama.template")" >"$scratch/Modelfile"
	"$ollama" create tiny -f "$scratch/Modelfile" >"$scratch/create.log" 2>&1 ||
		die "ollama create failed: $(tail -n 1 "$scratch/create.log")"
}

images() { (isolate "$here/setup.sh" build_images); }

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
	need micromamba:micromamba busybox:busybox-static
	! ldd "$(command -v busybox)" >/dev/null 2>&1 || die "busybox is linked dynamically: install busybox-static"
	stamps=$lab/stamps
	# Steps delete what they replace, so the folder must be the lab's own.
	[ -d "$stamps" ] || [ -z "$(ls -A "$lab" 2>/dev/null)" ] || die "$lab holds other files: set PAIRSWEEP_LAB to a new folder"
	mkdir -p "$stamps"
	exec 8>>"$lab/setup.lock" 9>>"$lab/use.lock"
	flock --nonblock 8 || { say "waiting for another setup.sh" && flock 8; }

	step vllm vllm "$here/vllm-cpu/packages.txt"
	step shim vllm/shim "$stamps/vllm" "$here"/vllm-cpu/{shim,vllm-cpu}
	step llamacpp llamacpp
	step ollama ollama
	step models models "$here"/{tinymodel,vllm-cpu/make_model.py} "$repo/internal/workload/words/words.txt"
	step store ollama-store "$stamps"/{ollama,models} "$here"/{setup.sh,ollama.template}
	step images images "$stamps"/{shim,llamacpp,ollama} "$here/images.sh"
	touch "$stamps/complete"
	say "ready in $lab"
fi
