#!/usr/bin/env bash
# Builds the proxy in a configured folder twice: to count what typical traffic runs, and then guided by those counts.
set -euo pipefail
(($# == 1)) || {
  echo "Usage: devtools/optimise.sh BUILD" >&2
  exit 2
}
build=$(readlink -f "$1")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

build_with_profile() {
  cmake --log-level=WARNING -S . -B "$build" -DTENANTRY_PROFILE="$1"
  cmake --build "$build" --target tenantry --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

build_with_profile generate
find "$build" -name '*.gcda' -delete
python3 -B -m devtools.training "$build/tenantry"
[[ -n $(find "$build" -name '*.gcda' -print -quit) ]] || {
  echo "optimise.sh: the training left no profile in $build" >&2
  exit 1
}
build_with_profile use
