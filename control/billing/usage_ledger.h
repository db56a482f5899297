// One replica's sheets, until they have been written. It does no I/O but through the logs that it is given.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cluster/records/partition_log.h"
#include "control/billing/usage_records.h"
#include "control/usage/census.h"
#include "telemetry/traffic_counters.h"

namespace tenantry {

class UsageLedger {
 public:
  /// Beyond this many that could not be written, the oldest is dropped.
  static constexpr size_t most_sheets = 8;

  explicit UsageLedger(std::chrono::sys_seconds now);

  /// Moves traffic into the open hour. What it has not moved when an allocation fails stays in `traffic`.
  void add(std::map<AccountKey, ClientTraffic>& traffic);
  /// Charges the time since the last call for what `census` holds, if it is not null, and opens the hour of
  /// `now`.
  void advance(std::chrono::sys_seconds now, const Census* census);
  UtcHour open_hour() const { return std::chrono::floor<std::chrono::hours>(reached_); }

  /// Writes what has changed. After a throw, the next call writes what this one has not.
  void save(RecordLog& index, RecordLog& pages);

 private:
  struct Figures {
    AmountsByAccount accounts;
    bool has_changed = false;
  };
  struct Tally {
    Figures traffic;
    Figures holdings;
  };
  struct OpenSheet {
    std::string key;
    Sheet sheet;
    std::map<int, Tally> hours{};  // the open one, and those that are not written yet
    Tally total{};
    int32_t next_page = 0;
    bool has_changed = false;
    /// Pages that the index no longer needs once `sheet` is in it, or whose fate is unknown.
    std::vector<int32_t> spent_pages{};
  };

  int hour_of_day() const;
  void open_sheet(std::chrono::sys_seconds now);
  void close_hour();
  void charge_until(std::chrono::sys_seconds end, const Census* census);
  static void save_figures(OpenSheet& open, Figures& figures, PagePlaces& places, RecordLog& pages);
  static void save_sheet(OpenSheet& open, RecordLog& index, RecordLog& pages);

  std::deque<OpenSheet> sheets_;  // the last is the open hour's
  std::chrono::sys_seconds reached_;
};

}  // namespace tenantry
