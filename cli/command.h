// The command line as plain data, from which parsing, help, completion and API requests all derive.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"

namespace tenantry {

/// Gives exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How an option's text is read. Those from `list` on may be repeated.
enum class ValueType : uint8_t {
  flag,
  text,
  number,
  boolean,
  moment,       // a date, an RFC 3339 time, or milliseconds since 1970
  last_moment,  // the same, and a time with no fraction takes in its whole second
  file,         // stands for its contents
  space,        // T/NS
  qualified,    // T/NS/NAME
  list,         // with commas
  texts,        // a list whose items may hold commas
  resets,       // keys to set to null
  // A table, as the policy file writes it or one member at a time:
  table_of_quotas,  // KEY=N,KEY=SIZE,KEY=unlimited
  table_of_lists,   // KEY=A,B
  table_of_bounds,  // KEY=MIN..MAX or KEY=A,B
  table_of_texts,   // KEY=TEXT
  table_of_names,   // KEY=NAME,KEY=NAME
};

struct Option {
  std::string name;  // `--flag`, or a positional argument in capitals, which is always required
  std::string placeholder;
  std::string help;
  ValueType type = ValueType::text;
  /// Where it goes in the request: a key of the body, `?key` for the query, or `{}` for its place in the
  /// path.
  std::string key;
  bool required = false;
  std::vector<std::string> choices;
  bool takes_several = false;  // words, after one use of its name

  bool is_positional() const { return !name.starts_with('-'); }
};

struct Command;

/// What was typed.
struct Arguments {
  const Command* command = nullptr;
  std::map<std::string, std::vector<std::string>, std::less<>> values;  // by the option's name

  bool has(std::string_view name) const { return values.contains(name); }
  /// The option's value, or else that of the environment variable, if one is named.
  std::optional<std::string> find(std::string_view name, const char* variable = nullptr) const;
  std::string text(std::string_view name) const { return find(name).value_or(""); }
};

struct Command {
  std::string path;  // such as "topic create"
  std::string help;
  Exit (*run)(const Arguments&) = nullptr;  // null for a group of commands
  std::vector<Option> options;
  std::string route;                 // such as "GET /topics/{}", for a command that asks a running proxy
  std::vector<std::string> columns;  // of a list's table: keys, or JSON pointers less their first slash

  std::string parent() const {
    return path.find(' ') == std::string::npos ? "" : path.substr(0, path.rfind(' '));
  }
  std::string name() const { return path.substr(path.rfind(' ') + 1); }
};

/// Every command, each after its group.
const std::vector<Command>& all_commands();
/// Those of every command that has a route.
const std::vector<Option>& server_options();

Exit run_serve(const Arguments& arguments);
Exit run_check(const Arguments& arguments);
Exit run_explain(const Arguments& arguments);
Exit run_token_new(const Arguments& arguments);
Exit run_health(const Arguments& arguments);
Exit run_completion(const Arguments& arguments);

/// The policy in `--config` or TENANTRY_CONFIG; empty for a sidecar's, which is in the environment.
std::filesystem::path find_policy(const Arguments& arguments);

// These send the command's route, and differ in how they show the reply.
Exit run_request(const Arguments& arguments);
Exit run_list(const Arguments& arguments);
Exit run_client_set(const Arguments& arguments);
Exit run_token_issue(const Arguments& arguments);
Exit run_top(const Arguments& arguments);
Exit run_failover_status(const Arguments& arguments);
Exit run_usage(const Arguments& arguments);
Exit run_rescan(const Arguments& arguments);
Exit run_inspect(const Arguments& arguments);
Exit run_peek(const Arguments& arguments);
Exit run_schemas(const Arguments& arguments);
Exit run_export(const Arguments& arguments);
Exit run_plan(const Arguments& arguments);
Exit run_drift(const Arguments& arguments);
Exit run_topic_settings(const Arguments& arguments);
Exit run_topic_set(const Arguments& arguments);
Exit run_group_reset(const Arguments& arguments);
Exit run_tenant(const Arguments& arguments);
Exit run_client_config(const Arguments& arguments);

}  // namespace tenantry
