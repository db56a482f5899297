# shellcheck shell=bash
# Every formatter check and linter. Quick ones go first.

# Not build/, which tests may be using meanwhile.
TIDY_BUILD=.dev/tidy
NPM_PACKAGES=(eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0 typescript@5.9.3)

install_lint_tools() {
  install_test_tools "${CLIENT_PACKAGES[@]}" clang-format-16 clang-tidy-22 shellcheck:shellcheck git:git
  if [[ $(cat .dev/npm/installed 2>/dev/null) != "${NPM_PACKAGES[*]}" ]]; then
    say "installing ${NPM_PACKAGES[*]} into .dev/npm"
    npm install --prefix .dev/npm --loglevel=error --no-audit --no-fund --ignore-scripts "${NPM_PACKAGES[@]}"
    echo "${NPM_PACKAGES[*]}" >.dev/npm/installed
  fi
}

# The files that match, committed or not, each ended by a NUL.
sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

lint_cpp_format() { sources '*.cpp' '*.h' | xargs -0 clang-format-16 --dry-run --Werror; }

lint_layers() { sources '*.cpp' '*.h' | xargs -0 .dev/venv/bin/python -m devtools.layers; }

# The build's groups of files, then each source that is in none: clang-tidy spends its time parsing system headers.
translation_units() {
  local groups
  mapfile -t groups < <(sed -n 's/^ *"file": "\(.*\.cxx\)",\?$/\1/p' $TIDY_BUILD/compile_commands.json)
  printf '%s\0' "${groups[@]}"
  sources '*.cpp' | grep --null-data --invert-match --line-regexp --fixed-strings \
    --file=<(sed -n "s|^#include \"$PWD/\(.*\)\"|\1|p" "${groups[@]}")
}

lint_cpp() {
  configure_everything $TIDY_BUILD
  translation_units |
    xargs -0 -n 1 -P "$(nproc)" env "$HUGE_PAGES" clang-tidy-22 -p $TIDY_BUILD --config-file=.clang-tidy --quiet 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

lint_python() {
  .dev/venv/bin/ruff check
  .dev/venv/bin/ruff format --check
  sources '*.py' ':!tests/' | xargs -0 .dev/venv/bin/mypy --strict
}

lint_shell() { sources dev .ci/run '*.sh' 'deploy/debian/p*'{inst,rm} | xargs -0 shellcheck --external-sources; }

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
  cp devtools/eslint.config.mjs .dev/npm/
  sources '*.js' '*.mjs' | xargs -0 .dev/npm/node_modules/.bin/eslint --config .dev/npm/eslint.config.mjs \
    --max-warnings 0
  .dev/npm/node_modules/.bin/tsc --project control/console
}

check_generated_tables() {
  local jars
  jars=$(.dev/venv/bin/python -c 'from devtools.kafka import *; print(clients_jar(NEWEST), clients_jar(OLDEST), sep="\n")')
  xargs -d '\n' .dev/venv/bin/python devtools/generate_messages.py --check <<<"$jars"
}

lint_everything() {
  stage "clang-format" lint_cpp_format
  stage "layers" lint_layers
  stage "ruff and mypy" lint_python
  stage "shellcheck" lint_shell
  stage "gofmt and go vet" lint_go
  stage "eslint and tsc" lint_javascript
  stage "generated message tables" check_generated_tables
  stage "the list of guards" .dev/venv/bin/python devtools/mutate_guards.py --check
  stage "clang-tidy" lint_cpp
}
