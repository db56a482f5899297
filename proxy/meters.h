// What connections use, counted across threads against the limits and quotas.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "config/config.h"
#include "tenancy/allowance.h"
#include "tenancy/text.h"

namespace tenantry {

/// Thread-safe. It must outlive every ticket.
class Meters {
 public:
  /// Gives back what it stands for when it is dropped.
  using Ticket = std::shared_ptr<const void>;
  using TicketOrReason = std::variant<Ticket, std::string>;

  TicketOrReason enter(const Limits& limits);
  TicketOrReason enter_from(const std::string& address, const Limits& limits);
  TicketOrReason enter_home(const Namespace& home);

  void count_failed_login(const std::string& address, const Limits& limits, Clock::time_point now);
  bool may_try_login(const std::string& address, const Limits& limits, Clock::time_point now);

  /// Null when there is no room now.
  Ticket reserve(const std::string& home, size_t bytes, const Limits& limits);
  /// How long the home's clients must wait, once these bytes are counted.
  Clock::duration charge(const Namespace& home, Action action, size_t bytes, Clock::time_point now);

 private:
  /// How much unused quota can be saved up. More would let a tenant run well over its rate for a moment.
  static constexpr Clock::duration quota_burst = std::chrono::milliseconds(250);
  static constexpr Clock::duration minute = std::chrono::minutes(1);

  /// The mutex must be held.
  Ticket add(TextMap<int64_t>& counts, const std::string& key, int64_t amount, int64_t* total = nullptr);

  std::mutex mutex_;
  TextMap<int64_t> connections_;  // one entry
  TextMap<int64_t> connections_by_address_;
  TextMap<int64_t> connections_by_home_;
  TextMap<int64_t> held_by_home_;
  int64_t held_ = 0;
  Allowances failed_logins_{minute};
  Allowances produced_{quota_burst};
  Allowances fetched_{quota_burst};
};

}  // namespace tenantry
