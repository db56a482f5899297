// One replica's last few seconds, from its reports. It goes by their spans, and by no clock. No I/O.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "control/usage/demand_report.h"

namespace tenantry {

struct AccountUse {
  /// In each quota's own unit: by the second over the last five, or in the last minute.
  ByQuotaType<double> rates;
  ByQuotaType<bool> is_held;
  int64_t connections = 0;
};

/// In bytes a second.
struct TopicUse {
  double produced = 0;
  double fetched = 0;
};

class ReplicaDemand {
 public:
  ReplicaDemand() = default;
  ReplicaDemand(const ReplicaDemand&) = delete;
  ReplicaDemand& operator=(const ReplicaDemand&) = delete;

  void add(DemandReport report);

  bool has(const AccountKey& key) const { return accounts_.contains(key); }
  AccountUse use_of(const AccountKey& key) const;
  /// These two add to what is there.
  void sum_accounts(std::map<AccountKey, AccountUse>& sums) const;
  void sum_topics(std::map<std::string, TopicUse>& sums) const;

 private:
  /// The sum of its reports' spans.
  using Time = std::chrono::milliseconds;

  struct Totals {
    ByQuotaType<int64_t> used;
    ByQuotaType<Time> held_until;
    int64_t connections = 0;
    Time reported_at{};
    size_t entries = 0;
  };
  using Accounts = std::map<AccountKey, Totals>;
  /// What one report added to one account.
  struct Entry {
    Accounts::iterator account;
    ByQuotaType<int64_t> used;
    Time end;
  };
  struct Span {
    Time start;
    Time end;
    TopicMeter topics;
  };

  void expire(std::deque<Entry>& entries, Time window);
  AccountUse use_in(const Totals& totals) const;
  double seconds() const { return std::chrono::duration<double>(now_ - spans_.front().start).count(); }

  Time now_{};
  Accounts accounts_;
  std::deque<Entry> by_second_;
  std::deque<Entry> by_minute_;
  std::deque<Span> spans_;
};

}  // namespace tenantry
