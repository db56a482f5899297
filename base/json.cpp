#include "base/json.h"

#include "base/json_limits.h"

namespace tenantry {

std::optional<Json> parse_object(std::string_view text) {
  // Copying and printing JSON recurse, and an ordered object is searched key by key.
  if (find_json_excess(text, {.depth = 16, .keys = 10'000}) != JsonExcess::none) return std::nullopt;
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  return json;
}

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tenantry
