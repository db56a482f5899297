// What a schema refers to, at any depth.
#pragma once

#include <map>

#include "schemas/registry.h"

namespace tenantry::schemas {

inline constexpr size_t most_direct_references = 100;
inline constexpr size_t most_references = 500;
inline constexpr size_t deepest_reference = 32;

struct ReferredSchema {
  std::string name;  // as its referrer imports it
  SubjectVersion place;
  std::string text;
};

/// Each comes after those that it refers to, and once for each name. Versions that do not exist are left
/// out. Throws an `Error` beyond the limits above, or for more than 16 MiB in all.
std::vector<ReferredSchema> collect_references(RegistryCalls& calls, const Json& schema);

/// A `$ref` of a JSON Schema that the registry might fetch, with its own access to every tenant's schemas.
std::optional<std::string> find_remote_reference(const Json& request);

}  // namespace tenantry::schemas
