// Keeps the topic records up to date in the background: after clients' changes, and by a rescan now and then.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "control/topics/rescan.h"

namespace tenantry {

/// Thread-safe.
class TopicRegistrar {
 public:
  enum class Change : uint8_t { made, maybe_made, grown, deleted };

  struct LastRescan {
    int64_t time = 0;  // seconds since 1970; zero before the first
    size_t unowned = 0;
  };

  /// Without a state it does nothing.
  TopicRegistrar(StateStore& store, AdminPool& admins);

  /// Does not block.
  void notice(const std::string& cluster, Change change, const std::string& cluster_name);
  /// Waits briefly for the records of the changes noticed so far.
  void settle();
  /// Blocks, logs what it finds, and throws as `rescan` does. An empty tenant means all.
  RescanSummary rescan_now(const std::string& tenant);
  LastRescan last_rescan() const;
  void stop() { thread_ = {}; }

 private:
  struct Notice {
    std::string cluster;
    Change change;
    uint64_t number;
    Clock::time_point given_up_at;
  };
  using Notices = ByName<Notice>;

  void run(const std::stop_token& stop);
  void update_records();
  RescanSummary rescan_and_log(const std::string& tenant);
  void copy_for_failover(const Notices& notices, const Notices& open);
  Notices confirm(Notices notices);
  static std::set<std::string> record_deletions(Draft& draft, const TopicInventory& inventory,
                                                const Notices& notices);
  ByName<Deletion> unchanged_deletions(Clock::duration age);
  void finish_deletions();

  StateStore& store_;
  AdminPool& admins_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Notices notices_;
  uint64_t last_number_ = 0;
  LastRescan last_rescan_;
  std::set<std::string> warned_of_;
  ByName<std::pair<Deletion, Clock::time_point>> deletions_seen_;
  Clock::time_point rescan_at_;
  Clock::time_point finish_at_;
  std::jthread thread_;
};

}  // namespace tenantry
