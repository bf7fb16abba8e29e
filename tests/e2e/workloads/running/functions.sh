# shellcheck shell=bash
trap 'echo "failed: $BASH_COMMAND"' ERR

# kubectl for the provider's cluster.
cluster() { kubectl --kubeconfig "$CLUSTER" "$@"; }

# Prints the name that a namespace of the tenant's has in the cluster.
there() {
  cluster get namespaces -o 'jsonpath={.items[*].metadata.name}' \
    -l "workloads.warren.io/workspace=$WORKSPACE,workloads.warren.io/namespace=${1:-default}"
}

# kubectl for the cluster, in what stands for the tenant's default namespace.
real() { cluster --namespace "$(there default)" "$@"; }

# Waits until the output of a command, whether or not that fails, passes a test.
await() {
  local test=$1 words=$2 deadline=$((SECONDS + ${PATIENCE:-100})) output
  shift 2
  until output=$("$@" 2>&1 || true) && "$test" "$output" "$words"; do
    if ((SECONDS > deadline)); then
      printf '%s\nfails the test %s with "%s":\n%s\n' "$*" "$test" "$words" "$output"
      return 1
    fi
    sleep 0.2
  done
}
contains() { [[ $1 == *"$2"* ]]; }
omits() { [[ $1 != *"$2"* ]]; }
equals() { [[ $1 == "$2" ]]; }

# Each takes some words and a command.
says() { await contains "$@"; }
lacks() { await omits "$@"; }
prints() { await equals "$@"; }

# With one of those, it checks at once.
now() { PATIENCE=-1 "$@"; }

# Prints a field of an object in the workspace.
field() { kubectl get "$1" -o "jsonpath={$2}"; }

# Prints why an object cannot be synced.
error_of() { field "$1" '.metadata.annotations.syncagent\.warren\.io/error'; }

# Applies a manifest that is given as an argument.
apply() { kubectl apply -f - <<<"$1"; }
