// The shape of every Kafka message, as data. The tables themselves are generated.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "protocol/api.h"

namespace tenantry {

enum class Type : uint8_t {
  boolean,
  int8,
  int16,
  uint16,
  int32,
  int64,
  float64,
  uuid,
  string,
  bytes,
  records,
  structure
};

struct Versions {
  int16_t min = 0;
  int16_t max = std::numeric_limits<int16_t>::max();

  constexpr bool has(int16_t version) const { return version >= min && version <= max; }
  constexpr bool empty() const { return max < min; }
  constexpr Versions overlap(Versions other) const {
    return {min > other.min ? min : other.min, max < other.max ? max : other.max};
  }
  constexpr bool operator==(const Versions&) const = default;
};

struct Field {
  struct Rows {
    uint16_t first = 0;
    uint16_t count = 0;
  };

  std::string_view name;
  Type type;
  Versions versions;
  bool is_array;
  Versions nullable;
  Rows child_rows;
  int16_t tag;  // -1 unless this is a tagged field
  bool null_by_default;
  int64_t default_number;

  /// The row in `all_fields`, by which other tables are indexed.
  size_t id() const;
  std::span<const Field> children() const;
  const Field* find(std::string_view child_name) const;
  bool is_tagged() const { return tag >= 0; }
};

struct ApiSchema {
  Api key;
  std::string_view name;
  Versions versions;
  Versions flexible;
  const Field& request;
  const Field& response;
};

extern const std::span<const Field> all_fields;
extern const std::span<const ApiSchema> all_apis;

inline size_t Field::id() const {
  return static_cast<size_t>(this - all_fields.data());
}

inline std::span<const Field> Field::children() const {
  return all_fields.subspan(child_rows.first, child_rows.count);
}

inline const Field* Field::find(std::string_view child_name) const {
  for (const Field& child : children()) {
    if (child.name == child_name) return &child;
  }
  return nullptr;
}

/// Null for a key that the tables lack.
const ApiSchema* find_api(int16_t key);
const ApiSchema& schema_of(Api api);

/// One version of one API: all that is needed to read or write its messages.
struct Dialect {
  Dialect(const ApiSchema& schema, int16_t api_version)
      : api(&schema), version(api_version), flexible(schema.flexible.has(api_version)) {}
  Dialect(Api key, int16_t api_version) : Dialect(schema_of(key), api_version) {}

  Api key() const { return api->key; }

  const ApiSchema* api;
  int16_t version;
  bool flexible;
};

}  // namespace tenantry
