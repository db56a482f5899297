#include "proxy/limits/quota_manager.h"

#include <fmt/core.h>

namespace tenantry {

QuotaManager::Ticket QuotaManager::add(TextMap<int64_t>& counts, const std::string& key, int64_t limit) {
  std::unique_lock lock(mutex_);
  auto& entry = *counts.try_emplace(key).first;
  if (entry.second >= limit) return nullptr;
  ++entry.second;
  lock.unlock();  // the deleter runs at once if the ticket cannot be allocated
  return {&entry, [this, &counts](auto* counted) {
            const std::lock_guard relock(mutex_);
            if (--counted->second == 0) counts.erase(counts.find(counted->first));
          }};
}

QuotaManager::TicketOrReason QuotaManager::enter(const Limits& limits) {
  if (Ticket ticket = add(connections_, {}, limits.connections)) return ticket;
  return fmt::format("the proxy is at its limit of {} (connections)", limits.connections);
}

QuotaManager::TicketOrReason QuotaManager::enter_from(const std::string& address, const Limits& limits) {
  if (Ticket ticket = add(connections_by_address_, address, limits.connections_per_address)) return ticket;
  return fmt::format("its address is at the limit of {} (connections_per_address)",
                     limits.connections_per_address);
}

QuotaManager::TicketOrReason QuotaManager::enter_as(const Principal& principal,
                                                    const QuotaAccounts& accounts) {
  const auto leave = [held = accounts.by_scope](size_t scopes) {
    for (size_t scope = 0; scope < scopes; ++scope) --held[scope]->connections;
  };
  bool is_limited = false;
  for (size_t scope = 0; scope < scope_count; ++scope) {
    QuotaAccount& account = *accounts.by_scope[scope];
    const std::optional<int64_t> quota = quotas_of(principal)[scope]->connections;
    is_limited = is_limited || quota.has_value();
    for (int64_t count = account.connections;;) {
      if (quota && count + account.connections_elsewhere >= *quota) {
        leave(scope);
        const AccountKey& key = account.key;
        return fmt::format("{} {} is at its quota of {} connections", name_of(key.scope()),
                           key.scope() == Scope::tenant ? key.tenant : key.target(), *quota);
      }
      if (account.connections.compare_exchange_weak(count, count + 1)) break;
    }
  }
  if (is_limited) connections_changed_ = true;
  return Ticket(this, [this, leave, is_limited](const void* /*manager*/) {
    leave(scope_count);
    if (is_limited) connections_changed_ = true;
  });
}

std::shared_ptr<QuotaAccount> QuotaManager::quota_account_of(const AccountKey& key, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (const auto found = quota_accounts_.find(key); found != quota_accounts_.end()) return found->second;
  if (quota_accounts_.size() >= sweep_quotas_at_) {
    std::erase_if(quota_accounts_, [&](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->is_at_rest(now);
    });
    sweep_quotas_at_ = 2 * quota_accounts_.size() + least_sweep;
  }
  return quota_accounts_.emplace(key, std::make_shared<QuotaAccount>(key)).first->second;
}

QuotaAccounts QuotaManager::quota_accounts_of(const Principal& principal, Clock::time_point now) {
  return {{quota_account_of(AccountKey::of_client(principal.client()), now),
           quota_account_of(AccountKey::of_home(principal.client().home), now),
           quota_account_of(AccountKey::of_tenant(principal.home().tenant), now)}};
}

std::vector<std::shared_ptr<QuotaAccount>> QuotaManager::quota_accounts() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<QuotaAccount>> all;
  all.reserve(quota_accounts_.size());
  for (const auto& entry : quota_accounts_) all.push_back(entry.second);
  return all;
}

std::shared_ptr<HomeAccount> QuotaManager::account_of(const std::string& home) {
  const std::lock_guard lock(mutex_);
  if (const auto found = accounts_.find(home); found != accounts_.end()) return found->second;
  if (accounts_.size() >= sweep_at_) {
    std::erase_if(accounts_, [](const auto& entry) { return entry.second.use_count() == 1; });
    sweep_at_ = 2 * accounts_.size() + least_sweep;
  }
  return accounts_.emplace(home, std::make_shared<HomeAccount>(memory_)).first->second;
}

}  // namespace tenantry
