// Small text helpers that names, logs and policy files share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tenantry {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

/// A hash map that is looked up by string_view, with no copy.
template <typename T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// A peer's text made safe for one log line: in quotes, escaped to printable ASCII, and cut short.
std::string printable(std::string_view text);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

/// Kafka's alphabet for topics: letters, digits, `.`, `_` and `-`.
constexpr bool is_topic_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
         c == '-';
}
inline constexpr size_t max_topic_length = 249;
bool is_valid_topic(std::string_view name);

/// Part of a login or of a namespace's id: 1 to 64 of Kafka's alphabet, less the dot.
bool is_valid_part(std::string_view part);

/// The name as Kafka reads it when it checks a new topic for clashes: `.` and `_` alike.
std::string fold_dots(std::string_view name);

}  // namespace tenantry
