#include "config/document/toml_text.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

#include "tenancy/name_syntax.h"

namespace tenantry {

std::string toml_text(std::string_view text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::none);
  return std::move(out).str();
}

std::string toml_key(std::string_view key) {
  return is_valid_part(key) ? std::string(key) : toml_text(key);
}

std::string toml_value(const Json& value) {
  if (value.is_string()) return toml_text(value.get_ref<const std::string&>());
  if (value.is_object()) return TomlTable(value).on_one_line();
  if (!value.is_array()) return value.dump();
  std::string list;
  for (const Json& item : value) list += (list.empty() ? "" : ", ") + toml_value(item);
  return '[' + list + ']';
}

TomlTable::TomlTable(const Json& object) {
  for (const auto& member : object.items()) add(member.key(), toml_value(member.value()));
}

TomlTable& TomlTable::add(std::string_view key, std::string_view value) {
  members_.push_back(fmt::format("{} = {}", toml_key(key), value));
  return *this;
}

std::string TomlTable::on_one_line() const {
  return empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(members_, ", "));
}

std::string TomlTable::lines() const {
  return empty() ? "" : fmt::format("{}\n", fmt::join(members_, "\n"));
}

std::string TomlTable::under(std::string_view header) const {
  return fmt::format("\n{}\n{}", header, lines());
}

}  // namespace tenantry
