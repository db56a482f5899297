// A TOML file as a plain tree that remembers where each key and value stood.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/document/report.h"

namespace tenantry {

struct Node {
  struct Table {};
  struct List {};
  /// A value that no key takes, described for messages.
  struct Other {
    std::string_view description;
  };

  std::string key;  // the items of a list carry the list's key
  Place key_place;
  Place place;
  std::variant<Table, List, std::string, int64_t, bool, std::chrono::sys_seconds, Other> value;
  std::vector<Node> children;  // in the order of the file
};

/// Reports a syntax error without quoting the file, which may hold secrets.
std::optional<Node> parse_document(std::string_view text, const PolicyFile& file, Report& report);

using MillisecondTime = std::chrono::sys_time<std::chrono::milliseconds>;

/// A date, which means its midnight in UTC, or an RFC 3339 time. The parser is that of the policy files.
std::optional<MillisecondTime> parse_precise_time(std::string_view text);
/// The same in whole seconds, as a policy has its times.
std::optional<std::chrono::sys_seconds> parse_time(std::string_view text);

}  // namespace tenantry
