// Watches the policy's files, and decides whether a changed policy may replace the running one.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "config/load.h"
#include "proxy/metrics.h"

namespace tenantry {

/// Why `after` may not replace `before`; empty if it may. When names could change hands it asks the
/// clusters, so it blocks, and throws std::runtime_error if one cannot answer.
std::vector<std::string> find_reload_faults(const Config& before, const Config& after);

using Load = std::function<LoadResult()>;

class Reloader {
 public:
  /// Runs on the reloader's thread. It may refuse, with reasons or by std::runtime_error, if it has changed
  /// nothing.
  using Apply = std::function<std::vector<std::string>(std::shared_ptr<const Config>)>;

  Reloader(Load load, LoadResult running, Metrics& metrics, Apply apply);

  /// Reloads even if no file seems to have changed.
  void request();

 private:
  void run(const std::stop_token& stop);
  /// False if it should be tried again, though no file changes.
  bool reload();

  Load load_;
  std::shared_ptr<const Config> running_;
  std::vector<std::filesystem::path> sources_;
  std::string fingerprint_;
  Metrics& metrics_;
  Apply apply_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool requested_ = false;
  std::jthread thread_;
};

}  // namespace tenantry
