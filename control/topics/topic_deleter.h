// Clears clients' deletions of topics that live on several clusters, off the workers. A namespace's requests
// take turns, so one whose cluster hangs keeps only one thread.
#pragma once

#include <mutex>
#include <optional>

#include "base/job_pool.h"
#include "control/topics/topic_deletion.h"

namespace tenantry {

/// Thread-safe.
class TopicDeleter {
 public:
  struct Request {
    std::string cluster;  // where the client's own request will delete them
    std::vector<std::string> cluster_names;
    std::function<void(const DeletionBlockers&)> done;
  };

  TopicDeleter(StateStore& store, AdminPool& admins) : store_(store), admins_(admins) {}

  /// Does not block. A request for which there is no room is refused at once.
  void submit(const Request& request);
  void stop();

 private:
  DeletionBlockers clear(const Request& request);

  StateStore& store_;
  AdminPool& admins_;
  std::mutex mutex_;
  std::shared_ptr<const void> running_ = std::make_shared<bool>();
  std::optional<JobPool> pool_;  // made at the first request
};

}  // namespace tenantry
