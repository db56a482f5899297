#include "proxy/connection_host.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "proxy/detached_listing.h"

namespace tenantry {
namespace {

std::optional<std::string> take(Meters::TicketOrReason result, Meters::Ticket& ticket) {
  if (std::string* reason = std::get_if<std::string>(&result)) return std::move(*reason);
  ticket = std::get<Meters::Ticket>(std::move(result));
  return std::nullopt;
}

}  // namespace

ConnectionHost::ConnectionHost(Worker& worker, Arrival& arrival)
    : worker_(worker),
      cluster_(*arrival.cluster),
      listener_(arrival.listener),
      port_(arrival.port),
      peer_(std::move(arrival.peer)),
      ticket_(std::move(arrival.ticket)) {
  worker_.counters().connections.add();
}

ConnectionHost::~ConnectionHost() {
  worker_.counters().connections.subtract();
  if (home_counters_) home_counters_->connections.subtract();
}

std::optional<std::string> ConnectionHost::enter_from(std::optional<HostPort> client) {
  if (client) peer_ = std::move(*client);
  if (std::optional<std::string> reason =
          listener().fixed_client.empty() ? refuse_login_attempt() : std::nullopt)
    return reason;
  return take(worker_.services().meters.enter_from(peer_.host, limits()), address_ticket_);
}

std::optional<std::string> ConnectionHost::choose_route(std::string_view server_name) {
  const std::shared_ptr<const ClusterView> view = cluster();
  if (!view) return fmt::format("cluster {} cannot be reached", listener().cluster);
  std::variant<Route, std::string> found = find_route(listener(), *view, port_, server_name);
  if (std::string* reason = std::get_if<std::string>(&found)) return std::move(*reason);
  route_ = std::get<Route>(found);
  return std::nullopt;
}

std::unique_ptr<Surroundings> ConnectionHost::detach() {
  return detached_surroundings(worker_.shared_snapshot(), listener_, cluster_);
}

bool ConnectionHost::is_broker_address(std::string_view text) {
  const std::shared_ptr<const ClusterView> view = cluster();
  return std::ranges::any_of(view->brokers,
                             [&](const auto& broker) { return broker.second.address.text() == text; });
}

std::optional<std::string> ConnectionHost::refuse_login_attempt() {
  if (worker_.services().meters.may_try_login(peer_.host, limits(), now())) return std::nullopt;
  return fmt::format("its address is over the limit of {} (failed_logins_per_minute)",
                     limits().failed_logins_per_minute);
}

std::optional<std::string> ConnectionHost::admit(const Caller& caller, std::string_view login) {
  Services& services = worker_.services();
  login_ = login;
  home_ = caller.home().id();
  std::optional<std::string> reason = take(services.meters.enter_home(caller.home()), home_ticket_);
  std::shared_ptr<HomeCounters> counters = worker_.counters().of_home(home_);
  if (reason) {
    counters->refused_connections.add();
  } else {
    worker_.counters().logins.add();
    counters->connections.add();
    home_counters_ = std::move(counters);
  }
  services.journal.audit({.event = reason ? "refusal" : "login",
                          .login = login_,
                          .address = peer_.text(),
                          .home = home_,
                          .reason = reason.value_or("")});
  return reason;
}

void ConnectionHost::login_failed(std::string_view login, std::string_view reason) {
  Services& services = worker_.services();
  worker_.counters().failed_logins.add();
  services.meters.count_failed_login(peer_.host, limits(), now());
  services.journal.audit(
      {.event = "login_failed", .login = login, .address = peer_.text(), .home = home_, .reason = reason});
}

void ConnectionHost::refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) {
  home_counters_->refusals.add();
  Journal& journal = worker_.services().journal;
  const std::string error = name_of(refusal.code);
  journal.audit({"refusal", login_, peer_.text(), home_, api.name, name, error, refusal.reason});
  if (journal.may_log("refusal", home_)) {
    spdlog::info("refused {} of {} to {} with {}: {}", api.name, printable(name), who(), error,
                 refusal.reason);
  }
}

void ConnectionHost::topic_changed(const ApiSchema& api, const Topic& topic) {
  if (api.key == Api::create_topics || api.key == Api::delete_topics) cluster_.topics.expire_topics();
  worker_.services().steward->topic_changed(listener().cluster, api.key, topic.cluster_name);
  worker_.services().journal.audit(
      {.event = "topic_change",
       .login = login_,
       .address = peer_.text(),
       .home = home_,
       .api = api.name,
       .name = topic.cluster_name,
       .reason = api.key == Api::metadata || api.key == Api::streams_group_heartbeat
                     ? "auto-creation was requested"
                     : ""});
}

Output::Owner ConnectionHost::reserve(size_t bytes) {
  if (static_cast<int64_t>(bytes) > limits().buffered_bytes / 2) {
    throw std::length_error(
        fmt::format("a frame of {} bytes must be held, and a namespace may hold {} (half of buffered_bytes)",
                    bytes, limits().buffered_bytes / 2));
  }
  return worker_.services().meters.reserve(home_, bytes, limits());
}

Clock::duration ConnectionHost::charge(const Namespace& home, Action action, size_t bytes) {
  const Clock::duration wait = worker_.services().meters.charge(home, action, bytes, now());
  if (wait > Clock::duration::zero()) {
    home_counters_->throttles.add();
    home_counters_->throttle_microseconds.add(
        static_cast<uint64_t>(std::chrono::ceil<std::chrono::microseconds>(wait).count()));
  }
  return wait;
}

void ConnectionHost::count_request(size_t produced_bytes) {
  home_counters_->requests.add();
  home_counters_->produced_bytes.add(produced_bytes);
}

void ConnectionHost::count_reply(const ApiSchema& api, size_t fetched_bytes, Clock::duration taken) {
  home_counters_->fetched_bytes.add(fetched_bytes);
  worker_.counters().latencies_of(api).add(taken);
}

std::string ConnectionHost::who() const {
  return login_.empty() ? peer_.text() : fmt::format("{} at {}", printable(login_), peer_.text());
}

void ConnectionHost::log_close(std::string_view reason, bool routine) {
  if (!routine) worker_.counters().faulty_closes.add();
  const auto level = routine ? spdlog::level::debug : spdlog::level::warn;
  if (spdlog::should_log(level) && worker_.services().journal.may_log("close", home_)) {
    spdlog::log(level, "closed the connection of {}: {}", who(), reason);
  }
}

}  // namespace tenantry
