// Merges what the workers count, and writes it in Prometheus's text format.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "cluster/broker_watch.h"
#include "config/config.h"
#include "proxy/counters.h"

namespace tenantry {

/// Running totals, but for `connections`, which are those open now.
struct Usage {
  uint64_t produced_bytes = 0;
  uint64_t fetched_bytes = 0;
  uint64_t requests = 0;
  int64_t connections = 0;
};

struct Gauge {
  std::string name;
  std::string help;
  double value = 0;
};

/// Thread-safe.
class Metrics {
 public:
  using Clusters = std::map<std::string, std::shared_ptr<const ClusterView>>;

  /// Counters for one more thread, which last as long as this.
  ThreadCounters& add_thread();
  void count_reload(bool accepted);

  /// By home namespace id. A namespace is absent until a client logs in to it, and once it is deleted.
  std::map<std::string, Usage> usage() const;
  /// A cluster's view is null until it has been reached.
  std::string render(const Config& config, const Clusters& clusters, std::span<const Gauge> more) const;

 private:
  std::vector<const ThreadCounters*> threads() const;

  mutable std::mutex mutex_;
  std::list<ThreadCounters> threads_;
  std::atomic<uint64_t> accepted_reloads_ = 0;
  std::atomic<uint64_t> refused_reloads_ = 0;
  std::atomic<bool> last_reload_accepted_ = true;
};

}  // namespace tenantry
