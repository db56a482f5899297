// Completion scripts, generated from the table of commands.
#include <fmt/format.h>

#include <iostream>

#include "cli/command.h"

namespace tenantry {
namespace {

using Offers = std::vector<std::string>;

/// What may follow the words of a path. After an option with no words of its own come the names of files.
std::vector<std::pair<std::string, Offers>> list_continuations() {
  std::map<std::string, Offers> after;
  for (const Command& command : all_commands()) {
    after[command.parent()].push_back(command.name());
    Offers& words = after[command.path];
    for (const Option& option : command.options) {
      if (option.is_positional()) {
        words.insert(words.end(), option.choices.begin(), option.choices.end());
        continue;
      }
      words.push_back(option.name);
      if (option.type == ValueType::flag) continue;
      after[command.path + ' ' + option.name] =
          option.type == ValueType::boolean ? Offers{"true", "false"} : option.choices;
    }
  }
  for (auto& [path, words] : after) {
    if (path.find("--") == std::string::npos) words.emplace_back("--help");
  }
  return {after.begin(), after.end()};
}

/// Bash and zsh share the function that gives the words after a path, and fails for an unknown path.
std::string posix_lookup() {
  std::string cases;
  for (const auto& [path, words] : list_continuations()) {
    cases += fmt::format("    '{}') found='{}' ;;\n", path, fmt::join(words, " "));
  }
  return "_tenantry_after() {\n  case $1 in\n" + cases + R"(    *) return 1 ;;
  esac
}

_tenantry_find() {
  local route='' word
  _tenantry_after ''
  for word in "$@"; do
    case $word in
      -*) ;;
      *) _tenantry_after "${route:+$route }$word" && route=${route:+$route }$word ;;
    esac
  done
  _tenantry_after "$route $word"
}
)";
}

std::string bash_script() {
  return posix_lookup() + R"(
_tenantry() {
  local found
  _tenantry_find "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(compgen -W "$found" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _tenantry tenantry
)";
}

std::string zsh_script() {
  return "#compdef tenantry\n" + posix_lookup() + R"(
_tenantry() {
  local found
  _tenantry_find "${(@)words[2,CURRENT-1]}"
  if [[ -n $found ]]; then compadd -- ${=found}; else _files; fi
}
if [[ $funcstack[1] == _tenantry ]]; then _tenantry "$@"; else compdef _tenantry tenantry; fi
)";
}

std::string fish_script() {
  std::string cases;
  for (const auto& [path, words] : list_continuations()) {
    cases += fmt::format("    case '{}'\n      string split -n -- ' ' '{}'\n", path, fmt::join(words, " "));
  }
  return "function __tenantry_after\n  switch \"$argv\"\n" + cases + R"(    case '*'
      return 1
  end
  return 0
end

function __tenantry_complete
  set -l typed (commandline -opc)
  set -l route
  for word in $typed[2..-1]
    string match -q -- '-*' $word; and continue
    __tenantry_after $route $word >/dev/null; and set -a route $word
  end
  set -l found (__tenantry_after $route $typed[-1]); or set found (__tenantry_after $route)
  if set -q found[1]
    printf '%s\n' $found
  else
    __fish_complete_path (commandline -ct)
  end
end
complete -c tenantry -f -a '(__tenantry_complete)'
)";
}

}  // namespace

Exit run_completion(const Arguments& arguments) {
  const std::string shell = arguments.text("SHELL");
  std::cout << (shell == "bash" ? bash_script() : shell == "zsh" ? zsh_script() : fish_script());
  return Exit::done;
}

}  // namespace tenantry
