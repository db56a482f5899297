// Clears clients' deletions of topics that live on several clusters, one request at a time, on a thread of
// its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "control/topic_deletion.h"

namespace tenantry {

/// Thread-safe.
class DeletionDesk {
 public:
  /// A connection waits for its answer, so the queue holds no more requests than there are connections.
  struct Request {
    std::string cluster;  // where the client's own request will delete them
    std::vector<std::string> cluster_names;
    std::function<void(const Hindrances&)> done;
  };

  DeletionDesk(Store& store, Admins& admins) : store_(store), admins_(admins) {}

  void submit(Request request);
  void stop();

 private:
  void run(const std::stop_token& stop);
  Hindrances clear(const Request& request);

  Store& store_;
  Admins& admins_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Request> requests_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace tenantry
