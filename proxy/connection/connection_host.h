// The process as one connection's session sees it: the policy, its cluster, its quotas and the logs.
#pragma once

#include "proxy/connection/cluster_lookups.h"
#include "proxy/connection/proxy_environment.h"
#include "proxy/connection/worker.h"
#include "proxy/services/routing.h"
#include "proxy/session/session_host.h"

namespace tenantry {

/// The connection itself supplies `broker_ready` and `server_name`.
class ConnectionHost : public SessionHost {
 public:
  ConnectionHost(Worker& worker, AcceptedSocket& accepted);
  ~ConnectionHost() override;

  Clock::time_point now() const final { return worker_.now(); }
  WallTime wall_time() const final { return std::chrono::system_clock::now(); }
  const Limits& limits() const final { return worker_.snapshot().config->limits; }
  const Authorities& authorities() const final { return worker_.snapshot().authorities; }
  Network address() const final { return parse_network(info_.peer.host).value_or(Network{}); }
  ListenerOffer offer() const final;
  bool is_broker(std::string_view cluster_id, int32_t node_id) const final;
  ServingCluster serving_cluster() const final;
  RuleEnvironment& environment() final { return *environment_; }
  std::shared_ptr<RuleEnvironment> detach() final { return environment_->detach(); }
  HomeAccount& account() final { return *account_; }
  const QuotaAccounts& quota_accounts() final { return info_.accounts; }
  TopicMeter* topic_meter() final {
    return worker_.snapshot().config->usage ? &worker_.traffic().topics() : nullptr;
  }

  std::optional<std::string> limit_login(std::string_view login, bool proved) final;
  std::optional<std::string> check_home(const Namespace& home) const final;
  std::optional<std::string> admit(const Principal& principal, std::string_view login) final;
  void note_token(const Client& client, const TokenDigest& token) final;
  void login_failed(std::string_view login, std::string_view reason) final;

  void count_throttle(Clock::duration delay) final;
  void count_request(size_t produced_bytes) final;
  void count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) final;

 protected:
  Worker& worker() const { return worker_; }
  size_t listener_index() const { return info_.listener; }
  const ListenerConfig& listener() const { return worker_.snapshot().config->listeners[info_.listener]; }
  const std::optional<TlsContext>& listener_tls() const { return worker_.snapshot().tls[info_.listener]; }
  /// Before the login, those of the listener's first cluster.
  BrokerWatch& brokers() const;
  /// The name that the client gave in TLS, if any.
  virtual std::string server_name() const = 0;
  /// The broker that the client means to reach; nothing on the bootstrap port.
  std::optional<int32_t> broker_id() const { return route_.broker; }
  /// Whether its listener would now give a client of this home another cluster. Only after the login.
  bool belongs_elsewhere(const Namespace& home) const;

  /// Counts the connection against its address, which a PROXY header may have replaced. Gives any refusal.
  std::optional<std::string> enter_from(std::optional<HostPort> client);
  /// Stops counting it against its address and its quotas.
  void leave() noexcept;
  /// Gives the reason if no broker is behind the port or name that the client used. With several clusters, it
  /// only asks that one has been reached, until the login says which.
  std::optional<std::string> choose_route();
  /// Whether the port that the client used now stands for another broker.
  bool port_has_passed_on();
  /// Whose queue its jobs join: its home's, or before the login its address's.
  const std::string& queue_key() const { return info_.home.empty() ? info_.peer.host : info_.home; }
  /// Expires with the connection.
  std::weak_ptr<const void> presence() const { return ticket_; }
  /// Only after the login.
  ClusterLookups lookups(int32_t broker) const;
  void log_close(std::string_view reason, bool routine);

 private:
  BrokerWatch& brokers_of(const std::string& cluster) const {
    return worker_.services().clusters->at(cluster).brokers;
  }
  /// Null if the listener has none for this home.
  const std::string* place(const Namespace& home) const;

  Worker& worker_;
  ClientInfo info_;
  uint16_t port_;
  Route route_;
  std::optional<uint64_t> routes_version_;       // absent until it has a route
  std::optional<ProxyEnvironment> environment_;  // from the login on
  std::shared_ptr<HomeAccount> account_;
  TrafficCounters::Hold traffic_;  // null if nothing would take what it counts
  TokenActivity::Hold token_;
  bool was_refused_ = false;  // and the audit log has been told
  QuotaManager::Ticket ticket_;
  QuotaManager::Ticket address_ticket_;
  QuotaManager::Ticket login_ticket_;
};

}  // namespace tenantry
