// Clears clients' deletions of topics that live on several clusters, off the workers. A namespace's requests
// take turns, so one whose cluster hangs keeps only one thread.
#pragma once

#include <mutex>
#include <optional>

#include "control/topics/topic_deletion.h"
#include "base/job_pool.h"

namespace tenantry {

/// Thread-safe.
class DeletionDesk {
 public:
  struct Request {
    std::string cluster;  // where the client's own request will delete them
    std::vector<std::string> cluster_names;
    std::function<void(const Hindrances&)> done;
  };

  DeletionDesk(Store& store, Admins& admins) : store_(store), admins_(admins) {}

  /// Does not block. A request for which there is no room is refused at once.
  void submit(const Request& request);
  void stop();

 private:
  Hindrances clear(const Request& request);

  Store& store_;
  Admins& admins_;
  std::mutex mutex_;
  std::shared_ptr<const void> running_ = std::make_shared<bool>();
  std::optional<JobPool> pool_;  // made at the first request
};

}  // namespace tenantry
