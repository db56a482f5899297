// Answers a conversation's questions about the process, for one connection.
#pragma once

#include "proxy/connection/lookups.h"
#include "proxy/connection/proxy_environment.h"
#include "proxy/connection/worker.h"
#include "proxy/services/routing.h"
#include "proxy/session/session_host.h"

namespace tenantry {

class ConnectionHost : public SessionHost, protected ProxyEnvironment {
 public:
  ConnectionHost(Worker& worker, AcceptedSocket& accepted);
  ~ConnectionHost() override;

  Clock::time_point now() const final { return worker_.now(); }
  WallTime wall_time() const final { return std::chrono::system_clock::now(); }
  const Limits& limits() const final { return snapshot().config->limits; }
  const Authorities& authorities() const final { return snapshot().authorities; }
  std::shared_ptr<const ClusterView> cluster() const final { return shared_cluster().brokers.view(); }
  std::optional<int32_t> broker_id() const final { return route_.broker; }
  RuleEnvironment& environment() final { return *this; }
  std::shared_ptr<RuleEnvironment> detach() final { return copy_with(worker_.shared_snapshot()); }
  HomeAccount& account() final { return *account_; }

  std::optional<std::string> ration_login(std::string_view login, bool proved) final;
  std::optional<std::string> admit(const Principal& principal, std::string_view login) final;
  void login_failed(std::string_view login, std::string_view reason) final;

  void count_throttle(Clock::duration delay) final;
  void count_request(size_t produced_bytes) final;
  void count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) final;

 protected:
  Worker& worker() const { return worker_; }
  const Snapshot& snapshot() const final { return worker_.snapshot(); }
  const std::optional<TlsContext>& listener_tls() const { return snapshot().tls[listener_index()]; }

  /// Counts the connection against its address, which a PROXY header may have replaced. Gives any refusal.
  std::optional<std::string> enter_from(std::optional<HostPort> client);
  /// Stops counting it against its address and its home.
  void leave() noexcept;
  /// Gives the reason if no broker is behind the port or name that the client used.
  std::optional<std::string> choose_route(std::string_view server_name);
  /// Whether the port that the client used now stands for another broker.
  bool port_has_passed_on();
  /// Whose queue its jobs join: its home's, or before the login its address's.
  const std::string& queue_key() const {
    return identity().home.empty() ? identity().peer.host : identity().home;
  }
  /// Expires with the connection.
  std::weak_ptr<const void> presence() const { return ticket_; }
  LookupOrigin origin(int32_t broker) const;
  void log_close(std::string_view reason, bool routine);

 private:
  Worker& worker_;
  uint16_t port_;
  Route route_;
  uint64_t routes_version_ = 0;
  std::shared_ptr<HomeAccount> account_;
  QuotaManager::Ticket ticket_;
  QuotaManager::Ticket address_ticket_;
  QuotaManager::Ticket home_ticket_;
};

}  // namespace tenantry
