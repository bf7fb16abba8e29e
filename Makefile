export PATH := $(CURDIR)/.tools/bin:$(PATH)

PLUGINS := kubectl-ws kubectl-kcp kubectl-create-workspace

.PHONY: build run cluster tools test test-long lint bench

# The kubectl plugins are the same binary under other names.
build:
	cargo build --release --locked
	for plugin in $(PLUGINS); do ln -sf warren target/release/$$plugin; done

run: build
	target/release/warren start $(ARGS)

cluster: build
	deploy/local-cluster.sh

tools:
	tests/install-tools.sh

test: tools
	cargo test --workspace --locked
	tests/asleep.sh replicas::history tenancy::deletion controllers::kills sharing:: shards:: workloads::differential::each

# The same tests as above, for many more rounds.
test-long: tools
	DELETION_ROUNDS=40 cargo test --workspace --locked --test e2e controllers::kills
	WARREN_HISTORY_MINUTES=20 cargo test --workspace --locked --test e2e replicas::history
	ROUNDS=10 SEED=1000 cargo test --workspace --locked --test e2e generated_yaml
	ROUNDS=10 SEED=1000 cargo test --workspace --locked --test store model::
	ROUNDS=5 SEED=1000 cargo test --workspace --locked --test e2e replicas::model
	tests/asleep.sh
	GENERATED=400 SEED=1000 cargo test --workspace --locked --test e2e -- connections::chains connections::kubeconfigs
	ROUNDS=8 SEED=1000 cargo test --workspace --locked --test e2e workloads::differential::random

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run tests/*.sh tests/e2e/workloads/running/*.sh deploy/*.sh
	gofmt -d tests/interop/go
	go vet -C tests/interop/go -gcflags='all=-N -l -dwarf=false' ./...
	ruff check --no-cache
	ruff format --check --no-cache tests

bench: tools
	cargo build --release --locked --package warren --package warren-bench
	target/release/warren-bench --warren target/release/warren $(ARGS)
