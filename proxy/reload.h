// Watches the policy's files, and puts a changed policy in force or says why not.
#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "config/load.h"
#include "proxy/services/control_plane.h"
#include "telemetry/metrics.h"

namespace tenantry {

/// What in `after` needs a restart; empty if nothing does.
std::vector<std::string> find_reload_faults(const Config& before, const Config& after);

using Load = std::function<LoadResult()>;

/// The clusters are asked on a second thread, so that the next edit's revocations do not wait for them. A
/// refused reload is tried again until it passes or the files change.
class Reloader {
 public:
  Reloader(Load load, LoadResult running, Metrics& metrics, ControlPlane& control_plane);

  /// Reloads even if no file seems to have changed.
  void request();

 private:
  using Time = std::chrono::steady_clock::time_point;

  void run(const std::stop_token& stop);
  void look(bool requested);
  void reload();
  void revoke(const Access& access);
  void follow_check();
  void accept(const LoadResult& loaded);
  void refuse(std::vector<std::string> faults);

  Load load_;
  std::shared_ptr<const Config> running_;
  std::vector<std::filesystem::path> sources_;
  std::string fingerprint_;
  Metrics& metrics_;
  ControlPlane& control_plane_;

  // Of the files as they now are.
  std::vector<std::string> load_faults_;
  bool has_revoked_ = false;
  std::string refusal_;
  Time retry_at_ = Time::max();
  std::optional<LoadResult> unchecked_;

  std::shared_ptr<const Config> being_checked_;
  std::future<std::string> check_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool requested_ = false;
  std::jthread thread_;
};

}  // namespace tenantry
