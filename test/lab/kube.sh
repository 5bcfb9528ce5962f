#!/usr/bin/env bash
# kube.sh CMD... runs CMD beside a Kubernetes cluster of one node, in a network
# namespace with no route out, and then removes the cluster. The first run
# installs the programs. README.md lists what the command is given.
set -euo pipefail
# shellcheck source=test/lab/namespace.sh
. "$(dirname "${BASH_SOURCE[0]}")/namespace.sh"

packages=(kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd)
# Beside the engines' lab and not in it, so that neither needs the other.
lab=$lab-kube
export PAIRSWEEP_LAB=${lab%-kube} PATH=$lab/programs/bin:$PATH
# The API server will not advertise a loopback address.
node=192.0.2.1

install() {
	mkdir -p "$lab"
	exec 8>>"$lab/setup.lock"
	flock 8
	if [ "$(cat "$lab/stamp" 2>/dev/null)" != "${packages[*]}" ]; then
		need micromamba:micromamba
		say "installing Kubernetes in $lab"
		rm -rf "$lab/stamp" "$lab/programs"
		micromamba create --yes --quiet --prefix "$lab/programs" --override-channels -c conda-forge "${packages[@]}" >&2
		echo "${packages[*]}" >"$lab/stamp"
	fi
	exec 8>&-
}

# start NAME CMD... starts a daemon that a Ctrl-C does not reach, and leaves its pid in $!.
start() {
	setsid setpriv --pdeathsig KILL "${@:2}" </dev/null >"$scratch/$1.log" 2>&1 &
	disown
}

# The kubelet and containerd use these whatever their flags say.
private_folders() {
	local dir
	for dir in /run/containerd /var/lib/kubelet /var/log/pods /var/log/containers; do
		mkdir -p "$dir"
		mount -t tmpfs -o mode=700 lab "$dir"
	done
	mount --make-shared /var/lib/kubelet
}

start_control_plane() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,1,system:masters" >"$scratch/tokens.csv"
	openssl genrsa -out "$scratch/accounts.key" 2048 2>/dev/null
	start etcd etcd --data-dir "$scratch/etcd" --unsafe-no-fsync
	start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$scratch/certs" \
		--advertise-address $node --service-cluster-ip-range 198.51.100.0/24 --kubelet-preferred-address-types InternalIP \
		--token-auth-file "$scratch/tokens.csv" --authorization-mode RBAC \
		--enable-admission-plugins OwnerReferencesPermissionEnforcement --service-account-issuer lab \
		--service-account-key-file "$scratch/accounts.key" --service-account-signing-key-file "$scratch/accounts.key"
	export KUBECONFIG=$scratch/kubeconfig KUBECACHEDIR=$scratch/kubectl
	cat >"$KUBECONFIG" <<-END
		apiVersion: v1
		kind: Config
		current-context: lab
		clusters: [{name: lab, cluster: {server: "https://$node:6443", certificate-authority: "$scratch/certs/apiserver.crt"}}]
		users: [{name: admin, user: {token: "$token"}}]
		contexts: [{name: lab, context: {cluster: lab, user: admin}}]
	END
	await "the API server" $! "$scratch/apiserver.log" kubectl get --raw /readyz
	start scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
	start controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
		--controllers job,garbagecollector,ttl-after-finished,podgc,serviceaccount,root-ca-cert-publisher \
		--root-ca-file "$scratch/certs/apiserver.crt"
	await "the controllers" $! "$scratch/controllers.log" kubectl get serviceaccount default
}

start_runtime() {
	cat >"$scratch/containerd.toml" <<-END
		version = 2
		root = "$scratch/containerd"
		[plugins."io.containerd.internal.v1.opt"]
		path = "$scratch/opt"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "lab.invalid/pause:lab"
		restrict_oom_score_adj = true
		[plugins."io.containerd.grpc.v1.cri".cni]
		conf_dir = "$scratch/cni"
	END
	# A network that is configured makes the node ready. No pod joins it: all use the host's.
	mkdir "$scratch/cni"
	echo '{"cniVersion": "0.3.1", "name": "none", "type": "loopback"}' >"$scratch/cni/none.conf"
	start containerd containerd --config "$scratch/containerd.toml"
	await containerd $! "$scratch/containerd.log" ctr version
}

# load_image NAME FOLDER CONFIG gives containerd an image of one layer.
load_image() {
	local archive=$scratch/archive
	mkdir "$archive"
	tar -C "$2" -cf "$archive/layer.tar" .
	printf '{"os": "linux", "architecture": "amd64", "config": %s, "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' \
		"$3" "$(sha256sum <"$archive/layer.tar" | cut -d' ' -f1)" >"$archive/config.json"
	printf '[{"Config": "config.json", "RepoTags": ["%s"], "Layers": ["layer.tar"]}]' "$1" >"$archive/manifest.json"
	tar -C "$archive" -c layer.tar config.json manifest.json | ctr --namespace k8s.io images import - >/dev/null
	rm -r "$archive"
}

# Nothing can be pulled here, so the shards' image repeats the Dockerfile's last stage.
load_images() {
	export PAIRSWEEP_LAB_KUBE_IMAGE=lab.invalid/pairsweep:lab PAIRSWEEP_LAB_PROGRAM=$scratch/shard/pairsweep
	mkdir -m 755 "$scratch/pause" "$scratch/shard"
	cp "$(command -v busybox)" "$scratch/pause/sleep"
	load_image lab.invalid/pause:lab "$scratch/pause" '{"Entrypoint": ["/sleep", "86400"]}'
	CGO_ENABLED=0 GOPROXY=off go -C "$repo" build -ldflags '-s -w' -o "$PAIRSWEEP_LAB_PROGRAM" ./cmd/pairsweep
	chmod 755 "$PAIRSWEEP_LAB_PROGRAM"
	load_image $PAIRSWEEP_LAB_KUBE_IMAGE "$scratch/shard" '{"Entrypoint": ["/pairsweep"], "User": "65532:65532"}'
}

start_node() {
	cat >"$scratch/kubelet.yaml" <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		cgroupsPerQOS: false
		enforceNodeAllocatable: []
		failSwapOn: false
		makeIPTablesUtilChains: false
		resolvConf: ""
		evictionHard: {memory.available: 1Mi}
		imageGCHighThresholdPercent: 100
	END
	# The kubelet would retune the whole machine's kernel, so it is shown copies of those settings.
	local setting
	for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
		[ -e "/proc/sys/$setting" ] || continue
		cat "/proc/sys/$setting" >"$scratch/${setting##*/}"
		mount --bind "$scratch/${setting##*/}" "/proc/sys/$setting"
	done
	start kubelet kubelet --config "$scratch/kubelet.yaml" --kubeconfig "$KUBECONFIG" --hostname-override lab-node --node-ip $node
	await "the node" $! "$scratch/kubelet.log" kubectl wait --for condition=Ready node/lab-node --timeout 1s
	kubectl taint node lab-node node.kubernetes.io/not-ready- >/dev/null
}

run() {
	ip link add node type bridge
	ip address add $node/24 dev node
	ip link set node up
	export PAIRSWEEP_LAB_NODE=$node GOPROXY=off
	unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
	private_folders
	start_runtime
	load_images
	start_control_plane
	start_node
	say "the cluster is ready after $SECONDS s"
	"$@"
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
	[ $# -gt 0 ] || { say "usage: kube.sh CMD..." && exit 2; }
	need containerd:containerd ctr:containerd runc:runc openssl:openssl busybox:busybox-static
	install
	go -C "$repo" mod download
	isolate "$here/kube.sh" run "$@"
fi
