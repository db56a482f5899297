// Holds writes against the `stored_bytes` of their topic's namespace and its tenant.
#pragma once

#include <cstdint>
#include <optional>

#include "base/text.h"
#include "tenancy/principal.h"

namespace tenantry {

/// As last measured. What no broker has told of is not in it, so it never overstates.
struct StoredBytes {
  TextMap<int64_t> by_namespace;
  TextMap<int64_t> by_tenant;
};

inline bool limits_storage(const Namespace& space) {
  return space.effective.quota.stored_bytes || space.effective.tenant_quota.stored_bytes;
}

std::optional<Refusal> check_storage(const StoredBytes& stored, const Namespace& space);

}  // namespace tenantry
