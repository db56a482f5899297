// Reads the JSON of JWTs and key sets, which strangers may have written.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry::jose {

using Json = nlohmann::json;

/// Nothing unless the text is a JSON object. Deeply nested values are left out of it.
inline std::optional<Json> parse_object(std::string_view text) {
  // The parser does not recurse, but copying and comparing values do.
  constexpr int max_depth = 8;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= max_depth; };
  Json value = Json::parse(text, is_shallow, /*allow_exceptions=*/false);
  if (!value.is_object()) return std::nullopt;
  return value;
}

/// Null when the member is absent or not a string.
inline const std::string* find_text(const Json& object, const std::string& name) {
  const auto member = object.find(name);
  return member == object.end() ? nullptr : member->get_ptr<const std::string*>();
}

/// Whether the member is this string, or an array that has it.
inline bool names(const Json& object, const std::string& member, const std::string& text) {
  const auto found = object.find(member);
  if (found == object.end() || found->is_object()) return false;
  // A single value iterates as itself.
  return std::any_of(found->begin(), found->end(), [&](const Json& item) { return item == text; });
}

}  // namespace tenantry::jose
