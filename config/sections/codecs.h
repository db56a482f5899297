// The usual kinds of value in a table of keys, each kept in one member of the object.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "config/sections/key_table.h"

namespace tenantry::codec {

/// `read` gives the member's value from a Setting, and `write` gives JSON from that value.
template <typename Object, typename T, typename Read, typename Write>
ValueCodec<Object> field(T Object::*member, Read read, Write write) {
  return {[=](const Setting& value, Object& object, Namespaces& /*spaces*/) { object.*member = read(value); },
          [=](const Object& object) -> Json { return write(object.*member); }};
}

/// For a reader that needs the object's other keys, or the rest of the policy.
template <typename Object, typename T, typename Write>
ValueCodec<Object> checked(T Object::*member, void (*read)(const Setting&, Object&, Namespaces&),
                           Write write) {
  return {read, [=](const Object& object) -> Json { return write(object.*member); }};
}

inline constexpr auto as_is = [](const auto& value) { return Json(value); };
inline constexpr auto unless_empty = [](const auto& value) { return value.empty() ? Json() : Json(value); };
inline constexpr auto if_present = [](const auto& value) { return value ? Json(*value) : Json(); };

/// For a list of patterns.
inline constexpr auto as_written = [](const auto& patterns) {
  Json texts = Json::array();
  for (const auto& pattern : patterns) texts.push_back(pattern.written());
  return texts;
};

/// For a map. `write` gives JSON from each of its values.
template <typename Write>
auto each_value(Write write) {
  return [=](const auto& map) {
    Json object = Json::object();
    // The names are distinct, and looking each up among the others would take quadratic time.
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(map.size());
    for (const auto& [name, value] : map) members.emplace_back(name, write(value));
    return object;
  };
}

/// The keys that have a value.
template <typename Object>
Json keys_given(const KeyTable<Object>& keys, const Object& object) {
  Json given = Json::object();
  for (const PolicyKey<Object>& row : keys.rows()) {
    if (Json value = row.codec.write(object); !value.is_null())
      given[std::string(row.name)] = std::move(value);
  }
  return given;
}

template <typename Object>
ValueCodec<Object> boolean(bool Object::*member) {
  return {[=](const Setting& value, Object& object, Namespaces& /*spaces*/) {
            object.*member = value.boolean().value_or(object.*member);
          },
          [=](const Object& object) { return Json(object.*member); }};
}

template <typename Object>
ValueCodec<Object> integer(std::optional<int64_t> Object::*member, int64_t min) {
  return field(
      member, [=](const Setting& value) { return value.integer(min); }, if_present);
}

/// One of two words, for false and for true.
template <typename Object>
ValueCodec<Object> either(bool Object::*member, std::string_view off, std::string_view on) {
  const std::array words{off, on};
  return field(
      member, [=](const Setting& value) { return value.choice(words) == on; },
      [=](bool is_on) { return std::string(is_on ? on : off); });
}

}  // namespace tenantry::codec
