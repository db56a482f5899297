// What every worker shares.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cluster/broker_watch.h"
#include "cluster/producer_checks.h"
#include "cluster/topic_directory.h"
#include "config/config.h"
#include "net/tls.h"
#include "proxy/job_pool.h"
#include "proxy/journal.h"
#include "proxy/meters.h"
#include "proxy/metrics.h"
#include "proxy/step.h"
#include "proxy/steward.h"
#include "tenancy/login/sasl_server.h"
#include "tenancy/topic_ledger.h"

namespace tenantry {

/// A policy file made ready for use. It never changes: a reload posts a new one to each worker.
struct Snapshot {
  std::shared_ptr<const Config> config;
  Authorities authorities;
  std::vector<std::optional<TlsContext>> tls;  // by listener
};

/// `before` lends the parts that have not changed. Throws std::runtime_error.
std::shared_ptr<const Snapshot> make_snapshot(std::shared_ptr<const Config> config, const Snapshot* before);

struct Cluster {
  Cluster(const ClusterConfig& config, BrokerWatch::Listener listener)
      : brokers(std::make_shared<const Upstream>(config), std::move(listener)), topics(brokers) {}

  /// Where a client of this listener reaches a broker. One that is new to the watch makes it look again.
  std::optional<Address> address_for(const ListenerConfig& listener, int32_t broker);

  BrokerWatch brokers;
  TopicDirectory topics;
  TopicLedger ledger;
  TopicHistory history;
  ProducerRegistry producers;
  IdleClients clients{brokers};
};

struct Services {
  Meters meters;
  Metrics metrics;
  Journal journal;
  JobPools pools;
  Steward* steward = nullptr;
};

/// A client that has just connected.
struct Arrival {
  Descriptor socket;
  HostPort peer;
  size_t listener;
  uint16_t port;
  Cluster* cluster;
  Meters::Ticket ticket;
};

}  // namespace tenantry
