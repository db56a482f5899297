// What a tenant's operator may not do to a policy. Each check throws an ApiError. No I/O.
#pragma once

#include <string>
#include <string_view>

#include "config/model/config.h"
#include "config/sections/key_table.h"
#include "tenancy/changes/name_moves.h"

namespace tenantry {

[[noreturn]] void forbid(const std::string& tenant, std::string_view what);

template <typename Object>
void check_keys(const std::string& tenant, const KeyTable<Object>& keys, const Object& before,
                const Object& after) {
  const std::string_view key = keys.first_change(before, after, tenant_may_set);
  if (!key.empty()) forbid(tenant, "set " + std::string(key));
}

template <typename Object>
void check_deletion(const std::string& tenant, const std::string& what, const KeyTable<Object>& keys,
                    const Object& object, const Object& blank) {
  const std::string_view key = keys.first_change(object, blank, tenant_may_set | tenant_may_delete);
  if (!key.empty()) forbid(tenant, "delete " + what + " on which the platform has set " + std::string(key));
}

/// These two read the object by itself, before it meets the rest of the policy. A key that the operator may
/// not set is then refused alike, whether or not its value clashes with what another tenant has.
void check_namespace_request(const std::string& tenant, const Config& files, const Policy& before,
                             const std::string& id, std::string_view json);
void check_client_request(const std::string& tenant, const Config& files, const Policy& before,
                          const std::string& login, std::string_view json);

/// It looks at the outcome rather than the request, so no route can get round it.
void check_tenant_bounds(const std::string& tenant, const Policy& before, const Policy& after);

/// Existing names that nobody owns may be taken only by a default prefix, which the operator did not choose.
void check_tenant_gains(const Policy& before, const Policy& after, const ExistingNames& existing);

}  // namespace tenantry
