// Parses the command line. CLI11 is slow to compile, so no other file includes it.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <iostream>
#include <span>

#include "cli/command.h"
#include "cli/terminal.h"
#include "config/document/report.h"

namespace tenantry {
namespace {

void add_version(CLI::App& parser) {
  parser.set_version_flag("--version", "tenantry " TENANTRY_VERSION, "Print the version and exit");
}

/// CLI11 allows no slash in the name of a positional argument.
std::string parser_name(const Option& option) {
  return option.is_positional() ? CLI::detail::find_and_replace(option.name, "/", "_") : option.name;
}

CLI::Option* add_option(CLI::App& parser, const Option& option) {
  if (option.type == ValueType::flag)
    return parser.add_flag(option.name, option.help)->disable_flag_override();
  CLI::Option* added = parser.add_option(parser_name(option))->description(option.help);
  added->type_name(option.placeholder)->required(option.required || option.is_positional());
  if (!option.choices.empty()) added->transform(CLI::IsMember(option.choices, CLI::ignore_case));
  if (option.type < ValueType::list) return added;
  if (option.is_positional()) return added->expected(1, -1)->allow_extra_args();
  if (option.takes_several) added->expected(1, -1)->allow_extra_args();
  return added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

/// CLI11 would list that word with all that follow it, in reverse.
void refuse_unknown_command(const std::vector<std::string>& words) {
  std::string group;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (word.starts_with('-')) {
      if (word == "--server" || word == "--ca") ++index;
      continue;
    }
    std::vector<std::string> names;
    const Command* found = nullptr;
    for (const Command& command : all_commands()) {
      if (command.parent() == group && names.emplace_back(command.name()) == word) found = &command;
    }
    if (found == nullptr) {
      const std::vector<std::string_view> known(names.begin(), names.end());
      throw UsageError(fmt::format(
          "unknown command {}{}", printable(group.empty() ? word : fmt::format("{} {}", group, word)),
          Report().suggest(word, known, fmt::format("the commands here are {}", fmt::join(known, ", ")))));
    }
    if (found->run != nullptr) return;
    group = found->path;
  }
}

class Parser {
 public:
  Parser() {
    app_.footer("Exit status: 0 done, 1 refused or failed, 2 bad usage or a bad policy file.");
    add_group(app_);
    parsers_[""] = &app_;
    for (const Command& command : all_commands()) {
      CLI::App& parser = *parsers_.at(command.parent())->add_subcommand(command.name(), command.help);
      parsers_[command.path] = &parser;
      if (command.run == nullptr) {
        add_group(parser);
        continue;
      }
      add_version(parser);
      for (const Option& option : command.options) options_.emplace_back(&option, add_option(parser, option));
    }
  }

  Exit run(std::vector<std::string> words) {
    refuse_unknown_command(words);
    std::ranges::reverse(words);  // as CLI11 takes them
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0) throw UsageError(with_slashes(error.what()) + "; see --help");
      std::ostringstream text;
      app_.exit(error, text);
      std::cout << with_slashes(text.str());
      return Exit::done;
    }
    for (const Command& command : all_commands()) {
      if (command.run != nullptr && parsers_.at(command.path)->parsed())
        return command.run(arguments_of(command));
    }
    std::cerr << app_.help();
    return Exit::bad_input;
  }

 private:
  /// The server's options may also come before the command.
  void add_group(CLI::App& parser) {
    add_version(parser);
    parser.require_subcommand(0, 1);
    for (const Option& option : server_options())
      options_.emplace_back(&option, add_option(parser, option)->group(""));
  }

  static std::string with_slashes(const std::string& text) {
    return CLI::detail::find_and_replace(CLI::detail::find_and_replace(text, "T_NS_", "T/NS/"), "T_NS",
                                         "T/NS");
  }

  Arguments arguments_of(const Command& command) const {
    Arguments arguments{&command};
    for (const auto& [option, parsed] : options_) {
      if (parsed->count() == 0) continue;
      if (std::ranges::find(command.options, option->name, &Option::name) == command.options.end()) {
        throw UsageError(command.path + " does not take " + option->name);
      }
      arguments.values[option->name] = parsed->results();
    }
    return arguments;
  }

  CLI::App app_{"A multi-tenant proxy for Kafka", "tenantry"};
  std::map<std::string, CLI::App*> parsers_;  // by the command's path
  std::vector<std::pair<const Option*, const CLI::Option*>> options_;
};

/// CLI11 would take the word after `--prefix=` for its value, so that becomes `--prefix ""`.
std::vector<std::string> words_of(std::span<char*> arguments) {
  std::vector<std::string> words;
  bool has_options = true;
  for (const std::string_view word : arguments) {
    has_options = has_options && word != "--";
    const bool is_empty_value = has_options && word.starts_with("--") && word.find('=') == word.size() - 1;
    words.emplace_back(word.substr(0, word.size() - (is_empty_value ? 1 : 0)));
    if (is_empty_value) words.emplace_back();
  }
  return words;
}

/// A standard stream that is closed would lend its number to a socket, and the log would go to that peer.
/// Read-only, so that writes still fail.
void fill_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_RDONLY);
  }
}

}  // namespace
}  // namespace tenantry

int main(int argc, char** argv) {
  using namespace tenantry;
  fill_closed_streams();
  try {
    const Exit status =
        Parser().run(words_of(std::span(argv, static_cast<size_t>(argc)).subspan(argc > 0 ? 1 : 0)));
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    std::cerr << "tenantry: " << for_terminal(error.what()) << '\n';
    return static_cast<int>(dynamic_cast<const UsageError*>(&error) != nullptr ? Exit::bad_input
                                                                               : Exit::failed);
  }
}
