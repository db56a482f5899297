// Keeps track of a cluster's brokers and of what they speak, on a thread of its own.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "cluster/broker_client.h"
#include "cluster/port_slots.h"

namespace tenantry {

struct Broker {
  HostPort address;
  std::vector<SocketAddress> resolved;
  ApiRanges versions;  // empty until it has answered once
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

class BrokerWatch {
 public:
  using Done = std::function<void()>;
  /// Called on the watch's thread when brokers come, go or move.
  using Listener = std::function<void(const ClusterView&)>;

  BrokerWatch(std::shared_ptr<const Upstream> upstream, Listener listener);

  /// Null until the cluster has been reached.
  std::shared_ptr<const ClusterView> view() const;
  std::shared_ptr<const Upstream> upstream() const;
  void reconfigure(std::shared_ptr<const Upstream> upstream);
  /// Puts in force the ports that replicas have agreed on. It may come before the first view.
  void set_agreed_slots(AgreedSlots slots);
  /// Looks again soon. `done` runs on the watch's thread once that has succeeded or failed.
  void refresh(Done done = nullptr);

 private:
  void run(const std::stop_token& stop);
  void look(const std::stop_token& stop);
  void publish(const Value& metadata, ClusterView next);
  void forget_former_brokers();
  BrokerClient& client_for(const HostPort& address);
  void complain(const std::string& subject, const std::string& why);

  Listener listener_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::shared_ptr<const Upstream> upstream_;
  std::shared_ptr<const ClusterView> view_;
  AgreedSlots agreed_slots_;
  std::vector<Done> waiting_;
  bool wanted_ = false;

  // The thread's own.
  std::map<std::string, BrokerClient> clients_;
  std::map<std::string, std::string> complaints_;
  std::optional<HostPort> last_source_;
  std::jthread thread_;
};

}  // namespace tenantry
