# Runs a real node in private network, mount and host-name namespaces. Part of hack/cluster, which sets $dir.
# shellcheck shell=bash disable=SC2154

NODE_IP=10.244.0.1 API_SERVICE_IP=10.96.0.1

check_node_requirements() {
  [[ $(uname -s) == Linux && $EUID == 0 ]] || fail "real pods need Linux and root"
  for program in containerd ctr runc busybox ip iptables docker-registry skopeo /usr/lib/cni/bridge; do
    command -v "$program" >/dev/null || fail "$program is missing. On Debian or Ubuntu: apt-get install" \
      "containerd runc containernetworking-plugins busybox-static iproute2 iptables docker-registry skopeo"
  done
}

inside() { # COMMAND...
  nsenter --target "$(<"$dir/namespace.pid")" --net --mount --uts --wd="$PWD" "$@"
}

start_node() {
  start namespace unshare --net --mount --uts --propagation private sleep infinity
  await namespace grep -qx sleep "/proc/$(<"$dir/namespace.pid")/comm"
  readlink "/proc/$(<"$dir/namespace.pid")/ns/mnt" >"$dir/namespace.id"
  inside "$self" _isolated "$dir" </dev/null
  if ((${#crds[@]})); then inside kubectl --kubeconfig "$dir/kubeconfig" apply --server-side "${crds[@]}"; fi
}

remove_node() {
  [[ -s $dir/namespace.id ]] || return 0
  # Kill the kubelet first, or it would start the pods again.
  if [[ -f $dir/kubelet.pid ]]; then kill -9 "$(<"$dir/kubelet.pid")"; fi
  if [[ -f $dir/containerd.pid ]]; then
    inside sh -c 'ctr -n k8s.io tasks ls -q | xargs -r -n 1 ctr -n k8s.io tasks rm -f'
  fi
  # Find containerd's shims by this cluster's mount namespace, because they detach from their parent.
  local holder process
  holder=/proc/$(<"$dir/namespace.pid")
  [[ $(readlink "$holder/ns/mnt") == "$(<"$dir/namespace.id")" ]] || return 0
  for process in /proc/[0-9]*; do
    if [[ $process != "$holder" && $process/ns/mnt -ef $holder/ns/mnt ]]; then kill -9 "${process#/proc/}"; fi
  done
} >/dev/null 2>&1

push() { # NAME:TAG ROOTFS [ENTRYPOINT]
  local layout arch=amd64
  [[ $(uname -m) != aarch64 ]] || arch=arm64
  layout=$(mktemp -d)
  tar -C "$2" --owner=0 --group=0 -cf "$layout/layer.tar" .
  cat >"$layout/config.json" <<JSON
{"architecture": "$arch", "os": "linux", "config": {"Entrypoint": [${3:+\"$3\"}], "Env": ["PATH=/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$layout/layer.tar" | cut -d' ' -f1)"]}}
JSON
  echo '[{"Config": "config.json", "Layers": ["layer.tar"]}]' >"$layout/manifest.json"
  tar -C "$layout" -cf "$layout/image.tar" manifest.json config.json layer.tar
  skopeo copy -q --insecure-policy --dest-tls-verify=false "docker-archive:$layout/image.tar" "docker://registry.test/$1"
  rm -r "$layout"
}

# Protects the host: puts a private mount over each path and kernel setting that the kubelet or containerd would change.
shield_host() {
  local path setting
  for path in /run /var/lib/kubelet /var/lib/cni /var/log; do
    mkdir -p "$path" "$dir/root$path"
    mount --bind "$dir/root$path" "$path"
  done
  echo '127.0.0.1 localhost lab registry.test' >"$dir/hosts"
  mount --bind "$dir/hosts" /etc/hosts
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
    path=$dir/root/${setting//[\/=]/_}
    echo "${setting#*=}" >"$path"
    mount --bind "$path" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

create_network() {
  hostname lab
  ip link set lo up
  ip addr add "$API_SERVICE_IP/32" dev lo # the `kubernetes` Service, without kube-proxy
  # Give the bridge a fixed MAC address. Otherwise it takes the lowest address of its ports, which changes as pods come
  # and go, and each change cuts the other pods off from the node until their ARP entries expire.
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip addr add "$NODE_IP/16" dev cni0
  ip link set cni0 up
}

start_registry() {
  echo "{version: 0.1, storage: {filesystem: {rootdirectory: $dir/registry}}, http: {addr: '127.0.0.1:80'}}" \
    >"$dir/registry.yaml"
  start registry docker-registry serve "$dir/registry.yaml"
  mkdir -p "$dir/busybox/bin"
  cp "$(command -v busybox)" "$dir/busybox/bin/"
  for applet in $(busybox --list); do [[ $applet == busybox ]] || ln -s busybox "$dir/busybox/bin/$applet"; done
  cp -a "$dir/busybox" "$dir/pause"
  printf '#!/bin/sh\nexec sleep 2147483647\n' >"$dir/pause/pause"
  chmod +x "$dir/pause/pause"
  await registry curl -fsS http://registry.test/v2/
  push busybox:1 "$dir/busybox"
  push pause:1 "$dir/pause" /pause
}

start_containerd() {
  mkdir -p "$dir/cni" "$dir/certs.d/registry.test"
  echo '[host."http://registry.test"]' >"$dir/certs.d/registry.test/hosts.toml"
  cat >"$dir/cni/lab.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.244.0.0/16", "gateway": "$NODE_IP"}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.test/pause:1"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
  registry = { config_path = "$dir/certs.d" }
TOML
  start containerd containerd --config "$dir/containerd.toml"
}

start_kubelet() {
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
clusterDNS: [$NODE_IP]
resolvConf: ""
volumePluginDir: $dir/flex
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
  start kubelet kubelet --config "$dir/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$NODE_IP"
  await kubelet kubectl wait --for=condition=Ready node/lab --timeout=1s
}

start_isolated() {
  [[ $(readlink /proc/self/ns/mnt) == "$(<"$dir/namespace.id")" ]] || fail "not inside the cluster's namespaces"
  shield_host
  create_network
  start_registry
  start_containerd
  start_api_server "$API_SERVICE_IP" 443 2379 2380 --advertise-address "$NODE_IP" --allow-privileged \
    --kubelet-preferred-address-types InternalIP
  start kube-scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false
  start_controller_manager
  start_kubelet
}
