#include "protocol/codec.h"

#include <algorithm>

namespace tenantry {
namespace {

bool is_inline(const Field& field, Dialect dialect) {
  return !field.is_tagged() && field.versions.has(dialect.version);
}

const Field* find_tagged(const Field& structure, uint32_t tag, Dialect dialect) {
  for (const Field& child : structure.children()) {
    if (int64_t{child.tag} == int64_t{tag} && child.versions.has(dialect.version)) return &child;
  }
  return nullptr;
}

/// Zero for a type whose size varies.
size_t fixed_size(Type type) {
  switch (type) {
    case Type::boolean:
    case Type::int8: return 1;
    case Type::int16:
    case Type::uint16: return 2;
    case Type::int32: return 4;
    case Type::int64:
    case Type::float64: return 8;
    case Type::uuid: return uuid_size;
    default: return 0;
  }
}

class Decoder {
 public:
  Decoder(Dialect dialect, const DecodeOptions& options)
      : dialect_(dialect), options_(options), values_left_(options.max_values) {}

  /// Null if the filter dropped it.
  Value structure(Reader& reader, const Field& field, size_t first = 0) {
    const std::span<const Field> children = field.children();
    spend(reader, children.size());
    Value::List members;
    members.reserve(children.size());
    for (const Field& child : children) {
      const bool on_wire = members.size() >= first && is_inline(child, dialect_);
      members.push_back(on_wire ? member(reader, child) : Value::default_of(child));
      if (on_wire && &child == options_.filter && !options_.keep(members.back().text())) {
        skip_fields(reader, children.subspan(members.size()), dialect_);
        skip_tags(reader, field, dialect_);
        return {field, std::monostate{}};
      }
    }
    if (dialect_.flexible) tagged(reader, field, members);
    return {field, std::move(members)};
  }

  Value member(Reader& reader, const Field& field) {
    Value value = field.is_array ? array(reader, field) : single(reader, field);
    if (value.is_null() && !field.nullable.has(dialect_.version)) reader.fail("a required field is null");
    return value;
  }

 private:
  void spend(Reader& reader, size_t values) {
    if (values > values_left_) reader.fail(too_many_values.data());
    values_left_ -= std::min(values, values_left_);
  }

  void tagged(Reader& reader, const Field& field, Value::List& members) {
    for (uint32_t tags = reader.varint(); tags > 0 && reader.ok(); --tags) {
      const Field* child = find_tagged(field, reader.varint(), dialect_);
      Reader inner(reader.take(reader.varint()));
      if (child == nullptr || !reader.ok()) continue;
      members[child->id() - field.child_rows.first] = member(inner, *child);
      if (!inner.ok()) reader.fail(inner.fault());
    }
  }

  Value array(Reader& reader, const Field& field) {
    const int64_t count = reader.length(dialect_.flexible);
    if (count == null_length) return {field, std::monostate{}};
    spend(reader, static_cast<size_t>(count));
    constexpr int64_t trusted_count = 256;  // beyond it, memory follows the elements that really arrive
    Value::List elements;
    elements.reserve(static_cast<size_t>(std::min(count, trusted_count)));
    for (int64_t index = 0; index < count && reader.ok(); ++index) {
      Value value = element(reader, field);
      if (!value.is_null()) {
        elements.push_back(std::move(value));
      } else if (field.type != Type::structure) {
        reader.fail("an array holds a null");
      }
    }
    return {field, std::move(elements)};
  }

  Value single(Reader& reader, const Field& field) {
    const bool marked = field.type == Type::structure && field.nullable.has(dialect_.version);
    if (marked && reader.number<int8_t>() < 0) return {field, std::monostate{}};
    return element(reader, field);
  }

  Value element(Reader& reader, const Field& field) {
    switch (field.type) {
      case Type::boolean: return {field, int64_t{reader.number<int8_t>() != 0}};
      case Type::int8: return {field, int64_t{reader.number<int8_t>()}};
      case Type::int16: return {field, int64_t{reader.number<int16_t>()}};
      case Type::uint16: return {field, int64_t{reader.number<uint16_t>()}};
      case Type::int32: return {field, int64_t{reader.number<int32_t>()}};
      case Type::int64:
      case Type::float64: return {field, reader.number<int64_t>()};
      case Type::uuid: return {field, std::string(reader.take(uuid_size))};
      case Type::structure: return structure(reader, field);
      case Type::string:
        if (const auto text = reader.nullable_string(dialect_.flexible)) return {field, std::string(*text)};
        break;
      case Type::bytes:
      case Type::records:
        if (const int64_t size = reader.length(dialect_.flexible); size != null_length) {
          return {field, std::string(reader.take(static_cast<size_t>(size)))};
        }
    }
    return {field, std::monostate{}};
  }

