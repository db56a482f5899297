#include "control/usage/quota_use.h"

#include <algorithm>
#include <map>
#include <optional>

#include "config/sections/tenants.h"
#include "tenancy/limit_layers.h"

namespace tenantry {
namespace {

using Limited = std::map<AccountKey, Quota>;
using Member = std::optional<int64_t> Quota::*;

void add_if_limited(Limited& limited, const Policy& policy, const AccountKey& account) {
  if (const Quota quota = quota_of(policy, account); quota != Quota{}) limited.emplace(account, quota);
}

Limited find_limited(const Policy& policy, const std::map<AccountKey, AccountUse>& active,
                     IdleClientQuotas idle) {
  Limited limited;
  for (const Namespace& space : policy.spec().namespaces) {
    const EffectiveLimits& limits = space.effective;
    if (limits.quota != Quota{}) limited.emplace(AccountKey::of_home(space.id()), limits.quota);
    if (limits.tenant_quota != Quota{})
      limited.emplace(AccountKey::of_tenant(space.tenant), limits.tenant_quota);
  }
  for (const auto& [name, tenant] : policy.spec().tenants)
    add_if_limited(limited, policy, AccountKey::of_tenant(name));
  for (const auto& [account, use] : active) {
    if (account.scope() == Scope::client) add_if_limited(limited, policy, account);
  }
  if (idle == IdleClientQuotas::left_out) return limited;
  for (const Client& client : policy.clients_and_users()) {
    if (const Quota quota = LimitLayers(policy, client).effective_quota(); quota != Quota{})
      limited.emplace(AccountKey::of_client(client), quota);
  }
  return limited;
}

/// The use of the quotas that count objects, in the shape of a quota. What is unknown is absent.
std::map<AccountKey, Quota> count_objects(const EffectiveConfig& effective, const Limited& limited) {
  const auto is_needed = [&](Member one, Member other) {
    return std::ranges::any_of(limited,
                               [&](const auto& entry) { return entry.second.*one || entry.second.*other; });
  };
  std::map<AccountKey, Quota> counts;
  if (effective.files->state && is_needed(&Quota::topics, &Quota::partitions)) {
    for (const auto& [account, quota] : limited) counts[account] = {.topics = 0, .partitions = 0};
    for (const auto& [name, record] : effective.state->topics) {
      for (const AccountKey& account :
           {AccountKey::of_home(record.space), AccountKey::of_tenant(tenant_in(record.space))}) {
        const auto found = counts.find(account);
        if (!record.active || found == counts.end()) continue;
        *found->second.topics += 1;
        *found->second.partitions += record.partitions;
      }
    }
  }
  if (is_needed(&Quota::namespaces, &Quota::clients)) {
    for (const auto& [tenant, size] :
         count_by_tenant(effective.policy().spec(), effective.policy().clients_and_users())) {
      Quota& count = counts[AccountKey::of_tenant(tenant)];
      count.namespaces = size.namespaces;
      count.clients = size.clients;
    }
  }
  return counts;
}

void add_holdings(const Census& census, const Limited& limited, std::map<AccountKey, Quota>& counts) {
  for (const auto& [account, holding] : census.holdings) {
    if (!limited.contains(account)) continue;
    counts[account].groups = holding.groups;
    if (holding.knows_storage) counts[account].stored_bytes = holding.stored_bytes;
  }
}

std::optional<double> use_of(Member quota, const AccountUse& traffic, const Quota& objects) {
  for (const QuotaType type : quota_types) {
    if (quota == member_for(type)) return traffic.rates[type];
  }
  const std::optional<int64_t> count = quota == &Quota::connections ? traffic.connections : objects.*quota;
  return count ? std::optional(static_cast<double>(*count)) : std::nullopt;
}

bool is_holding(Member quota, const AccountUse& traffic) {
  return std::ranges::any_of(
      quota_types, [&](QuotaType type) { return quota == member_for(type) && traffic.is_held[type]; });
}

}  // namespace

std::vector<QuotaUse> list_quota_use(const EffectiveConfig& effective, const DemandTracker& tracker,
                                     const Census* census, IdleClientQuotas idle) {
  std::map<AccountKey, AccountUse> active = tracker.accounts(Clock::now());
  const Limited limited = find_limited(effective.policy(), active, idle);
  std::map<AccountKey, Quota> objects = count_objects(effective, limited);
  if (census != nullptr) add_holdings(*census, limited, objects);
  std::vector<QuotaUse> uses;
  for (const auto& [account, quota] : limited) {
    for (const QuotaKey& key : quota_keys) {
      if (const std::optional<int64_t>& limit = quota.*key.member)
        uses.push_back({account, &key, *limit, use_of(key.member, active[account], objects[account]),
                        is_holding(key.member, active[account])});
    }
  }
  return uses;
}

std::vector<QuotaUse> list_holding_quotas(const Policy& policy, const DemandTracker& tracker,
                                          const Namespace& home) {
  std::vector<QuotaUse> uses;
  for (const auto& [account, use] : tracker.accounts(Clock::now())) {
    if (account.home != home.id() && account != AccountKey::of_tenant(home.tenant)) continue;
    const Quota quota = quota_of(policy, account);
    for (const QuotaKey& key : quota_keys) {
      if (const std::optional<int64_t>& limit = quota.*key.member; limit && is_holding(key.member, use))
        uses.push_back({account, &key, *limit, use_of(key.member, use, {}), true});
    }
  }
  return uses;
}

}  // namespace tenantry
