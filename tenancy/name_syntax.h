// Which texts may name a topic, a subject, a client or a namespace.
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

/// `-key` or `-value` if the subject is a topic's, and otherwise empty.
std::string_view topic_ending_of(std::string_view subject);
inline constexpr size_t max_subject_length = 255;
/// Why a subject is refused: it is too long, or a registry or a server before it might read it as another.
/// Empty if it will do.
std::string_view find_subject_fault(std::string_view subject);

/// The name as Kafka reads it when it checks a new topic for clashes: `.` and `_` alike.
std::string fold_dots(std::string_view name);

}  // namespace tenantry
