// What one replica tells the others of its clients since its last report. No I/O.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "proxy/limits/quota_account.h"
#include "tenancy/topics/topic_meter.h"

namespace tenantry {

struct AccountDemand {
  /// Partition changes and producer ids are counted only under a quota, and fall when some are given back.
  ByQuotaType<int64_t> used;
  ByQuotaType<bool> was_held;
  int64_t connections = 0;  // those open now, if they have a quota

  bool operator==(const AccountDemand&) const = default;
};

struct DemandReport {
  std::chrono::milliseconds span{};  // by the replica's steady clock
  std::map<AccountKey, AccountDemand> accounts{};
  TopicMeter topics{};
};

/// Whether it has a quota that replicas can share.
bool has_shared_quota(const Quota& quota);

/// The result fits Kafka's default limit on a record. If not all accounts do, those with no quota in `policy`
/// are left out first, and of those the lightest.
std::string encode_report(const DemandReport& report, const Policy& policy);
/// Throws std::runtime_error with the fault.
DemandReport decode_report(std::string_view record);

}  // namespace tenantry
