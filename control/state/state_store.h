// Holds the effective config, and changes it through the state log, one change at a time across all replicas.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "control/state/draft.h"
#include "control/state/state_log.h"
#include "control/state/throttle_times.h"

namespace tenantry {

/// Thread-safe.
class StateStore {
 public:
  /// Puts a policy in force. It may throw std::runtime_error if it has changed nothing.
  using Publish = std::function<void(const std::shared_ptr<const Config>&)>;
  using Edit = std::function<void(Draft&)>;

  /// `log` is null if the files have no `[state]`.
  StateStore(const std::shared_ptr<const Config>& files, std::unique_ptr<StateLog> log);

  /// Starts to read the state, if there is one. `on_read` runs when `effective` first holds it.
  void start(Publish publish, const std::function<void()>& on_read);
  /// Publishes the effective config, and from then on each change. Throws what `Publish` throws.
  void open();
  /// Says why it is not open yet.
  void hold_back(std::string reason);

  std::shared_ptr<const EffectiveConfig> effective() const;
  bool has_state() const { return config_.has_value(); }
  /// Whether a policy is in force.
  bool has_published() const;
  /// Why `effective` may lack changes that were made; empty if there is no such reason.
  std::string reading_fault() const { return log_ ? log_->fault() : ""; }
  /// Nothing until a state has been read.
  std::optional<StateAge> age() const { return log_ ? log_->age() : std::nullopt; }
  /// The `reading_fault`, or why no policy is in force.
  std::string fault() const;
  /// Throws an ApiError unless there is a state.
  void require_state() const;

  /// Throws what `Publish` throws.
  void replace_files(std::shared_ptr<const Config> files);
  /// From the next change on, `effective` lacks the records with these keys, whatever the log holds.
  void withhold(std::set<std::string> keys);
  /// Closes a writer that would go on logging in with a cluster's old settings. It waits for no change.
  void drop_outdated_writer();
  /// Takes the throttles whose time is over out of `effective`. It needs no cluster.
  void end_throttles();

  // These block, and throw std::runtime_error if the state cannot be reached.
  /// The effective config with every change that any replica has made so far.
  std::shared_ptr<const EffectiveConfig> latest();
  /// Runs `edit` on the latest state, and commits its records if no other change has come between; else runs
  /// it again. The change is in force here when this returns.
  void change(const Edit& edit);
  /// Erases the records of throttles that are over, if there are any.
  void erase_ended_throttles();

  void stop();

 private:
  void install(std::shared_ptr<const Config> files, std::shared_ptr<const State> state, bool opens = false);
  int64_t catch_up();
  int64_t become_writer();
  bool commit(const Draft& draft, int64_t& end, Clock::time_point deadline);
  /// The right to use the writer, until the result is dropped. Null if it is not free within `limit`.
  std::shared_ptr<void> try_lock_writer(Clock::duration limit);
  std::shared_ptr<void> lock_writer();

  const std::optional<StateConfig> config_;
  Publish publish_;

  mutable std::mutex mutex_;
  std::shared_ptr<const EffectiveConfig> effective_;
  bool published_ = false;
  std::string held_back_ = "the proxy is starting";
  bool is_writing_ = false;
  std::condition_variable writer_unlocked_;
  std::shared_ptr<const EffectiveConfig> expected_;  // the outcome of the change that is being committed
  int64_t written_end_ =
      -1;  // where the log ends unless another replica has written; under the writer's lock
  std::mutex installing_;
  std::shared_ptr<const State> read_;  // the last from the log, with all that is withheld
  std::set<std::string> withheld_;
  ThrottleTimes throttle_times_;  // under `installing_`
  std::unique_ptr<StateLog> log_;
};

}  // namespace tenantry
