// Writing TOML values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

std::string toml_text(std::string_view text);
/// In quotes only if it needs them.
std::string toml_key(std::string_view key);
std::string toml_list(const std::vector<std::string>& texts);

/// Members in the order in which they are added. Values are TOML already.
class TomlTable {
 public:
  TomlTable& add(std::string_view key, std::string_view value);
  /// Adds nothing if there is nothing in it.
  TomlTable& add(std::string_view key, const TomlTable& table);
  TomlTable& add_text(std::string_view key, std::string_view text) { return add(key, toml_text(text)); }

  bool empty() const { return members_.empty(); }
  std::string on_one_line() const;
  /// A blank line, the header, and a line for each member.
  std::string under(std::string_view header) const;

 private:
  std::vector<std::string> members_;
};

}  // namespace tenantry
