// Holds the world in force, and changes it through the state topic, one change at a time across all replicas.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "control/state/draft.h"
#include "control/state/state_reader.h"
#include "control/state/state_writer.h"

namespace tenantry {

/// Thread-safe.
class StateStore {
 public:
  /// Puts a policy in force. It may throw std::runtime_error if it has changed nothing.
  using Publish = std::function<void(const std::shared_ptr<const Config>&)>;
  using Edit = std::function<void(Draft&)>;

  StateStore(const std::shared_ptr<const Config>& files, AdminPool& admins);

  /// Starts to read the state, if there is one. `on_read` runs when `effective` first holds it.
  void start(Publish publish, const std::function<void()>& on_read);
  /// Publishes the world, and from then on each change. Throws what `Publish` throws.
  void open();
  /// Says why it is not open yet.
  void hold_back(std::string reason);

  std::shared_ptr<const EffectiveConfig> effective() const;
  bool has_state() const { return config_.has_value(); }
  /// Whether a policy is in force.
  bool has_published() const;
  /// Why the world may lack changes that were made; empty if there is no such reason.
  std::string reading_fault() const { return reader_ ? reader_->fault() : ""; }
  /// That, or why no policy is in force.
  std::string fault() const;
  /// Throws a Rejection unless there is a state.
  void require_state() const;

  /// Throws what `Publish` throws.
  void replace_files(std::shared_ptr<const Config> files);
  /// From the next change on, the world lacks the records with these keys, whatever the state topic holds.
  void withhold(std::set<std::string> keys);
  /// Closes a writer that would go on logging in with a cluster's old settings. It waits for no change.
  void drop_outdated_writer();

  // These block, and throw std::runtime_error if the state cannot be reached.
  /// The world with every change that any replica has made so far.
  std::shared_ptr<const EffectiveConfig> latest();
  /// Runs `edit` on the latest world, and commits its records if no other change has come between; else runs
  /// it again. The change is in force here when this returns.
  void change(const Edit& edit);

  void stop();

 private:
  void install(std::shared_ptr<const Config> files, std::shared_ptr<const State> state, bool opens = false);
  int64_t catch_up();
  int64_t take_over();
  bool commit(const Draft& draft, int64_t& end, Clock::time_point deadline);
  /// The right to use the writer, until the result is dropped. Null if it is not free within `limit`.
  std::shared_ptr<void> try_turn(Clock::duration limit);
  std::shared_ptr<void> take_turn();

  const std::optional<StateConfig> config_;
  AdminPool& admins_;
  Publish publish_;

  mutable std::mutex mutex_;
  std::shared_ptr<const EffectiveConfig> effective_;
  bool published_ = false;
  std::string held_back_ = "the proxy is starting";
  bool is_writing_ = false;
  std::atomic<bool> stopped_ = false;
  std::condition_variable turn_ended_;
  std::mutex installing_;
  std::set<std::string> withheld_;
  StateWriter writer_{stopped_};
  std::optional<StateReader> reader_;
};

}  // namespace tenantry
