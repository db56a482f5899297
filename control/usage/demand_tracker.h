// Turns what the workers count into this replica's reports, and all replicas' reports into its shares of the
// quotas and a picture of who uses what. No I/O.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/config.h"
#include "control/usage/quota_shares.h"
#include "telemetry/traffic_counters.h"

namespace tenantry {

/// Thread-safe.
class DemandTracker {
 public:
  static constexpr std::chrono::milliseconds tick_interval{250};
  static constexpr std::chrono::seconds report_interval{1};

  /// Whose use is in `accounts` and `topics`.
  struct Coverage {
    size_t replicas = 1;
    bool is_in_touch = false;  // if not, it is this replica's alone
  };

  DemandTracker(QuotaManager& quotas, TrafficCounters& counters, Clock::time_point now);

  /// This run's, as the key of its records.
  const std::string& id() const { return id_; }
  /// Gives the record for the other replicas, when one is due and there is `[usage]`.
  std::optional<std::string> tick(const Config& config, Clock::time_point now);
  /// Takes each record of the topic, its own too. One with no value says that its replica has stopped. Throws
  /// std::runtime_error for one that is damaged.
  void take(const std::string& replica, std::optional<std::string_view> record, const Config& config,
            Clock::time_point now);

  Coverage coverage(Clock::time_point now) const;
  /// An account that is absent uses nothing. A tenant is there only if it has a quota.
  std::map<AccountKey, AccountUse> accounts(Clock::time_point now) const;
  /// By cluster name. Empty without `[usage]`.
  std::map<std::string, TopicUse> topics(Clock::time_point now) const;
  uint64_t damaged_records() const { return damaged_records_; }

  /// Each client's traffic through this replica since the last call, up to this moment, for as long as there
  /// has been `[usage]`. Once the workers have stopped, one more call leaves nothing behind.
  std::map<AccountKey, ClientTraffic> take_traffic();

 private:
  void collect();
  DemandReport make_report(const Policy& policy, Clock::time_point now);
  void add_accounts(const Policy& policy, DemandReport& report);
  std::vector<const ReplicaDemand*> heard_replicas(Clock::time_point now) const;

  QuotaManager& quotas_;
  TrafficCounters& counters_;
  const std::string id_;
  std::atomic<uint64_t> damaged_records_ = 0;

  mutable std::mutex mutex_;
  std::map<AccountKey, ClientTraffic> collected_;  // on its way to the next two
  std::map<AccountKey, ClientTraffic> unreported_;
  std::map<AccountKey, ClientTraffic> untaken_;
  TopicMeter unreported_topics_;
  Clock::time_point reported_at_;
  size_t accounts_reported_ = 0;
  Fleet fleet_;
  QuotaShares shares_;
  bool has_usage_ = true;  // until the first tick says
  bool has_news_ = false;  // this and the next since the last division
  bool has_echo_ = false;
};

}  // namespace tenantry
