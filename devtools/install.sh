# shellcheck shell=bash
# What ./dev installs. An entry is a Debian 12 package, or COMMAND:PACKAGE when any COMMAND on PATH will do.

BUILD_PACKAGES=(
  g++:g++ cmake:cmake make:make ninja:ninja-build ccache:ccache pkg-config:pkg-config
  libboost1.81-dev libssl-dev libspdlog-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev
  libre2-dev libcpp-jwt-dev librdkafka-dev zlib1g-dev libzstd-dev liblz4-dev libsnappy-dev
  libcurl4-openssl-dev libboost-url1.81-dev libutfcpp-dev libhowardhinnant-date-dev libavro-dev
  libprotobuf-dev libprotoc-dev
)
JAVA_PACKAGES=(javac:openjdk-17-jdk-headless mvn:maven)
TEST_BUILD_PACKAGES=(
  "${BUILD_PACKAGES[@]}" python3:python3 libgtest-dev libgmock-dev librapidcheck-dev
  json-schema-test-suite
)
TEST_PACKAGES=(
  "${JAVA_PACKAGES[@]}" kcat:kcat python3-venv openssl:openssl ca-certificates chromium:chromium mandoc:mandoc
  go:golang-go curl:curl
)
# shellcheck disable=SC2034  # used by ./dev
CLIENT_PACKAGES=(node:nodejs npm:npm) CLANG_PACKAGES=(clang-16 libclang-rt-16-dev llvm-16 lld-16)

# Debian puts HAProxy there, and leaves it out of an ordinary user's PATH.
PATH=$PATH:/usr/sbin

say() { printf 'dev: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

is_debian_12() { grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release; }

is_installed() {
  if [[ $1 == *:* ]]; then
    command -v "${1%%:*}" >/dev/null
  else
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
  fi
}

install_packages() {
  local entry missing=() lacks_command=false
  for entry; do
    is_installed "$entry" && continue
    missing+=("${entry#*:}")
    if [[ $entry == *:* ]]; then lacks_command=true; fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ! is_debian_12; then
    say "packages are installed for you only on Debian 12. This needs your system's equivalents of: ${missing[*]}"
    # Libraries may be there under other names, and CMake names any that is not.
    if $lacks_command; then exit 1; fi
    return 0
  fi
  local as_root=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo here. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the package lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >&2
}

install_venv() {
  cmp -s devtools/requirements.txt .dev/venv/requirements.txt && .dev/venv/bin/python -c '' && return
  say "installing devtools/requirements.txt into .dev/venv"
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or later"
  python3 -m venv .dev/venv
  .dev/venv/bin/pip install --quiet --disable-pip-version-check --requirement devtools/requirements.txt >&2
  cp devtools/requirements.txt .dev/venv/requirements.txt
}

# install_test_tools [MORE PACKAGES...]
install_test_tools() {
  install_packages "${TEST_BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "$@"
  install_venv
  .dev/venv/bin/python -c 'from devtools import apicurio, kafka, keycloak
kafka.classpath(); keycloak.distribution(); apicurio.installation()'
}
