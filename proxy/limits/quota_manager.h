// What connections use, counted across threads against the limits and quotas.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "base/text.h"
#include "config/model/config.h"
#include "proxy/limits/home_account.h"
#include "proxy/limits/login_limiter.h"
#include "proxy/limits/quota_account.h"

namespace tenantry {

/// Thread-safe. It must outlive every ticket and account.
class QuotaManager {
 public:
  /// Gives back what it stands for when it is dropped.
  using Ticket = std::shared_ptr<const void>;
  using TicketOrReason = std::variant<Ticket, std::string>;

  TicketOrReason enter(const Limits& limits);
  TicketOrReason enter_from(const std::string& address, const Limits& limits);
  /// Counts a login against the `connections` of its client, its home and its tenant.
  TicketOrReason enter_as(const Principal& principal, const QuotaAccounts& accounts);
  /// Whether a connection has come or gone under such a quota since the last call.
  bool take_connections_changed() { return connections_changed_.exchange(false); }

  /// Each lasts while anything holds it, or it is in debt.
  std::shared_ptr<QuotaAccount> quota_account_of(const AccountKey& key, Clock::time_point now);
  QuotaAccounts quota_accounts_of(const Principal& principal, Clock::time_point now);
  std::vector<std::shared_ptr<QuotaAccount>> quota_accounts();

  /// It lasts while anything holds it.
  std::shared_ptr<HomeAccount> account_of(const std::string& home);
  /// For connections that have not logged in.
  const std::shared_ptr<HomeAccount>& strangers() const { return strangers_; }
  const MemoryTotals& memory() const { return memory_; }

  LoginLimiter logins;

 private:
  static constexpr size_t least_sweep = 64;

  /// Null if the count is at the limit.
  Ticket add(TextMap<int64_t>& counts, const std::string& key, int64_t limit);

  MemoryTotals memory_;
  std::shared_ptr<HomeAccount> strangers_ = std::make_shared<HomeAccount>(memory_);
  std::mutex mutex_;
  TextMap<int64_t> connections_;  // one entry
  TextMap<int64_t> connections_by_address_;
  TextMap<std::shared_ptr<HomeAccount>> accounts_;
  size_t sweep_at_ = least_sweep;
  std::map<AccountKey, std::shared_ptr<QuotaAccount>> quota_accounts_;
  size_t sweep_quotas_at_ = least_sweep;
  std::atomic<bool> connections_changed_ = false;
};

}  // namespace tenantry
