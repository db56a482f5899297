// Makes a JSON object of values that may be large.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "base/json.h"

namespace tenantry {

/// An object in braces copies all its members, to any depth, each time that it grows.
template <typename... Values>
Json object_of(const std::array<std::string_view, sizeof...(Values)>& keys, Values&&... values) {
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(keys.size());
  (members.emplace_back(keys.at(members.size()), std::forward<Values>(values)), ...);
  return object;
}

}  // namespace tenantry
