#include "tenancy/name_syntax.h"

#include <utf8.h>

#include <algorithm>

namespace tenantry {

bool is_valid_topic(std::string_view name) {
  return !name.empty() && name.size() <= max_topic_length && name != "." && name != ".." &&
         std::ranges::all_of(name, is_topic_letter);
}

bool is_valid_part(std::string_view part) {
  constexpr size_t longest = 64;
  return !part.empty() && part.size() <= longest &&
         std::ranges::all_of(part, [](char c) { return c != '.' && is_topic_letter(c); });
}

std::string_view topic_ending_of(std::string_view subject) {
  for (const std::string_view ending : {"-key", "-value"}) {
    if (subject.ends_with(ending)) return ending;
  }
  return {};
}

std::string_view find_subject_fault(std::string_view subject) {
  if (subject.empty()) return "it is empty";
  if (subject.size() > max_subject_length) return "it is longer than 255 bytes";
  if (!utf8::is_valid(subject.begin(), subject.end())) return "it is not UTF-8";
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == '\x7f' || c == '%' || c == '\\'; };
  if (std::ranges::any_of(subject, is_odd))
    return "it has a control character, a percent sign or a backslash";
  if (subject.starts_with(' ') || subject.ends_with(' ')) return "it starts or ends with a space";
  if (subject.starts_with(':')) return "its context is not a namespace, as in :.tenant.namespace:subject";
  const std::string path = '/' + std::string(subject) + '/';
  if (path.find("/./") != std::string::npos || path.find("/../") != std::string::npos)
    return "it has . or .. between slashes";
  return {};
}

std::string fold_dots(std::string_view name) {
  std::string folded(name);
  std::ranges::replace(folded, '.', '_');
  return folded;
}

}  // namespace tenantry
