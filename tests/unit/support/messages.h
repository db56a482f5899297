// Walks, prints and encodes messages for tests that cover every API.
#pragma once

#include <algorithm>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "protocol/codec.h"
#include "protocol/frame.h"

namespace tenantry {

inline std::vector<Dialect> dialects_of(const ApiSchema& api, Versions within = {}) {
  std::vector<Dialect> dialects;
  for (int16_t version = api.versions.min; version <= api.versions.max; ++version) {
    if (within.has(version)) dialects.emplace_back(api, version);
  }
  return dialects;
}

inline std::string title_of(Dialect dialect) {
  return std::string(dialect.api->name) + " v" + std::to_string(dialect.version);
}

inline bool holds_text(const Field& field) {
  return field.type == Type::string || field.type == Type::bytes || field.type == Type::records ||
         field.type == Type::uuid;
}

/// The fields that lead from a message to one of its leaves.
using Path = std::vector<const Field*>;

inline std::vector<Path> leaves_of(const Field& structure, Versions versions) {
  std::vector<Path> paths;
  for (const Field& field : structure.children()) {
    const Versions present = versions.overlap(field.versions);
    if (present.empty()) continue;
    for (Path& path : field.type == Type::structure ? leaves_of(field, present) : std::vector<Path>(1)) {
      path.insert(path.begin(), &field);
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

inline std::string title_of(const Path& path) {
  std::string title;
  for (const Field* field : path) title.append(title.empty() ? "" : ".").append(field->name);
  return title;
}

/// Visits every leaf that is not null, and each element of an array of leaves.
inline void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit,
                          bool is_element = false) {
  const bool is_array = value.field().is_array && !is_element;
  if (is_array || value.field().type == Type::structure) {
    for (const Value& item : value.items()) for_each_leaf(item, visit, is_array);
  } else if (!value.is_null()) {
    visit(value);
  }
}

/// The texts in every instance of one field.
inline std::vector<std::string> texts_in(const Value& message, const Field& field) {
  std::vector<std::string> texts;
  for_each_leaf(message, [&](const Value& leaf) {
    if (&leaf.field() == &field) texts.emplace_back(leaf.text());
  });
  return texts;
}

/// GoogleTest prints a value with this.
inline std::ostream& operator<<(std::ostream& out, const Value& message) {
  for_each_leaf(message, [&](const Value& leaf) {
    out << leaf.field().name << '=';
    if (!holds_text(leaf.field())) {
      out << leaf.number();
    } else {
      for (const char c : leaf.text().substr(0, 60)) out << (c >= ' ' && c <= '~' ? c : '?');
    }
    out << ' ';
  });
  return out;
}

inline std::string encoded(const Value& message, Dialect dialect) {
  std::string bytes;
  Writer writer(bytes);
  encode(writer, message, dialect);
  return bytes;
}

/// A second encoder, for what the codec cannot write: it gives every struct a tagged field that no version
/// has, with `payload` in it.
class UnknownTagEncoder {
 public:
  UnknownTagEncoder(Dialect dialect, std::string_view payload) : dialect_(dialect), payload_(payload) {}

  std::string structure(const Value& value) const {
    std::string bytes;
    std::string tags;
    size_t tag_count = 0;
    const auto add_tag = [&](size_t tag, const std::string& content) {
      Writer(tags).varint(tag);
      Writer(tags).varint(content.size());
      tags += content;
      ++tag_count;
    };
    for (const Value& item : value.items()) {
      const Field& field = item.field();
      if (!field.versions.has(dialect_.version)) continue;
      if (!field.is_tagged()) {
        bytes += member(item);
      } else if (item != Value::default_of(field)) {
        add_tag(static_cast<size_t>(field.tag), member(item));
      }
    }
    if (!dialect_.flexible) return bytes;
    add_tag(99, payload_);
    Writer(bytes).varint(tag_count);
    return bytes + tags;
  }

 private:
  std::string member(const Value& value) const {
    const Field& field = value.field();
    const bool nullable = field.nullable.has(dialect_.version);
    std::string bytes;
    Writer writer(bytes);
    if (field.is_array) {
      writer.length(value.is_null() && nullable ? -1 : std::ssize(value.items()), dialect_.flexible);
      for (const Value& item : value.items()) bytes += element(item);
    } else if (field.type == Type::structure && nullable) {
      bytes = value.is_null() ? "\xff" : '\1' + structure(value);
    } else if (!value.is_null() || !nullable) {
      bytes = element(value);
    } else if (field.type == Type::string) {
      writer.length<int16_t>(-1, dialect_.flexible);
    } else {
      writer.length(-1, dialect_.flexible);
    }
    return bytes;
  }

  std::string element(const Value& value) const {
    const Type type = value.field().type;
    if (type == Type::structure) return structure(value);
    std::string bytes;
    Writer writer(bytes);
    if (holds_text(value.field())) {
      if (type == Type::string) writer.length<int16_t>(std::ssize(value.text()), dialect_.flexible);
      if (type == Type::bytes || type == Type::records) writer.count(value.text().size(), dialect_.flexible);
      return bytes.append(value.text());
    }
    writer.number(value.number());
    return bytes.substr(type <= Type::int8 ? 7 : type <= Type::uint16 ? 6 : type == Type::int32 ? 4 : 0);
  }

  Dialect dialect_;
  std::string payload_;
};

/// The bytes of the classic consumer protocol: a subscription in version 1, and an assignment.
inline std::string partitions_section(const std::vector<std::string>& topics) {
  std::string bytes;
  Writer writer(bytes);
  writer.count(topics.size(), false);
  for (const std::string& topic : topics) {
    writer.string(topic, false);
    for (const int32_t number : {2, 0, 5}) writer.number(number);
  }
  return bytes;
}

inline std::string subscription_to(const std::vector<std::string>& topics,
                                   const std::vector<std::string>& owned, std::string_view user_data = "") {
  std::string bytes("\0\1", 2);
  Writer writer(bytes);
  writer.count(topics.size(), false);
  for (const std::string& topic : topics) writer.string(topic, false);
  writer.count(user_data.size(), false);
  return bytes.append(user_data) + partitions_section(owned);
}

inline std::string assignment_of(const std::vector<std::string>& topics, std::string_view user_data = "") {
  std::string bytes = std::string("\0\1", 2) + partitions_section(topics);
  Writer(bytes).count(user_data.size(), false);
  return bytes.append(user_data);
}

}  // namespace tenantry
