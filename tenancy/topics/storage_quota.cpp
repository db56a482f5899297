#include "tenancy/topics/storage_quota.h"

#include <fmt/core.h>

namespace tenantry {

/// The message gives no use, which would tell a guest of topics that it cannot see.
std::optional<Refusal> check_storage(const StoredBytes& stored, const Namespace& space) {
  const auto check = [&](const TextMap<int64_t>& uses, const std::string& name, std::optional<int64_t> quota,
                         std::string_view whose) -> std::optional<Refusal> {
    if (!quota) return std::nullopt;
    const auto found = uses.find(name);
    const int64_t used = found == uses.end() ? 0 : found->second;
    if (used < *quota) return std::nullopt;
    return Refusal{
        ErrorCode::policy_violation,
        fmt::format(
            "The {} has used up its quota of {} stored bytes (stored_bytes); delete topics or records.",
            whose, *quota),
        fmt::format("{} stores {} bytes, and its quota is {} (stored_bytes)", name, used, *quota),
        space.tenant};
  };
  if (auto refusal = check(stored.by_namespace, space.id(), space.effective.quota.stored_bytes, "namespace"))
    return refusal;
  return check(stored.by_tenant, space.tenant, space.effective.tenant_quota.stored_bytes,
               "namespace's tenant");
}

}  // namespace tenantry
