# shellcheck shell=bash
# The steps that ./dev's commands and .ci/run are made of.

# stage NAME COMMAND...: runs the command and prints how long it took.
stage() {
  local name=$1 started=$SECONDS
  shift
  printf '\n== %s\n' "$name" >&2
  "$@"
  printf '== %s: %d s\n' "$name" $((SECONDS - started)) >&2
}

# Runs a command in a process group of its own, so that a signal sent to this script alone still ends all of it.
stoppable() {
  local child status=0
  setsid "$@" &
  child=$!
  trap 'kill -- "-$child"; wait; exit 130' INT TERM HUP
  wait "$child" || status=$?
  trap - INT TERM HUP
  return "$status"
}

# beside BACKGROUND FOREGROUND: runs two commands at once, and fails if either does.
beside() {
  local background
  "$1" &
  background=$!
  trap wait EXIT # an installation is never left running
  "$2"
  wait "$background"
  trap - EXIT
}

configure() { CMAKE_GENERATOR=Ninja stoppable cmake --log-level=WARNING -S . -B "$@"; }

# Huge pages spare a compiler most of its page faults.
HUGE_PAGES=GLIBC_TUNABLES=glibc.malloc.hugetlb=1

compile() { stoppable env "$HUGE_PAGES" cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

# configure_everything [BUILD]
configure_everything() {
  configure "${1:-build}" -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=ON -DTENANTRY_WERROR=ON -DTENANTRY_PROFILE=
}

# while_compiling BUILD TARGETS COMMAND...: tests leave the cores idle while they wait for Kafka, and only that time is used.
while_compiling() {
  local idle_build=$1 targets foreground=("${@:3}")
  read -ra targets <<<"$2"
  # shellcheck disable=SC2317  # called by `beside`
  compile_when_idle() {
    chrt --idle 0 env "$HUGE_PAGES" cmake --build "$idle_build" --parallel "$(nproc)" --target "${targets[@]}" -- --quiet
  }
  # shellcheck disable=SC2317  # called by `beside`
  run_foreground() { "${foreground[@]}"; }
  beside compile_when_idle run_foreground
}

# run_ctest BUILD [CTEST ARGS...]
run_ctest() { ctest --output-on-failure --no-tests=error --parallel "$(nproc)" --test-dir "$@"; }

# Most tests wait for Kafka, so two folders run at a time over one set of brokers.
pytest_in_two_lanes() {
  .dev/venv/bin/python -m tests.e2e.support.shared_brokers .dev/venv/bin/pytest --numprocesses 2 --dist loadgroup "$@"
}
