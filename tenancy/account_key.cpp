#include "tenancy/account_key.h"

#include "tenancy/limit_layers.h"

namespace tenantry {

Quota quota_of(const Policy& policy, const AccountKey& key) {
  if (key.scope() == Scope::tenant) return LimitLayers(policy.spec(), key.tenant).effective_quota();
  if (key.scope() == Scope::space) {
    const Namespace* home = policy.find_namespace(key.home);
    return home != nullptr ? home->effective.quota : Quota{};
  }
  if (const Client* client = policy.find_client_or_user(key.login);
      client != nullptr && AccountKey::of_client(*client) == key)
    return LimitLayers(policy, *client).effective_quota();
  Client made_by_rule;
  made_by_rule.tenant = key.tenant;
  made_by_rule.home = key.home;
  made_by_rule.subject = key.login;
  return LimitLayers(policy, made_by_rule).effective_quota();
}

}  // namespace tenantry
