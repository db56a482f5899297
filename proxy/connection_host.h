// Answers a conversation's questions about the process, for one connection.
#pragma once

#include "proxy/host.h"
#include "proxy/routing.h"
#include "proxy/worker.h"

namespace tenantry {

class ConnectionHost : public Host {
 public:
  ConnectionHost(Worker& worker, Arrival& arrival);
  ~ConnectionHost() override;

  Clock::time_point now() const final { return worker_.now(); }
  WallTime wall_time() const final { return std::chrono::system_clock::now(); }
  const Limits& limits() const final { return worker_.snapshot().config->limits; }
  const Authorities& authorities() const final { return worker_.snapshot().authorities; }
  std::shared_ptr<const ClusterView> cluster() const final { return cluster_.brokers.view(); }
  std::optional<int32_t> broker_id() const final { return route_.broker; }

  std::optional<std::string> topic_name(std::string_view id) final { return cluster_.topics.name_of(id); }
  void learn_topic(std::string_view id, std::string_view name) final { cluster_.topics.learn(id, name); }
  std::shared_ptr<const TopicList> topic_list(Clock::time_point since) final {
    return cluster_.topics.topics(since);
  }
  TopicLedger& ledger() final { return cluster_.ledger; }
  std::optional<Address> address_of(int32_t broker) final { return cluster_.address_for(listener(), broker); }
  std::unique_ptr<Surroundings> detach() final;
  bool is_broker_address(std::string_view text) final;

  std::optional<std::string> refuse_login_attempt() final;
  std::optional<std::string> admit(const Caller& caller, std::string_view login) final;
  void login_failed(std::string_view login, std::string_view reason) final;
  void refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) final;
  void topic_changed(const ApiSchema& api, const Topic& topic) final;

  Output::Owner reserve(size_t bytes) final;
  Clock::duration charge(const Namespace& home, Action action, size_t bytes) final;
  void count_request(size_t produced_bytes) final;
  void count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) final;

 protected:
  Worker& worker() const { return worker_; }
  Cluster& shared_cluster() const { return cluster_; }
  const ListenerConfig& listener_in(const Snapshot& snapshot) const {
    return snapshot.config->listeners[listener_];
  }
  const ListenerConfig& listener() const { return listener_in(worker_.snapshot()); }
  const std::optional<TlsContext>& listener_tls() const { return worker_.snapshot().tls[listener_]; }

  /// Counts the connection against its address, which a PROXY header may have replaced. Gives any refusal.
  std::optional<std::string> enter_from(std::optional<HostPort> client);
  /// Gives the reason if no broker is behind the port or name that the client used.
  std::optional<std::string> choose_route(std::string_view server_name);
  /// Whose queue its jobs join: its home's, or before the login its address's.
  const std::string& queue_key() const { return home_.empty() ? peer_.host : home_; }
  /// Expires with the connection.
  std::weak_ptr<const void> presence() const { return ticket_; }
  void log_close(std::string_view reason, bool routine);

 private:
  std::string who() const;

  Worker& worker_;
  Cluster& cluster_;
  size_t listener_;
  uint16_t port_;
  Route route_;
  HostPort peer_;
  std::string login_;
  std::string home_;
  std::shared_ptr<HomeCounters> home_counters_;  // null until it has been admitted
  Meters::Ticket ticket_;
  Meters::Ticket address_ticket_;
  Meters::Ticket home_ticket_;
};

}  // namespace tenantry
