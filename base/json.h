// JSON as the admin API and the state topic use it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

using Json = nlohmann::ordered_json;

/// Nothing unless the text is one JSON object, nested no deeper than any of ours.
std::optional<Json> parse_object(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD.
std::string text_of(const Json& json);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace tenantry
