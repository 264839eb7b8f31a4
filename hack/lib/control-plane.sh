# Starts etcd, kube-apiserver and kube-controller-manager. Part of hack/cluster, which sets $dir and $crds.
# shellcheck shell=bash disable=SC2154

free_ports() { # COUNT
  perl -MIO::Socket::INET -e '
    my @held = map { IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) } 1 .. shift;
    print join(" ", map { $_->sockport } @held), "\n"' "$1"
}

add_user() { # NAME KUBECONFIG SERVER
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$1,$1,system:masters" >>"$dir/tokens.csv"
  cat >"$2" <<YAML
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: $1}}]
clusters: [{name: lab, cluster: {server: "$3", certificate-authority: "$dir/certs/apiserver.crt"}}]
users: [{name: $1, user: {token: "$token"}}]
YAML
}

api_is_ready() { # SERVER
  curl -fsS --max-time 5 --cacert "$dir/certs/apiserver.crt" "$1/readyz"
}

start_api_server() { # ADDRESS PORT ETCD_PORT ETCD_PEER_PORT [kube-apiserver flags...]
  local address=$1 port=$2 etcd=http://127.0.0.1:$3 peer=http://127.0.0.1:$4
  shift 4
  # etcd 3.4 refuses to start on arm64 without this, and ignores it on amd64.
  ETCD_UNSUPPORTED_ARCH=arm64 start etcd etcd --data-dir "$dir/etcd" --unsafe-no-fsync --quota-backend-bytes 8000000000 \
    --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  echo "$etcd" >"$dir/etcd.url"

  openssl ecparam -name prime256v1 -genkey -noout -out "$dir/service-account.key"
  add_user admin "$dir/kubeconfig" "https://$address:$port"
  # syncproof gets its own user, so that the audit log can show each write that it sends.
  add_user syncproof "$dir/syncproof.kubeconfig" "https://$address:$port"
  cat >"$dir/audit.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: [syncproof], verbs: [create, update, patch, delete, deletecollection]}]
YAML
  start kube-apiserver kube-apiserver --etcd-servers "$etcd" --cert-dir "$dir/certs" \
    --bind-address "$address" --secure-port "$port" --service-cluster-ip-range 10.96.0.0/16 \
    --token-auth-file "$dir/tokens.csv" --authorization-mode RBAC \
    --audit-policy-file "$dir/audit.yaml" --audit-log-path "$dir/audit.log" \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$dir/service-account.key" \
    --service-account-signing-key-file "$dir/service-account.key" "$@"
  export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/kubectl-cache
  await kube-apiserver api_is_ready "https://$address:$port"
  if ((${#crds[@]})); then kubectl apply --server-side "${crds[@]}" >/dev/null; fi
}

start_controller_manager() { # [flags...]
  start kube-controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 \
    --leader-elect=false --kube-api-qps 500 --kube-api-burst 1000 --flex-volume-plugin-dir "$dir/flex" \
    --root-ca-file "$dir/certs/apiserver.crt" --service-account-private-key-file "$dir/service-account.key" "$@"
  await kube-controller-manager kubectl get serviceaccount default
}

start_control_plane_on_loopback() {
  local ports
  read -ra ports < <(free_ports 3)
  start_api_server 127.0.0.1 "${ports[@]}" --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition
  # Nodes without a kubelet send no heartbeat, so the node lifecycle controller would mark them unreachable.
  start_controller_manager --controllers '*,-node-lifecycle-controller'
}
