#include "proxy/connection/connection_host.h"

#include <spdlog/spdlog.h>

namespace tenantry {
namespace {

std::optional<std::string> take(QuotaManager::TicketOrReason result, QuotaManager::Ticket& ticket) {
  if (std::string* reason = std::get_if<std::string>(&result)) return std::move(*reason);
  ticket = std::get<QuotaManager::Ticket>(std::move(result));
  return std::nullopt;
}

}  // namespace

ConnectionHost::ConnectionHost(Worker& worker, AcceptedSocket& accepted)
    : ProxyEnvironment(worker.services(), *accepted.cluster, accepted.listener, std::move(accepted.peer)),
      worker_(worker),
      port_(accepted.port),
      account_(services().quotas.strangers()),
      ticket_(std::move(accepted.ticket)) {
  worker_.counters().connections.add();
}

ConnectionHost::~ConnectionHost() {
  leave();
  worker_.counters().connections.subtract();
}

std::optional<std::string> ConnectionHost::enter_from(std::optional<HostPort> client) {
  if (client) identity().peer = std::move(*client);
  return take(services().quotas.enter_from(identity().peer.host, limits()), address_ticket_);
}

void ConnectionHost::leave() noexcept {
  address_ticket_.reset();
  if (std::exchange(home_ticket_, nullptr)) identity().counters->connections.subtract();
}

std::optional<std::string> ConnectionHost::choose_route(std::string_view server_name) {
  routes_version_ = shared_cluster().brokers.routes_version();
  const std::shared_ptr<const ClusterView> view = cluster();
  if (!view) return fmt::format("cluster {} cannot be reached", listener().cluster);
  std::variant<Route, std::string> found = find_route(listener(), *view, port_, server_name);
  if (std::string* reason = std::get_if<std::string>(&found)) return std::move(*reason);
  route_ = std::get<Route>(found);
  return std::nullopt;
}

bool ConnectionHost::port_has_passed_on() {
  const uint64_t version = shared_cluster().brokers.routes_version();
  if (!route_.broker || std::exchange(routes_version_, version) == version) return false;
  const std::variant<Route, std::string> found = find_route(listener(), *cluster(), port_, "");
  const Route* route = std::get_if<Route>(&found);
  return route != nullptr && route->broker && route->broker != route_.broker;
}

LookupOrigin ConnectionHost::origin(int32_t broker) const {
  return {services(), shared_cluster(), listener().cluster, identity().home, broker, presence()};
}

std::optional<std::string> ConnectionHost::ration_login(std::string_view login, bool proved) {
  const int64_t limit = limits().failed_logins_per_minute;
  if (services().quotas.logins.may_answer(identity().peer.host, login, proved, limit, now()))
    return std::nullopt;
  return fmt::format("its address is over the limit of {} (failed_logins_per_minute)", limit);
}

std::optional<std::string> ConnectionHost::admit(const Principal& principal, std::string_view login) {
  Identity& client = identity();
  client.login = login;
  client.home = principal.home().id();
  client.counters = worker_.counters().of_home(client.home);
  account_ = services().quotas.account_of(client.home, now());
  std::optional<std::string> reason =
      take(QuotaManager::enter_home(account_, principal.home()), home_ticket_);
  if (reason) {
    client.counters->refused_connections.add();
  } else {
    worker_.counters().logins.add();
    client.counters->connections.add();
  }
  services().audit_log.audit({.event = reason ? "refusal" : "login",
                              .login = client.login,
                              .address = client.peer.text(),
                              .home = client.home,
                              .reason = reason.value_or(""),
                              .tenant_reason = reason.value_or("")});
  return reason;
}

void ConnectionHost::login_failed(std::string_view login, std::string_view reason) {
  worker_.counters().failed_logins.add();
  services().audit_log.audit({.event = "login_failed",
                              .login = login,
                              .address = identity().peer.text(),
                              .home = identity().home,
                              .reason = reason,
                              .tenant_reason = reason});
}

void ConnectionHost::count_throttle(Clock::duration delay) {
  identity().counters->throttles.add();
  identity().counters->throttle_microseconds.add(
      static_cast<uint64_t>(std::chrono::ceil<std::chrono::microseconds>(delay).count()));
}

void ConnectionHost::count_request(size_t produced_bytes) {
  identity().counters->requests.add();
  identity().counters->produced_bytes.add(produced_bytes);
}

void ConnectionHost::count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) {
  identity().counters->fetched_bytes.add(fetched_bytes);
  worker_.counters().latencies_of(api).add(taken);
}

void ConnectionHost::log_close(std::string_view reason, bool routine) {
  if (!routine) worker_.counters().faulty_closes.add();
  const auto level = routine ? spdlog::level::debug : spdlog::level::warn;
  if (spdlog::should_log(level) && services().audit_log.may_log("close", identity().home)) {
    spdlog::log(level, "closed the connection of {}: {}", who(), reason);
  }
}

}  // namespace tenantry
