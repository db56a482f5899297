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

QuotaManager::TicketOrReason QuotaManager::enter_home(const std::shared_ptr<HomeAccount>& account,
                                                      const Namespace& home) {
  const std::optional<int64_t> quota = home.effective.quota.connections;
  for (int64_t count = account->connections; !quota || count < *quota;) {
    if (account->connections.compare_exchange_weak(count, count + 1))
      return Ticket(account.get(), [account](const void* /*same*/) { --account->connections; });
  }
  return fmt::format("namespace {} is at its quota of {} connections", home.id(), *quota);
}

std::shared_ptr<HomeAccount> QuotaManager::account_of(const std::string& home, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (const auto found = accounts_.find(home); found != accounts_.end()) return found->second;
  if (accounts_.size() >= sweep_at_) {
    std::erase_if(accounts_, [&](const auto& entry) {
      const std::shared_ptr<HomeAccount>& account = entry.second;
      return account.use_count() == 1 && account->produced.is_at_rest(now) &&
             account->fetched.is_at_rest(now);
    });
    sweep_at_ = 2 * accounts_.size() + least_sweep;
  }
  return accounts_.emplace(home, std::make_shared<HomeAccount>(memory_)).first->second;
}

}  // namespace tenantry
