#include "protocol/value.h"

#include <stdexcept>
#include <utility>

#include "protocol/wire.h"

namespace tenantry {

Value Value::default_of(const Field& field) {
  if (field.null_by_default) return {field, std::monostate{}};
  return field.is_array ? Value(field, List{}) : element_of(field);
}

Value Value::element_of(const Field& field) {
  switch (field.type) {
    case Type::structure: {
      List members;
      members.reserve(field.children().size());
      for (const Field& child : field.children()) members.push_back(default_of(child));
      return {field, std::move(members)};
    }
    case Type::uuid: return {field, std::string(uuid_size, '\0')};
    case Type::string:
    case Type::bytes:
    case Type::records: return {field, std::string()};
    default: return {field, field.default_number};
  }
}

const Value::List& Value::items() const {
  static const List none;
  return is_null() ? none : std::get<List>(content_);
}

Value::List& Value::edit_items() {
  if (is_null()) content_ = List{};
  return std::get<List>(content_);
}

size_t Value::footprint() const {
  size_t bytes = sizeof(Value);
  if (const auto* text = std::get_if<std::string>(&content_)) bytes += text->size();
  if (const auto* list = std::get_if<List>(&content_)) {
    for (const Value& item : *list) bytes += item.footprint();
  }
  return bytes;
}

const Value* Value::find(std::string_view name) const {
  const Field* child = field_->find(name);
  return child == nullptr ? nullptr : &items().at(child->id() - field_->child_rows.first);
}

Value* Value::find(std::string_view name) {
  return const_cast<Value*>(std::as_const(*this).find(name));
}

const Value& Value::operator[](std::string_view name) const {
  const Value* member = find(name);
  if (member == nullptr)
    throw std::logic_error(std::string(field_->name) + " has no field " + std::string(name));
  return *member;
}

Value& Value::operator[](std::string_view name) {
  return const_cast<Value&>(std::as_const(*this)[name]);
}

}  // namespace tenantry
