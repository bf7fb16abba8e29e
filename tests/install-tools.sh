#!/usr/bin/env bash
# Installs into .tools what the tests, the linters and the benchmark need besides Rust. A second run does nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(etcd=3.4.16 kubernetes-client=1.34.3 kubernetes-server=1.34.3 kubernetes-helm=4.2.0 ruff shellcheck)
programs=(etcd etcdctl kubectl kube-apiserver kube-controller-manager helm ruff shellcheck)

if [ "$(cat .tools/packages 2>/dev/null)" != "${packages[*]}" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "The tests need these conda-forge packages: ${packages[*]}." >&2
    echo "Install micromamba (https://mamba.readthedocs.io), and this script fetches them." >&2
    exit 1
  fi
  rm -rf .tools/conda
  micromamba create --yes --quiet --prefix "$PWD/.tools/conda" --override-channels --channel conda-forge "${packages[@]}"
  mkdir -p .tools/bin
  for program in "${programs[@]}"; do
    ln -sf "../conda/bin/$program" .tools/bin/
  done
  echo "${packages[*]}" >.tools/packages
fi