  Dialect dialect_;
  const DecodeOptions& options_;
  size_t values_left_;
};

bool is_default(const Value& value) {
  const Field& field = value.field();
  if (value.is_null() || field.null_by_default) return value.is_null() && field.null_by_default;
  if (field.is_array) return value.items().empty();
  if (field.type == Type::structure) return std::ranges::all_of(value.items(), is_default);
  if (field.type == Type::uuid) return is_zero_id(value.text());
  return fixed_size(field.type) == 0 ? value.text().empty() : value.number() == field.default_number;
}

void encode_element(Writer& writer, const Value& value, Dialect dialect) {
  switch (value.field().type) {
    case Type::boolean:
    case Type::int8: return writer.number(static_cast<int8_t>(value.number()));
    case Type::int16:
    case Type::uint16: return writer.number(static_cast<int16_t>(value.number()));
    case Type::int32: return writer.number(static_cast<int32_t>(value.number()));
    case Type::int64:
    case Type::float64: return writer.number(value.number());
    case Type::uuid: return writer.raw(value.text());
    case Type::string: return writer.string(value.text(), dialect.flexible);
    case Type::structure: return encode_from(writer, value, 0, dialect);
    case Type::bytes:
    case Type::records: writer.count(value.text().size(), dialect.flexible); return writer.raw(value.text());
  }
}

/// A null in a version that has none goes out as empty.
void encode_member(Writer& writer, const Value& value, Dialect dialect) {
  const Field& field = value.field();
  const bool nullable = field.nullable.has(dialect.version);
  const bool null = nullable && value.is_null();
  if (field.is_array) {
    writer.length(null ? null_length : std::ssize(value.items()), dialect.flexible);
    for (const Value& element : value.items()) encode_element(writer, element, dialect);
  } else if (field.type == Type::structure && nullable) {
    writer.number<int8_t>(null ? -1 : 1);
    if (!null) encode_element(writer, value, dialect);
  } else if (null && field.type == Type::string) {
    writer.string(std::nullopt, dialect.flexible);
  } else if (null) {
    writer.length(null_length, dialect.flexible);
  } else {
    encode_element(writer, value, dialect);
  }
}

void encode_tagged(Writer& writer, const Value& structure, Dialect dialect, size_t more_tags) {
  std::vector<const Value*> present;
  for (const Value& member : structure.items()) {
    const Field& field = member.field();
    if (field.is_tagged() && field.versions.has(dialect.version) && !is_default(member))
      present.push_back(&member);
  }
  std::ranges::sort(present, {}, [](const Value* member) { return member->field().tag; });
  writer.varint(present.size() + more_tags);
  for (const Value* member : present) {
    std::string bytes;
    Writer inner(bytes);
    encode_member(inner, *member, dialect);
    writer.varint(static_cast<size_t>(member->field().tag));
    writer.varint(bytes.size());
    writer.raw(bytes);
  }
}

bool skip_member(Reader& reader, const Field& field, Dialect dialect) {
  int64_t count = 1;
  if (field.is_array) {
    count = std::max<int64_t>(reader.length(dialect.flexible), 0);
  } else if (field.type == Type::structure && field.nullable.has(dialect.version)) {
    count = reader.number<int8_t>() < 0 ? 0 : 1;
  }
  if (const size_t size = fixed_size(field.type); size != 0) {
    reader.take(size * static_cast<size_t>(count));
    return true;
  }
  bool all_known = true;
  for (; count > 0 && reader.ok(); --count) {
    if (field.type == Type::structure) {
      all_known &= skip_fields(reader, field.children(), dialect);
      all_known &= skip_tags(reader, field, dialect);
    } else if (field.type == Type::string) {
      reader.nullable_string(dialect.flexible);
    } else {
      reader.take(static_cast<size_t>(std::max<int64_t>(reader.length(dialect.flexible), 0)));
    }
  }
  return all_known;
}

}  // namespace

Value decode(Reader& reader, const Field& message, Dialect dialect, const DecodeOptions& options) {
  return Decoder(dialect, options).structure(reader, message);
}

void encode(Writer& writer, const Value& message, Dialect dialect) {
  encode_from(writer, message, 0, dialect);
}

Value decode_from(Reader& reader, const Field& structure, size_t first, Dialect dialect) {
  return Decoder(dialect, {}).structure(reader, structure, first);
}

void encode_from(Writer& writer, const Value& structure, size_t first, Dialect dialect, size_t more_tags) {
  for (const Value& member : std::span(structure.items()).subspan(first)) {
    if (is_inline(member.field(), dialect)) encode_member(writer, member, dialect);
  }
  if (dialect.flexible) encode_tagged(writer, structure, dialect, more_tags);
}

bool skip_fields(Reader& reader, std::span<const Field> fields, Dialect dialect) {
  bool all_known = true;
  for (const Field& field : fields) {
    if (is_inline(field, dialect)) all_known &= skip_member(reader, field, dialect);
  }
  return all_known;
}

bool skip_tags(Reader& reader, const Field& structure, Dialect dialect) {
  bool all_known = true;
  for (uint32_t tags = dialect.flexible ? reader.varint() : 0; tags > 0 && reader.ok(); --tags) {
    const Field* child = find_tagged(structure, reader.varint(), dialect);
    Reader inner(reader.take(reader.varint()));
    all_known &= child != nullptr && skip_member(inner, *child, dialect);
  }
  return all_known;
}

void copy_fields(Reader& reader, Writer& writer, std::span<const Field> fields, Dialect dialect) {
  Reader again = reader;
  const size_t start = reader.position();
  const bool all_known = skip_fields(reader, fields, dialect);
  if (!reader.ok()) return;
  if (all_known) return writer.raw(reader.since(start));
  const DecodeOptions options;
  Decoder decoder(dialect, options);
  for (const Field& field : fields) {
    if (!is_inline(field, dialect)) continue;
    const Value member = decoder.member(again, field);
    if (!again.ok()) return reader.fail(again.fault());
    encode_member(writer, member, dialect);
  }
}

}  // namespace tenantry
