#!/usr/bin/env bash
# Runs the end-to-end tests whose names contain one of the arguments, or all of them, with workspaces that fall asleep as
# soon as nothing uses them. It fails if the servers of some argument's tests never had to load one.
set -euo pipefail

loads=$(mktemp)
trap 'rm -f "$loads"' EXIT
WARREN_IDLE_TIME=0 WARREN_LOAD_COUNTS=$loads cargo test --workspace --locked --test e2e -- "$@"

for name in "${@:-::}"; do
  count=$(awk -v name="$name" 'index($1, name) { sum += $2 } END { print sum + 0 }' "$loads")
  echo "$name: $count loads"
  [ "$count" -gt 0 ]
done
