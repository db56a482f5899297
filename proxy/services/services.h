// What every worker shares.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/job_pool.h"
#include "cluster/broker_watch.h"
#include "cluster/group_lister.h"
#include "cluster/producer_checks.h"
#include "cluster/topic_directory.h"
#include "config/model/config.h"
#include "net/tls.h"
#include "proxy/limits/quota_manager.h"
#include "proxy/services/control_plane.h"
#include "proxy/session/step.h"
#include "telemetry/audit_log.h"
#include "telemetry/metrics.h"
#include "tenancy/login/sasl_server.h"
#include "tenancy/topics/shared_listing.h"
#include "tenancy/topics/topic_quota.h"

namespace tenantry {

/// A config made ready for use. It never changes: a reload or a live change posts a new one to each worker.
struct Snapshot {
  std::shared_ptr<const Config> config;
  Authorities authorities;
  std::vector<std::optional<TlsContext>> tls;  // by listener
};

/// `before` lends the parts that have not changed. Throws std::runtime_error.
std::shared_ptr<const Snapshot> make_snapshot(std::shared_ptr<const Config> config, const Snapshot* before);

struct Cluster {
  Cluster(const ClusterConfig& config, BrokerWatch::Listener listener)
      : name(config.name),
        brokers(std::make_shared<const Upstream>(config), std::move(listener)),
        topics(brokers) {}

  /// Where a client of this listener reaches a broker. One that is new to the watch makes it look again.
  std::optional<Address> address_for(const ListenerConfig& listener, int32_t broker);

  std::string name;
  BrokerWatch brokers;
  TopicDirectory topics;
  SharedListing shared_listing;
  TopicQuota topic_quota;
  GroupQuota group_quota;
  GroupLister group_lister{brokers, group_quota};
  TopicHistory history;
  ProducerRegistry producers;
  IdleClients clients{brokers};
};

/// One pool for each kind of wait, so that none holds up another.
struct JobPools {
  void stop() {
    for (JobPool* pool : {&logins, &issuer, &mapping, &producers}) pool->stop();
  }

  JobPool logins{{.name = "login", .threads = 2, .running_per_key = 2}};
  JobPool issuer{{.name = "jwt", .threads = 4, .running_per_key = 4}};
  JobPool mapping{{.name = "large-message", .threads = 2, .running_per_key = 1}};
  JobPool producers{{.name = "producer-check", .threads = 6, .running_per_key = 2}};
};

struct Services {
  QuotaManager quotas;
  Metrics metrics;
  TrafficCounters traffic;
  TokenActivity token_activity;
  AuditLog audit_log;
  JobPools pools;
  std::map<std::string, Cluster>* clusters = nullptr;  // by name
  std::map<size_t, Failover> failovers;                // by listener
  ControlPlane* control_plane = nullptr;
};

/// A client that has just connected.
struct AcceptedSocket {
  Descriptor socket;
  HostPort peer;
  size_t listener;
  uint16_t port;
  QuotaManager::Ticket ticket;
};

}  // namespace tenantry
