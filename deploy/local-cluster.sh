#!/usr/bin/env bash
# Runs etcd, the cache server, two shards and the front-proxy on loopback, until it is interrupted or one of them ends.
#
#   WARREN      the binary [target/release/warren]
#   DIR         where data, keys and logs are kept between runs [.cluster]
#   PORT        the proxy's port; the five after it are used too [6443]
#   SHARD_ARGS, PROXY_ARGS   more flags
set -euo pipefail

warren=$(realpath "${WARREN:-target/release/warren}")
proxy=${PORT:-6443}
root=$((proxy + 1)) second=$((proxy + 2)) cache=$((proxy + 3)) etcd=$((proxy + 4)) peer=$((proxy + 5))
read -ra shard_args <<<"${SHARD_ARGS:-}"
read -ra proxy_args <<<"${PROXY_ARGS:-}"
umask 077
mkdir -p "${DIR:-.cluster}"
cd "${DIR:-.cluster}"

# NAME SUBJECT [flags of openssl req]
certify() {
    local said
    [ -e "$1.crt" ] && return
    said=$(openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>&1) ||
        { echo "$said" >&2 && exit 1; }
}

# NAME SUBJECT AUTHORITY [flags of openssl req]
issue() {
    certify "$1" "$2" -CA "$3.crt" -CAkey "$3.key" -addext basicConstraints=critical,CA:FALSE "${@:4}"
}

# PORT PATH USER
kubeconfig() {
    cat <<END
apiVersion: v1
kind: Config
current-context: root
contexts:
  - {name: root, context: {cluster: root, user: $3}}
  - {name: base, context: {cluster: base, user: $3}}
clusters:
  - {name: root, cluster: {server: "https://127.0.0.1:$1$2", certificate-authority-data: $(openssl base64 -A -in serving-ca.crt)}}
  - {name: base, cluster: {server: "https://127.0.0.1:$1", certificate-authority-data: $(openssl base64 -A -in serving-ca.crt)}}
users:
  - name: $3
    user:
      client-certificate-data: $(openssl base64 -A -in "$3.crt")
      client-key-data: $(openssl base64 -A -in "$3.key")
END
}

for authority in serving-ca client-ca proxy-ca; do certify $authority "/CN=$authority"; done
issue apiserver /CN=warren serving-ca -addext subjectAltName=DNS:localhost,IP:127.0.0.1
cat apiserver.crt serving-ca.crt >chain.crt
issue admin /O=system:kcp:admin/CN=kcp-admin client-ca
issue master /O=system:masters/CN=shard-admin client-ca
issue proxy /CN=front-proxy proxy-ca
[ -e sa.key ] || openssl genpkey -quiet -algorithm RSA -out sa.key
kubeconfig "$proxy" /clusters/root admin >admin.kubeconfig
kubeconfig "$root" "" master >master.kubeconfig
kubeconfig "$cache" "" master >cache.kubeconfig
echo "- {path: /clusters/, backend_server_ca: serving-ca.crt, proxy_client_cert: proxy.crt, proxy_client_key: proxy.key}" >mapping.yaml

# Last started, first stopped: each still has what it depends on.
started=()
# shellcheck disable=SC2329 # The trap calls it.
stop() {
    for pid in "${started[@]}"; do
        if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
    done
}
trap stop EXIT
trap 'exit 0' INT TERM

# NAME URL COMMAND...: returns once the URL answers.
start() {
    "${@:3}" >"$1.log" 2>&1 &
    started=("$!" "${started[@]}")
    until curl --silent --fail --max-time 1 --noproxy '*' --cacert serving-ca.crt --output /dev/null "$2"; do
        kill -0 "$!" 2>/dev/null || { tail "$1.log" >&2 && exit 1; }
        sleep 0.1
    done
}

serving=(--bind-address=127.0.0.1 --tls-cert-file=chain.crt --tls-private-key-file=apiserver.key --client-ca-file=client-ca.crt)
storage=("--etcd-servers=http://127.0.0.1:$etcd")

# NAME PORT
shard() {
    start "$1" "https://127.0.0.1:$2/readyz" "$warren" start "${serving[@]}" "${storage[@]}" \
        "--shard-name=$1" "--secure-port=$2" "--root-directory=$1" "--etcd-prefix=/$1" \
        "--shard-external-url=https://127.0.0.1:$proxy" \
        --root-shard-kubeconfig-file=master.kubeconfig --cache-kubeconfig=cache.kubeconfig \
        --service-account-private-key-file=sa.key --service-account-key-file=sa.key \
        --requestheader-client-ca-file=proxy-ca.crt --requestheader-username-headers=X-Remote-User \
        --requestheader-uid-headers=X-Remote-Uid --requestheader-group-headers=X-Remote-Group \
        --requestheader-extra-headers-prefix=X-Remote-Extra- --feature-gates=LogicalClusterMigration=true "${shard_args[@]}"
}

start etcd "http://127.0.0.1:$etcd/health" etcd --data-dir=etcd \
    "--listen-client-urls=http://127.0.0.1:$etcd" "--advertise-client-urls=http://127.0.0.1:$etcd" \
    "--listen-peer-urls=http://127.0.0.1:$peer" "--initial-advertise-peer-urls=http://127.0.0.1:$peer" \
    "--initial-cluster=default=http://127.0.0.1:$peer"
start cache "https://127.0.0.1:$cache/readyz" "$warren" cache-server "${serving[@]}" "${storage[@]}" "--secure-port=$cache"
shard root "$root"
shard second "$second"
start proxy "https://127.0.0.1:$proxy/readyz" "$warren" front-proxy "${serving[@]}" "--secure-port=$proxy" \
    --mapping-file=mapping.yaml --shards-kubeconfig=master.kubeconfig --service-account-key-file=sa.key "${proxy_args[@]}"

printf 'The shards root and second are ready behind https://127.0.0.1:%s. In another terminal:\n\n' "$proxy"
printf '    export KUBECONFIG=%q\n    kubectl get shards\n' "$PWD/admin.kubeconfig"
wait -n || true
echo "A server has ended; see the logs in $PWD." >&2
exit 1
