// Takes up policy files, at the start and at each reload, once they have been checked against those that were
// in force.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cluster/admin/admin_pool.h"
#include "config/load.h"
#include "control/policy/orphans.h"
#include "control/policy/takeovers.h"
#include "control/state/state_store.h"

namespace tenantry {

/// Thread-safe. The calls are those of `ControlPlane`.
class FileChanges {
 public:
  FileChanges(StateStore& store, AdminPool& admins)
      : store_(store), admins_(admins), accepted_(store.effective()->files) {}

  /// `on_ready` runs once, when the first policy is in force.
  void start(StateStore::Publish publish, std::function<void()> on_ready);
  bool reload_if_safe(const std::shared_ptr<const Config>& files);
  std::string check(const std::shared_ptr<const Config>& files);
  void reload(const std::shared_ptr<const Config>& files);
  void revoke(const Access& access);
  /// The last files that passed, which the next are checked against.
  std::shared_ptr<const Config> accepted();
  void stop() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  bool try_to_open();
  std::string compare(const std::shared_ptr<const Config>& last, const std::shared_ptr<const Config>& files);
  void wait_for_marks_to_clear(const std::shared_ptr<const Config>& files);
  void accept(const std::shared_ptr<const Config>& files, std::unique_lock<std::mutex>& lock);
  void install(const std::shared_ptr<const Config>& files);
  void follow_orphans(const EffectiveConfig* before, const EffectiveConfig& after, bool is_first);
  void withhold();
  void record_files();
  void try_to_record_files();
  void wake();

  StateStore& store_;
  AdminPool& admins_;
  std::function<void()> on_ready_;

  std::mutex mutex_;  // never held while Kafka is asked
  std::condition_variable_any changed_;
  bool has_news_ = false;
  /// The last files that passed. While later ones are refused, the store holds these less what was revoked.
  std::shared_ptr<const Config> accepted_;
  std::shared_ptr<const Config> recorded_;  // the last of this replica's that the state has an outline of
  std::string outline_version_;             // the state's, at that time
  int64_t drops_ = 0;
  Orphans orphans_;
  Takeovers takeovers_;
  Clock::time_point mark_at_;

  // The thread's own.
  std::weak_ptr<const EffectiveConfig> settled_;  // it has nothing to write in this one
  Clock::time_point write_at_;
  std::jthread thread_;
};

}  // namespace tenantry
