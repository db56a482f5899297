// Holds the world in force, and changes it through the state topic, one change at a time across all replicas.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "control/draft.h"
#include "control/state_reader.h"
#include "control/state_writer.h"

namespace tenantry {

/// Thread-safe.
class Store {
 public:
  /// Puts a policy in force. It may throw std::runtime_error if it has changed nothing.
  using Publish = std::function<void(const std::shared_ptr<const Config>&)>;
  using Edit = std::function<void(Draft&)>;

  Store(const std::shared_ptr<const Config>& files, Admins& admins);

  /// Publishes once the state has been read, or at once if there is none. `on_ready` follows, when `world`,
  /// `has_published` and `fault` all show it.
  void start(Publish publish, const std::function<void()>& on_ready);

  std::shared_ptr<const World> world() const;
  bool has_state() const { return config_.has_value(); }
  /// Whether a policy is in force.
  bool has_published() const;
  /// Why the world may lack changes that were made; empty if there is no such reason.
  std::string fault() const { return reader_ ? reader_->fault() : ""; }
  /// Throws a Rejection unless there is a state.
  void require_state() const;

  /// Throws what `Publish` throws.
  void replace_files(std::shared_ptr<const Config> files);

  // These block, and throw std::runtime_error if the state cannot be reached.
  /// The world with every change that any replica has made so far.
  std::shared_ptr<const World> latest();
  /// Runs `edit` on the latest world, and commits its records if no other change has come between; else runs
  /// it again. The change is in force here when this returns.
  void change(const Edit& edit);

  void stop();

 private:
  void install(std::shared_ptr<const Config> files, std::shared_ptr<const State> state);
  int64_t catch_up();
  int64_t take_over();
  bool commit(const Draft& draft, int64_t& end, Clock::time_point deadline);
  std::unique_lock<std::timed_mutex> take_turn();

  const std::optional<StateConfig> config_;
  Admins& admins_;
  Publish publish_;

  mutable std::mutex mutex_;
  std::shared_ptr<const World> world_;
  bool published_ = false;
  std::mutex installing_;
  std::timed_mutex writing_;
  StateWriter writer_;
  std::optional<StateReader> reader_;
};

}  // namespace tenantry
