// What parsing a JSON text would cost, found without parsing it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace tenantry {

struct JsonOutline {
  int depth = 0;
  size_t values = 1;  // keys too, and an empty array or object twice
};

inline JsonOutline outline_of_json(std::string_view text) {
  JsonOutline outline;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if (c == '[' || c == '{') outline.depth = std::max(outline.depth, ++depth);
    if (c == '[' || c == '{' || c == ',' || c == ':') ++outline.values;
  }
  return outline;
}

}  // namespace tenantry
