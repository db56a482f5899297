#include "tenancy/name_syntax.h"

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

std::string fold_dots(std::string_view name) {
  std::string folded(name);
  std::ranges::replace(folded, '.', '_');
  return folded;
}

}  // namespace tenantry
