// Writing TOML values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tenantry {

/// In ASCII, so that it is safe on a terminal.
std::string toml_text(std::string_view text);
/// In quotes only if it needs them.
std::string toml_key(std::string_view key);
/// On one line. It may hold no null.
std::string toml_value(const Json& value);

/// Members in the order in which they are added. Values are TOML already.
class TomlTable {
 public:
  TomlTable() = default;
  explicit TomlTable(const Json& object);

  TomlTable& add(std::string_view key, std::string_view value);
  TomlTable& add_text(std::string_view key, std::string_view text) { return add(key, toml_text(text)); }

  bool empty() const { return members_.empty(); }
  std::string on_one_line() const;
  std::string lines() const;
  /// A blank line, the header, and a line for each member.
  std::string under(std::string_view header) const;

 private:
  std::vector<std::string> members_;
};

}  // namespace tenantry
