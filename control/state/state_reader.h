// Follows the state topic on a thread of its own, and hands over the state after each whole change.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "cluster/admin/admin_pool.h"
#include "cluster/records/rdkafka.h"
#include "control/state/state.h"

namespace tenantry {

class StateReader {
 public:
  /// Runs on the reader's thread, first when it has caught up.
  using Listener = std::function<void(std::shared_ptr<const State>)>;

  StateReader(StateConfig config, AdminPool& admins, Listener listener);

  /// `on_ready` runs once, on the reader's thread, when `fault` has first become empty.
  void start(std::function<void()> on_ready);

  /// Why the state handed over is not to be relied on; empty if it is, though its cluster may be down.
  std::string fault() const;
  /// Where the log ends now. Blocks, and throws std::runtime_error.
  int64_t find_end();
  /// Whether the listener has been given all that lies before `end`, within `limit`.
  bool reaches(int64_t end, Clock::duration limit);
  /// Whether this was among the last changes read.
  bool has_read(const std::string& change_id) const;
  void stop();

 private:
  struct Latest {
    int64_t offset;
    bool is_tombstone;
  };

  /// One reading of the topic from its start.
  struct Pass {
    State state;
    std::map<std::string, std::string> unreadable;  // why, by key
    bool changed = true;
    int64_t first_offset = 0;
    /// Until it has shown that the topic still holds what was handed over: each key's last record.
    std::optional<ByName<Latest>> unproven{std::in_place};
    bool caught_up = false;
  };

  void read(const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  void take(const rd_kafka_message_t& message, Pass& pass);
  void hand_over(Pass& pass, int64_t position);
  std::string find_loss(const Pass& pass, int64_t end) const;
  void watch(const std::stop_token& stop);
  void check_topic();
  void set_fault(const std::string& fault);
  void rest(const std::stop_token& stop, Clock::duration time);

  const StateConfig config_;
  AdminPool& admins_;
  Listener listener_;
  std::function<void()> on_ready_;
  // The reading thread's own, and kept from pass to pass.
  ByName<int64_t> offsets_;  // of each object's record
  int64_t last_offset_ = -1;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string fault_ = "the state topic has not been read yet";
  std::string topic_id_;  // empty until the topic has been seen
  int64_t position_ = -1;
  // A suspended machine shows only on the wall clock, and that one may also step back.
  WallTime last_in_step_;
  Clock::time_point last_in_step_steady_;
  int64_t first_offset_ = 0;
  std::deque<std::string> change_ids_;
  bool stopped_ = false;
  std::atomic<bool> must_restart_ = false;
  std::jthread reader_;
  std::jthread watcher_;
};

}  // namespace tenantry
