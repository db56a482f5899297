#include "base/json.h"

namespace tenantry {
namespace {

/// Copying and printing JSON recurse, and an ordered object is searched key by key.
bool is_modest(std::string_view text) {
  constexpr int deepest = 16;
  constexpr int most_members = 10'000;
  int depth = 0;
  int members = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (((c == '[' || c == '{') && ++depth > deepest) || (c == ':' && ++members > most_members)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Json> parse_object(std::string_view text) {
  if (!is_modest(text)) return std::nullopt;
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  return json;
}

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tenantry
