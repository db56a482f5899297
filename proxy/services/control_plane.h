// The whole boundary between the proxy and `control/`: what each may ask of the other.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cluster/broker_watch.h"
#include "config/load.h"
#include "proxy/limits/quota_manager.h"
#include "proxy/services/failover.h"
#include "telemetry/audit_log.h"
#include "telemetry/metrics.h"
#include "telemetry/token_activity.h"
#include "telemetry/traffic_counters.h"
#include "tenancy/login/authenticate.h"
#include "tenancy/rules/environment.h"

namespace tenantry {

/// Whether one was made from the other by live changes to clients, grants, tokens and teams alone.
inline bool differ_only_in_clients(const Config& one, const Config& other) {
  return one.declarations == other.declarations && one.policy->shares_namespaces_with(*other.policy);
}

/// Whether each client's traffic is counted, which the control plane must then take. No reload changes it.
inline bool counts_clients(const Config& config) {
  return config.admin || config.state;
}

/// The running proxy. Thread-safe.
class DataPlane {
 public:
  virtual ~DataPlane() = default;

  /// Puts a policy in force. Throws std::runtime_error if it has changed nothing.
  virtual void publish(std::shared_ptr<const Config> config) = 0;
  /// Gives the quota on storage a new measurement.
  virtual void set_stored_bytes(const std::shared_ptr<const StoredBytes>& stored) = 0;
  /// Applies new addresses and logins, as `publish` also does. Throws std::runtime_error.
  virtual void configure_clusters(const std::vector<ClusterConfig>& clusters) = 0;
  /// Called once, after the first policy. Until then connections are refused, so that balancers and clients
  /// go elsewhere.
  virtual void start_listening() = 0;
  virtual bool is_listening() const = 0;
  /// Whether a broker that answers has an address on this listener.
  virtual bool serves(const ListenerConfig& listener) = 0;
  /// The brokers that have no port on it.
  virtual size_t count_unserved_brokers(const ListenerConfig& listener) = 0;
  /// Only for a listener that fails over.
  virtual Failover& failover_of(size_t listener) = 0;
  virtual QuotaManager& quotas() = 0;
  virtual TrafficCounters& traffic_counters() = 0;
  virtual TokenActivity& token_activity() = 0;
  virtual AuditLog& audit_log() = 0;
  virtual const Metrics& metrics() const = 0;
  virtual BrokerWatch& brokers_of(const std::string& cluster) = 0;
  /// Has clients' listings show it at once.
  virtual void note_new_topic(ClusterNameView topic) = 0;
  virtual bool is_draining() const = 0;
  /// What logins are checked against now.
  virtual Authorities authorities() = 0;
};

/// Thread-safe. Only the calls about policy files block.
class ControlPlane {
 public:
  virtual ~ControlPlane() = default;

  /// Puts changed policy files in force, unless they need `check`. No cluster is asked.
  virtual bool reload_if_safe(const std::shared_ptr<const Config>& files) = 0;
  /// Asks the clusters. Gives the reason why the files may not be used, or nothing. Throws std::runtime_error
  /// if it cannot tell yet.
  virtual std::string check(const std::shared_ptr<const Config>& files) = 0;
  /// Puts files in force that have passed `check`.
  virtual void reload(const std::shared_ptr<const Config>& files) = 0;
  /// Applies the token lists and lost rights of files that are not in force.
  virtual void revoke(const Access& access) = 0;
  /// Kafka has accepted a client's request to make, grow or delete a topic.
  virtual void topic_changed(const std::string& cluster, Api api, const std::string& cluster_name) = 0;
  /// A client is about to delete these topics on `cluster`, and their namespaces live on other clusters too.
  virtual void clear_deletions(const std::string& cluster, std::vector<std::string> cluster_names,
                               std::function<void(const DeletionBlockers&)> done) = 0;
  /// `done` gets the reply to an admin's call once its change is in force.
  virtual void change_team(const TeamCall& call, std::string address, std::weak_ptr<const void> caller,
                           const std::function<void(std::shared_ptr<const Value>)>& done) = 0;
  /// Ends its threads. Calls that come later do nothing.
  virtual void stop() = 0;
};

using MakeControlPlane =
    std::function<std::unique_ptr<ControlPlane>(DataPlane&, std::shared_ptr<const Config>)>;

}  // namespace tenantry
