# shellcheck shell=bash
# Every formatter check and linter. Quick ones go first.

ESLINT_PACKAGES=(eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0)

install_lint_tools() {
  install_test_tools "${CLIENT_PACKAGES[@]}" clang-format-16 clang-tidy-16 shellcheck:shellcheck git:git
  if [[ $(cat .dev/eslint/installed 2>/dev/null) != "${ESLINT_PACKAGES[*]}" ]]; then
    say "installing ${ESLINT_PACKAGES[*]} into .dev/eslint"
    npm install --prefix .dev/eslint --loglevel=error --no-audit --no-fund --ignore-scripts "${ESLINT_PACKAGES[@]}"
    echo "${ESLINT_PACKAGES[*]}" >.dev/eslint/installed
  fi
}

# The files that match, committed or not, each ended by a NUL.
sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

lint_cpp_format() { sources '*.cpp' '*.h' | xargs -0 clang-format-16 --dry-run --Werror; }

lint_cpp() {
  configure_everything
  sources '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-16 -p build --quiet 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

lint_python() {
  .dev/venv/bin/ruff check
  .dev/venv/bin/ruff format --check
  sources '*.py' ':!tests/' | xargs -0 .dev/venv/bin/mypy --strict
}

lint_shell() { sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources; }

lint_go() {
  local go module unformatted
  # Debian's Go is too old for the client drivers, whose tests fetch a newer one.
  go=$(.dev/venv/bin/python -c 'from tests.e2e.clients.install import go_tool; print(go_tool())')
  unformatted=$(sources '*.go' | xargs -0 "$("$go" env GOROOT)/bin/gofmt" -l)
  [[ -z $unformatted ]] || fail "gofmt would change: $unformatted"
  sources '*go.mod' | while read -r -d '' module; do "$go" -C "$(dirname "$module")" vet ./...; done
}

lint_javascript() {
  # The configuration's imports resolve only beside the installed packages.
  cp devtools/eslint.config.mjs .dev/eslint/
  sources '*.js' '*.mjs' | xargs -0 .dev/eslint/node_modules/.bin/eslint --config .dev/eslint/eslint.config.mjs \
    --max-warnings 0
}

check_generated_tables() {
  local jars
  jars=$(.dev/venv/bin/python -c 'from devtools.kafka import *; print(clients_jar(NEWEST), clients_jar(OLDEST), sep="\n")')
  xargs -d '\n' .dev/venv/bin/python tools/generate_messages.py --check <<<"$jars"
}

lint_everything() {
  stage "clang-format" lint_cpp_format
  stage "ruff and mypy" lint_python
  stage "shellcheck" lint_shell
  stage "gofmt and go vet" lint_go
  stage "eslint" lint_javascript
  stage "generated message tables" check_generated_tables
  stage "clang-tidy" lint_cpp
}
