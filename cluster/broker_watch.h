// Keeps track of a cluster's brokers and of what they speak, on a thread of its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "cluster/connection/upstream.h"
#include "cluster/port_slots.h"
#include "net/channel.h"

namespace tenantry {

struct Broker {
  HostPort address;
  bool reachable = false;
};

struct ClusterView {
  std::string cluster_id;
  std::map<int32_t, Broker> brokers;
  ApiRanges versions;  // what every broker has
  Value features;      // an ApiVersions reply
  AgreedSlots agreed_slots;
};

std::set<int32_t> broker_ids_in(const ClusterView& view);
/// `view` is null until the cluster has been reached.
size_t count_reachable(const ClusterView* view);

class BrokerWatch {
 public:
  using Done = std::function<void()>;
  /// Called on the watch's thread when brokers come, go or move.
  using Listener = std::function<void(const ClusterView&)>;

  BrokerWatch(std::shared_ptr<const Upstream> upstream, Listener listener);

  /// Null until the cluster has been reached.
  std::shared_ptr<const ClusterView> view() const;
  /// When enough brokers to keep the cluster running had last answered: half of them, rounded up. The least
  /// time unless it is watched closely.
  Clock::time_point heard_at() const { return heard_at_; }
  void watch_closely() { is_watched_closely_ = true; }
  /// Changes whenever a port may have passed to another broker.
  uint64_t routes_version() const { return routes_version_.load(std::memory_order_relaxed); }
  std::shared_ptr<const Upstream> upstream() const;
  void reconfigure(std::shared_ptr<const Upstream> upstream);
  /// Puts in force the ports that replicas have agreed on. It may come before the first view.
  void set_agreed_slots(AgreedSlots slots);
  /// Asks for Metadata again soon. `done` runs on the watch's thread once that has succeeded or failed, or at
  /// once if thousands wait already.
  void refresh(Done done = nullptr);
  /// A client's connection to these brokers has failed, so the watch tries new ones of its own.
  void suspect(const std::vector<int32_t>& brokers);

 private:
  /// What only the thread knows.
  class Poller;

  void run(const std::stop_token& stop);

  Listener listener_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::shared_ptr<const Upstream> upstream_;
  std::shared_ptr<const ClusterView> view_;
  AgreedSlots agreed_slots_;
  std::vector<Done> waiting_;
  std::set<int32_t> to_recheck_;
  bool needs_refresh_ = false;
  std::atomic<uint64_t> routes_version_ = 0;
  std::atomic<bool> is_watched_closely_ = false;
  std::atomic<Clock::time_point> heard_at_ = Clock::time_point::min();
  std::jthread thread_;
};

}  // namespace tenantry
