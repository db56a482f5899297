// A decoded message, or any part of one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/errors.h"
#include "protocol/schema.h"

namespace tenantry {

/// A struct holds every field of every version, absent ones at their defaults. So a rule needs no version
/// checks, and a message can be encoded in another version than it was decoded in.
class Value {
 public:
  using List = std::vector<Value>;
  /// Null; a number (a float's bits); a string, bytes or a uuid; an array's elements or a struct's fields.
  using Content = std::variant<std::monostate, int64_t, std::string, List>;

  Value(const Field& field, Content content) : field_(&field), content_(std::move(content)) {}
  /// The field's default.
  static Value default_of(const Field& field);
  /// A fresh element of an array field, a struct that is not null, or a whole message.
  static Value element_of(const Field& field);

  const Field& field() const { return *field_; }

  bool is_null() const { return content_.index() == 0; }
  int64_t number() const { return std::get<int64_t>(content_); }
  ErrorCode error() const { return static_cast<ErrorCode>(number()); }
  /// Empty when null.
  std::string_view text() const { return is_null() ? std::string_view{} : std::get<std::string>(content_); }
  /// Empty when null.
  const List& items() const;
  /// Makes a null array empty. To read a nullable array, use `items`.
  List& edit_items();

  void set_null() { content_ = std::monostate{}; }
  void set(int64_t number) { content_ = number; }
  void set(ErrorCode code) { content_ = static_cast<int64_t>(code); }
  void set(std::string_view text) { content_ = std::string(text); }
  void set_content_of(const Value& other) { content_ = other.content_; }
  /// Adds a fresh element to an array.
  Value& append() { return edit_items().emplace_back(element_of(*field_)); }

  /// A struct's field, or null if this struct has none of that name.
  Value* find(std::string_view name);
  const Value* find(std::string_view name) const;
  /// A struct's field. Throws std::logic_error for a name that the schema lacks.
  Value& operator[](std::string_view name);
  const Value& operator[](std::string_view name) const;

  /// Roughly the memory that it takes.
  size_t footprint() const;

  bool operator==(const Value&) const = default;

 private:
  const Field* field_;
  Content content_;
};

/// Whether a uuid is all zeros, which stands for none.
inline bool is_zero_id(std::string_view id) {
  return id.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace tenantry
