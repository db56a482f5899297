// Which texts may name a topic, a client or a namespace.
#pragma once

#include <string>
#include <string_view>

namespace tenantry {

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
