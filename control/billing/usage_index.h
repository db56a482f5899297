// Every replica's sheets, as the index topic has them. It does no I/O but through the logs that it is given.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cluster/records/partition_log.h"
#include "control/billing/usage_records.h"

namespace tenantry {

using SheetsByKey = std::map<std::string, std::shared_ptr<const Sheet>>;

/// Thread-safe.
class UsageIndex {
 public:
  struct View {
    SheetsByKey sheets;
    size_t damaged = 0;  // keys whose latest record is
  };

  /// Reads up to the end. A damaged record is reported, and leaves its key's last good one in force.
  View catch_up(RecordLog& index);
  /// Erases the sheets of days that ended `keep` ago. The broker's clock must agree, so that one host's
  /// cannot erase the bills.
  void expire(RecordLog& index, RecordLog& pages, std::chrono::days keep, WallTime now);

  void report_damage(const std::string& what, const std::string& fault);
  uint64_t damaged_records() const { return damaged_records_; }

 private:
  void take(const LogRecord& record);

  std::mutex mutex_;
  std::string topic_id_;
  int64_t position_ = 0;
  int64_t latest_time_ = -1;
  SheetsByKey sheets_;
  std::set<std::string> damaged_keys_;
  std::atomic<uint64_t> damaged_records_ = 0;
  std::atomic<Clock::time_point> next_warning_;
};

}  // namespace tenantry
