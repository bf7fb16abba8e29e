#!/usr/bin/env bash
# Installs into .tools what the tests, the linters and the benchmark need besides Rust. A second run does nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(etcd=3.4.16 kubernetes-client=1.34.3 kubernetes-server=1.34.3 kubernetes-helm=4.2.0 ruff shellcheck)
programs=(etcd etcdctl kubectl kube-apiserver kube-controller-manager kube-scheduler helm ruff shellcheck)

if [ "$(cat .tools/packages 2>/dev/null)" != "${packages[*]}" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "The tests need these conda-forge packages: ${packages[*]}." >&2
    echo "Install micromamba (https://mamba.readthedocs.io), and this script fetches them." >&2
    exit 1
  fi
  rm -rf .tools/conda
  micromamba create --yes --quiet --prefix "$PWD/.tools/conda" --override-channels --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >.tools/packages
fi
mkdir -p .tools/bin
for program in "${programs[@]}"; do
  [ -L ".tools/bin/$program" ] || ln -s "../conda/bin/$program" .tools/bin/
done

terraform=(opentofu=1.11.5 terraform-provider-kubernetes=3.1.0)
if [ "$(cat .tools/tofu/packages 2>/dev/null)" != "${terraform[*]}" ]; then
  rm -rf .tools/tofu
  micromamba create --yes --quiet --prefix "$PWD/.tools/tofu" --override-channels --channel conda-forge "${terraform[@]}"
  ln -sf ../tofu/bin/tofu .tools/bin/
  echo "${terraform[*]}" >.tools/tofu/packages
fi

requirements=tests/interop/python/requirements.txt
if ! cmp -s "$requirements" .tools/requirements.txt; then
  if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "The tests need Python 3.11 or later with venv (https://www.python.org; on Debian, python3-venv)." >&2
    exit 1
  fi
  python3 -m venv --clear .tools/python
  .tools/python/bin/pip install --quiet --disable-pip-version-check --requirement "$requirements"
  cp "$requirements" .tools/requirements.txt
fi

if ! cmp -s tests/interop/oidc/package-lock.json .tools/oidc/installed; then
  if ! command -v npm >/dev/null; then
    echo "The tests need Node.js 20 or later with npm (https://nodejs.org)." >&2
    exit 1
  fi
  mkdir -p .tools/oidc
  cp tests/interop/oidc/package*.json .tools/oidc/
  (cd .tools/oidc && npm ci --silent --ignore-scripts --no-audit --no-fund)
  cp tests/interop/oidc/package-lock.json .tools/oidc/installed
fi

if [ "$(cat tests/interop/java/*)" != "$(cat .tools/java/installed 2>/dev/null)" ]; then
  if ! command -v mvn >/dev/null || ! command -v javac >/dev/null; then
    echo "The tests need a JDK 17 or later and Maven (on Debian, default-jdk-headless and maven)." >&2
    exit 1
  fi
  rm -rf .tools/java
  mvn --batch-mode --quiet --file tests/interop/java/pom.xml -DoutputDirectory="$PWD/.tools/java" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
  javac -Xlint:all,-classfile,-path,-processing -Werror -classpath '.tools/java/*' -d .tools/java tests/interop/java/*.java
  ln -sf "$(command -v java)" .tools/bin/java
  cat tests/interop/java/* >.tools/java/installed
fi

if ! command -v go >/dev/null; then
  echo "The tests need Go 1.26.3 or later (https://go.dev/dl)." >&2
  exit 1
fi
# Unoptimised, which builds faster. The Makefile gives go vet the same flags, so that all share Go's cache.
go test -C tests/interop/go -c -vet=off -gcflags='all=-N -l -dwarf=false' -o "$PWD/.tools/bin/go-clients.test"
go build -C tests/interop/go -buildvcs=false -gcflags='all=-N -l -dwarf=false' -o "$PWD/.tools/bin/stand-in-node" ./node

# conda-forge's prometheus lacks promtool. With package lists of its own, apt needs no root.
if [ ! -x .tools/bin/promtool ] && ! command -v promtool >/dev/null; then
  if ! command -v apt-get >/dev/null; then
    echo "The tests need promtool on PATH (https://prometheus.io/download)." >&2
    exit 1
  fi
  scratch=$(mktemp -d)
  apt=(apt-get -qq -o "Dir::State::Lists=$scratch" -o "Dir::Cache=$scratch" -o APT::Sandbox::User="$(id -un)")
  # Later Debian releases have it in a package of its own.
  (cd "$scratch" && "${apt[@]}" update && { "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus; })
  dpkg-deb --fsys-tarfile "$scratch"/*.deb | tar -x -C .tools/bin --strip-components 3 ./usr/bin/promtool
  rm -rf "$scratch"
fi
