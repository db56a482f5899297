#include "config/document/toml_text.h"

#include <fmt/format.h>

#include "base/text.h"
#include "tenancy/name_syntax.h"

namespace tenantry {

std::string toml_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (byte < ' ' || byte == 0x7F) {
      quoted += fmt::format("\\u{:04X}", byte);
    } else if (quoted.back() == '\xC2' && byte < 0xA0) {  // U+0080 to U+009F also control terminals
      quoted.pop_back();
      quoted += fmt::format("\\u{:04X}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string toml_key(std::string_view key) {
  return is_valid_part(key) ? std::string(key) : toml_text(key);
}

std::string toml_list(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += (list.empty() ? "" : ", ") + toml_text(text);
  return '[' + list + ']';
}

TomlTable& TomlTable::add(std::string_view key, std::string_view value) {
  members_.push_back(fmt::format("{} = {}", toml_key(key), value));
  return *this;
}

TomlTable& TomlTable::add(std::string_view key, const TomlTable& table) {
  return table.empty() ? *this : add(key, table.on_one_line());
}

std::string TomlTable::on_one_line() const {
  return empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(members_, ", "));
}

std::string TomlTable::under(std::string_view header) const {
  return fmt::format("\n{}\n{}{}", header, fmt::join(members_, "\n"), empty() ? "" : "\n");
}

}  // namespace tenantry
