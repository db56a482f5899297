// The last good state in a file, from which a replica can start while the state's cluster is down.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/time.h"
#include "control/state/state.h"

namespace tenantry {

struct CachedState {
  std::vector<std::string> bootstrap;  // the cluster's, which tells it from another deployment's
  std::string topic_id;
  WallTime confirmed_at;                            // when it was last seen to match the topic
  PersistentMap<std::string, std::string> records;  // each key's value

  /// Throws UnreadableRecord.
  State replay() const;
};

/// Throws std::runtime_error, with the reason why the file may not be used.
CachedState read_state_cache(const StateConfig& config, const ClusterConfig& cluster, WallTime now);
/// Replaces the file in one step. Throws std::runtime_error.
void write_state_cache(const StateConfig& config, const CachedState& state);

/// Keeps the file up to date on a thread of its own, so that a disk that hangs holds up no change.
/// Thread-safe.
class StateCacheWriter {
 public:
  explicit StateCacheWriter(StateConfig config);

  /// Waits a moment for the disk, so that a revocation is usually there once its operator has the answer.
  void replace(CachedState state);
  /// The state is still that of the topic.
  void confirm(WallTime now);

 private:
  void run(const std::stop_token& stop);
  void write(std::unique_lock<std::mutex>& lock);

  const StateConfig config_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<CachedState> state_;
  uint64_t version_ = 0;
  uint64_t tried_version_ = 0;
  uint64_t saved_version_ = 0;
  WallTime saved_time_;
  bool is_slow_ = false;
  std::string fault_;
  std::jthread thread_;
};

}  // namespace tenantry
