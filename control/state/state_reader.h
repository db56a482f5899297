// Follows the state topic on a thread of its own, and delivers the state after each whole change.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "cluster/admin/admin_pool.h"
#include "cluster/records/rdkafka.h"
#include "control/state/state_cache.h"
#include "control/state/state_log.h"
#include "control/state/state_replay.h"

namespace tenantry {

/// The calls are those of `StateLog`.
class StateReader {
 public:
  StateReader(StateConfig config, AdminPool& admins);

  void start(StateLog::Listener listener, std::function<void()> on_ready);
  std::string fault() const;
  std::optional<StateAge> age() const;
  int64_t find_end();
  bool reaches(int64_t end, Clock::duration limit);
  bool has_read(const std::string& change_id) const;
  void stop();

 private:
  void read(const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  /// Whether the record is the last of a change.
  bool take(const rd_kafka_message_t& message);
  void deliver(int64_t position);
  void watch(const std::stop_token& stop);
  bool can_be_read();
  void start_from_cache(const std::stop_token& stop);
  void check_topic();
  void set_fault(const std::string& fault);

  const StateConfig config_;
  AdminPool& admins_;
  std::mutex delivering_;  // for the next two
  StateLog::Listener listener_;
  std::function<void()> on_ready_;
  // The reading thread's own.
  StateReplay replay_;
  CachedState to_cache_;
  std::optional<StateCacheWriter> cache_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string fault_ = "the state topic has not been read yet";
  std::string topic_id_;  // empty until the topic has been seen
  int64_t position_ = -1;
  // A suspended machine shows only on the wall clock, and that one may also step back.
  WallTime last_in_step_;
  Clock::time_point last_in_step_steady_;
  int64_t first_offset_ = 0;
  std::deque<std::string> change_ids_;
  std::optional<Clock::time_point> confirmed_at_;  // of the last state delivered
  bool is_cached_ = false;
  std::string cache_fault_;
  bool stopped_ = false;
  std::atomic<bool> must_restart_ = false;
  std::jthread reader_;
  std::jthread watcher_;
};

}  // namespace tenantry
