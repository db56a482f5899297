#include "proxy/connection/connection_host.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "config/model/placement.h"

namespace tenantry {
namespace {

std::optional<std::string> take(QuotaManager::TicketOrReason result, QuotaManager::Ticket& ticket) {
  if (std::string* reason = std::get_if<std::string>(&result)) return std::move(*reason);
  ticket = std::get<QuotaManager::Ticket>(std::move(result));
  return std::nullopt;
}

}  // namespace

ConnectionHost::ConnectionHost(Worker& worker, AcceptedSocket& accepted)
    : worker_(worker),
      info_{std::move(accepted.peer), accepted.listener, accepted.socket.get()},
      port_(accepted.port),
      account_(worker_.services().quotas.strangers()),
      ticket_(std::move(accepted.ticket)) {
  worker_.counters().connections.add();
}

ConnectionHost::~ConnectionHost() {
  leave();
  worker_.counters().connections.subtract();
}

BrokerWatch& ConnectionHost::brokers() const {
  return environment_ ? environment_->cluster().brokers : brokers_of(listener().clusters.front());
}

ListenerOffer ConnectionHost::offer() const {
  ListenerOffer offer{.may_fail_over = listener().placement == Placement::failover};
  for (const std::string& cluster : listener().clusters) {
    if (std::shared_ptr<const ClusterView> view = brokers_of(cluster).view())
      offer.clusters.push_back(std::move(view));
  }
  return offer;
}

bool ConnectionHost::is_broker(std::string_view cluster_id, int32_t node_id) const {
  return std::ranges::any_of(offer().clusters, [&](const std::shared_ptr<const ClusterView>& view) {
    if (view->cluster_id != cluster_id) return false;
    const std::variant<Route, std::string> found = find_route(listener(), *view, port_, server_name());
    const Route* route = std::get_if<Route>(&found);
    return route != nullptr && (route->broker ? *route->broker == node_id : view->brokers.contains(node_id));
  });
}

ServingCluster ConnectionHost::serving_cluster() const {
  const Placement placement = listener().placement;
  return {environment_->cluster().name, placement != Placement::fixed, placement == Placement::failover};
}

const std::string* ConnectionHost::place(const Namespace& home) const {
  const bool fails_over = listener().placement == Placement::failover;
  return cluster_for(listener(), home,
                     fails_over ? worker_.services().failovers.at(info_.listener).active() : 0);
}

bool ConnectionHost::belongs_elsewhere(const Namespace& home) const {
  const std::string* cluster = place(home);
  return cluster == nullptr || *cluster != environment_->cluster().name;
}

std::optional<std::string> ConnectionHost::enter_from(std::optional<HostPort> client) {
  if (client) info_.peer = std::move(*client);
  return take(worker_.services().quotas.enter_from(info_.peer.host, limits()), address_ticket_);
}

void ConnectionHost::leave() noexcept {
  address_ticket_.reset();
  if (std::exchange(login_ticket_, nullptr)) info_.counters->connections.subtract();
}

std::optional<std::string> ConnectionHost::choose_route() {
  const bool has_several = listener().placement != Placement::fixed;
  if (has_several && !environment_) {
    if (!offer().clusters.empty()) return std::nullopt;
    return fmt::format("none of the clusters {} can be reached", fmt::join(listener().clusters, ", "));
  }
  const uint64_t version = brokers().routes_version();
  const std::shared_ptr<const ClusterView> view = brokers().view();
  if (!view) return fmt::format("cluster {} cannot be reached", brokers().upstream()->config.name);
  routes_version_ = version;
  std::variant<Route, std::string> found = find_route(listener(), *view, port_, server_name());
  if (const Route* route = std::get_if<Route>(&found)) {
    route_ = *route;
  } else if (has_several) {
    // The client may know only the ports of another cluster's brokers, so any broker stands in.
    brokers().refresh();
  } else {
    return std::get<std::string>(std::move(found));
  }
  return std::nullopt;
}

bool ConnectionHost::port_has_passed_on() {
  const uint64_t version = brokers().routes_version();
  if (!routes_version_ || std::exchange(*routes_version_, version) == version) return false;
  const std::variant<Route, std::string> found =
      find_route(listener(), *brokers().view(), port_, server_name());
  const Route* route = std::get_if<Route>(&found);
  return route != nullptr && route->broker && route->broker != route_.broker;
}

ClusterLookups ConnectionHost::lookups(int32_t broker) const {
  return ClusterLookups(
      {worker_.services(), environment_->cluster(), info_.home, broker, presence(), info_.peer});
}

std::optional<std::string> ConnectionHost::limit_login(std::string_view login, bool proved) {
  const int64_t limit = limits().failed_logins_per_minute;
  if (worker_.services().quotas.logins.may_answer(info_.peer.host, login, proved, limit, now()))
    return std::nullopt;
  return fmt::format("its address is over the limit of {} (failed_logins_per_minute)", limit);
}

std::optional<std::string> ConnectionHost::check_home(const Namespace& home) const {
  if (place(home) != nullptr) return std::nullopt;
  return fmt::format("its home {} lives on cluster {}, which this listener does not serve", home.id(),
                     fmt::join(home.clusters, " and "));
}

std::optional<std::string> ConnectionHost::admit(const Principal& principal, std::string_view login) {
  info_.login = login;
  info_.home = principal.home().id();
  info_.counters = worker_.counters().of_home(info_.home);
  QuotaManager& quotas = worker_.services().quotas;
  account_ = quotas.account_of(info_.home);
  info_.accounts = quotas.quota_accounts_of(principal, now());
  if (counts_clients(*worker_.snapshot().config))
    traffic_ = worker_.traffic().of_client(info_.accounts.by_scope.front()->key);
  // `check_home` has passed.
  Cluster& cluster = worker_.services().clusters->at(*place(principal.home()));
  std::optional<std::string> reason = take(quotas.enter_as(principal, info_.accounts), login_ticket_);
  if (reason) {
    info_.counters->refused_connections.add();
  } else {
    environment_.emplace(worker_, cluster, info_);
    worker_.counters().logins.add();
    info_.counters->connections.add();
  }
  worker_.services().audit_log.audit({.event = reason ? "refusal" : "login",
                                      .login = info_.login,
                                      .address = info_.peer.text(),
                                      .home = info_.home,
                                      .reason = reason.value_or(""),
                                      .tenant_reason = reason.value_or("")});
  return reason;
}

void ConnectionHost::note_token(const Client& client, const TokenDigest& token) {
  if (counts_clients(*worker_.snapshot().config))
    token_ = worker_.services().token_activity.hold({client.login(), token});
}

void ConnectionHost::login_failed(std::string_view login, std::string_view reason) {
  was_refused_ = true;
  worker_.counters().failed_logins.add();
  worker_.services().audit_log.audit({.event = "login_failed",
                                      .login = login,
                                      .address = info_.peer.text(),
                                      .home = info_.home,
                                      .reason = reason,
                                      .tenant_reason = reason});
}

void ConnectionHost::count_throttle(Clock::duration delay) {
  info_.counters->throttles.add();
  info_.counters->throttle_microseconds.add(
      static_cast<uint64_t>(std::chrono::ceil<std::chrono::microseconds>(delay).count()));
}

void ConnectionHost::count_request(size_t produced_bytes) {
  info_.counters->requests.add();
  info_.counters->produced_bytes.add(produced_bytes);
  if (!traffic_) return;
  traffic_->requests.add();
  traffic_->produced_bytes.add(produced_bytes);
}

void ConnectionHost::count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) {
  info_.counters->fetched_bytes.add(fetched_bytes);
  if (traffic_) traffic_->fetched_bytes.add(fetched_bytes);
  worker_.counters().latencies_of(api).add(taken);
}

void ConnectionHost::log_close(std::string_view reason, bool routine) {
  if (!routine) worker_.counters().faulty_closes.add();
  if (!routine && info_.home.empty() && !was_refused_) {
    worker_.services().audit_log.note_failed_connection(
        info_.peer.text(), fmt::format("on listener {}, {}", listener().bind.text(), reason));
  }
  const auto level = routine ? spdlog::level::debug : spdlog::level::warn;
  if (spdlog::should_log(level) && worker_.services().audit_log.may_log("close", info_.home)) {
    spdlog::log(level, "closed the connection of {}: {}", info_.describe(), reason);
  }
}

}  // namespace tenantry
