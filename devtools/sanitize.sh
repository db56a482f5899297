# shellcheck shell=bash
# Builds under the sanitizers, and the tests and fuzzers that run on them.

SANITIZED_BUILD=(-DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_BUILD_TYPE=Debug -DTENANTRY_WERROR=ON)
ASAN=address,undefined
# Compiling is most of what these runs cost.
QUICK_BUILD=(-DCMAKE_CXX_FLAGS_DEBUG="-O0 -g1" -DTENANTRY_PRECOMPILE=ON)
# Tests that preload a library into the proxy cannot run under a sanitizer.
SILENT_PEER_TESTS=(
  tests/e2e/reaching/test_silent_brokers.py::test_a_{silent_broker_holds_up_no_look_up_through_another,balancer_whose_first_connections_lead_nowhere}
  tests/e2e/reaching/test_issuers.py::test_old_keys_serve_at_once_while_the_issuer_is_silent
)
ASAN_TESTS=(
  tests/e2e/wire tests/e2e/admin/test_{bad_requests,near_and_far,ownership,port}.py "${SILENT_PEER_TESTS[@]}"
)
# Those in which workers, the reloader, the directory, the audit log, the state topic and the HTTP ports meet.
TSAN_TESTS=(
  tests/e2e/wire/test_{connections,consumer_groups,listing,topic_ids}.py tests/e2e/security/test_reload.py
  tests/e2e/admin/test_{live_changes,near_and_far,records,state}.py "${SILENT_PEER_TESTS[@]}"
  tests/e2e/host/test_logs.py::test_with_the_folder_gone_access_can_be_taken_away_and_nothing_else
  tests/e2e/schemas/test_deployment.py::test_{look_ups_that_wait_for_a_thread_do_not_reach_the_registry,a_large_schema_reaches_a_slow_reader_whole}
)

all_fuzzers() { basename --suffix=_fuzzer.cpp tests/fuzz/*_fuzzer.cpp; }

# sanitized_pytest BUILD TESTS...: a report fails the run even if the test killed the proxy that made it.
# Tests that measure time or memory would measure the sanitizer.
sanitized_pytest() {
  local build=$PWD/$1 reports=$PWD/$1/reports status=0
  shift
  rm -rf "$reports"
  mkdir "$reports"
  TENANTRY_BIN=$build/tenantry ASAN_OPTIONS=log_path=$reports/asan UBSAN_OPTIONS=log_path=$reports/ubsan \
    TSAN_OPTIONS="log_path=$reports/tsan suppressions=$PWD/tests/sanitizers/tsan.supp" \
    pytest_in_two_lanes -m "not alone" "$@" || status=$?
  if [[ -n $(ls "$reports") ]]; then
    head --lines=150 --verbose "$reports"/* >&2
    fail "a sanitizer made these reports"
  fi
  return "$status"
}

run_fuzzers_on_seeds() {
  local build=$1 name
  for name in $(all_fuzzers); do
    mkdir -p "$build/seeds/$name"
    "$build/tests/fuzz/${name}_fuzzer" -runs=0 -verbosity=0 -artifact_prefix="$build/" "$build/seeds/$name"
  done
}

configure_asan() { configure .dev/asan "${SANITIZED_BUILD[@]}" "${QUICK_BUILD[@]}" -DTENANTRY_SANITIZE=$ASAN; }

test_under_asan() {
  local build=.dev/asan
  configure_asan
  stage "ASan and UBSan: build" compile $build --target tenantry
  stage "ASan and UBSan: end-to-end tests" while_compiling $build "all fuzzers" sanitized_pytest $build "${ASAN_TESTS[@]}"
  stage "ASan and UBSan: unit tests" run_ctest $build
  stage "ASan and UBSan: the fuzzers' seeds" run_fuzzers_on_seeds $build
}

# test_under_tsan [WRAPPER...]: the wrapper runs the end-to-end tests.
test_under_tsan() {
  local build=.dev/tsan
  configure $build "${SANITIZED_BUILD[@]}" "${QUICK_BUILD[@]}" -DTENANTRY_SANITIZE=thread
  stage "TSan: build" compile $build --target tenantry login_test
  stage "TSan: unit tests" run_ctest $build --tests-regex login
  stage "TSan: end-to-end tests" "$@" sanitized_pytest $build "${TSAN_TESTS[@]}"
}

# run_fuzzer BUILD SECONDS NAME: its corpus is kept, so a later run goes on from it.
run_fuzzer() {
  local build=$1 seconds=$2 name=$3 log=$1/$3.log TIMEFORMAT="$3: %0U s of user CPU time"
  mkdir -p "$build/corpus/$name"
  say "fuzzing $name for $seconds s"
  if ! time "$build/tests/fuzz/${name}_fuzzer" -max_total_time="$seconds" -max_len=20000 -timeout=60 -print_funcs=0 \
    -artifact_prefix="$build/$name-" "$build/corpus/$name" 2>"$log"; then
    grep --text --invert-match '^#[0-9]' "$log" | tail --lines=80 >&2
    fail "$name has a finding. To repeat it, give $build/tests/fuzz/${name}_fuzzer the file named above"
  fi
  awk -v name="$name" '$2 == "DONE" { print name ": " substr($1, 2) " inputs, " $4 " edges, no finding" }' "$log"
}

# fuzz SECONDS NAME...: one at a time on each core.
fuzz() {
  local build=.dev/fuzz seconds=$1
  shift
  configure $build "${SANITIZED_BUILD[@]}" -DTENANTRY_SANITIZE=$ASAN -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1 -fsanitize=fuzzer-no-link"
  stage "build" compile $build --target "${@/%/_fuzzer}"
  export -f run_fuzzer say fail
  stoppable xargs --arg-file=<(printf '%s\n' "$@") --max-args=1 --max-procs="$(nproc)" \
    bash -c 'run_fuzzer "$@"' fuzz $build "$seconds" || fail "not every fuzzer passed; see above"
}
