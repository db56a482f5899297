#include "tenancy/account_key.h"

#include "tenancy/limit_layers.h"
#include "tenancy/policy_index.h"

namespace tenantry {

const Client* find_declared_client(const Policy& policy, const AccountKey& key) {
  const Client* client = policy.find_client(key.login);
  return client != nullptr && AccountKey::of_client(*client) == key ? client : nullptr;
}

Quota quota_of(const Policy& policy, const AccountKey& key) {
  if (key.scope() == Scope::tenant) return LimitLayers(policy.spec(), key.tenant).effective_quota();
  if (key.scope() == Scope::space) {
    const Namespace* home = policy.find_namespace(key.home);
    return home != nullptr ? home->effective.quota : Quota{};
  }
  if (const Client* client = find_declared_client(policy, key)) return policy.index_for(*client).quota;
  return LimitLayers::of_subject(policy.spec(), key.tenant, key.login).effective_quota();
}

}  // namespace tenantry
