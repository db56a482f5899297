// Routes about the clusters, and which of them a failover listener uses.
#include <fmt/format.h>

#include <algorithm>

#include "control/api/handlers.h"
#include "control/policy/failover_pins.h"

namespace tenantry::api {
namespace {

int64_t seconds_in(Clock::duration time) {
  return std::chrono::floor<std::chrono::seconds>(time).count();
}

Json describe_cluster(const Call& call, const std::string& name) {
  const Config& files = *call.effective->files;
  const std::shared_ptr<const ClusterView> view = call.data_plane.brokers_of(name).view();
  const size_t reachable = count_reachable(view.get());
  Json listeners = Json::array();
  for (const ListenerConfig& listener : files.listeners) {
    if (std::ranges::count(listener.clusters, name) > 0) listeners.push_back(listener.bind.text());
  }
  Json state;
  if (const std::optional<StateAge> age = call.store.age(); age && files.state->cluster == name)
    state = {{"cached", age->is_cached}, {"age_seconds", seconds_in(age->unconfirmed_for)}};
  const auto is_here = [&](const Namespace& space) {
    return space.lives_on(name) && call.sees_tenant(space.tenant);
  };
  return {{"name", name},
          {"reachable", reachable > 0},
          {"brokers", view ? view->brokers.size() : 0},
          {"brokers_reachable", reachable},
          {"namespaces", std::ranges::count_if(call.policy().spec().namespaces, is_here)},
          {"listeners", std::move(listeners)},
          {"state", std::move(state)}};
}

Json describe_failover(const Call& call, size_t index) {
  const ListenerConfig& listener = call.effective->files->listeners.at(index);
  const Failover::Status status = call.data_plane.failover_of(index).status(Clock::now());
  Json clusters = Json::array();
  for (size_t at = 0; at < listener.clusters.size(); ++at) {
    clusters.push_back({{"name", listener.clusters[at]},
                        {"up", status.clusters[at].is_up},
                        {"seconds", seconds_in(status.clusters[at].lasted)}});
  }
  return {{"listener", listener.bind.text()},
          {"active", listener.clusters.at(status.active)},
          {"choice", call.failover_pins.is_local(index) ? "this replica only"
                     : status.is_pinned                 ? "pinned"
                                                        : "automatic"},
          {"switches", status.switches},
          {"clusters", std::move(clusters)}};
}

/// Those that have the cluster, if one is given.
std::vector<size_t> failover_listeners(const Call& call, const std::optional<std::string>& cluster) {
  const std::vector<ListenerConfig>& listeners = call.effective->files->listeners;
  std::vector<size_t> indexes;
  for (size_t index = 0; index < listeners.size(); ++index) {
    if (listeners[index].placement == Placement::failover &&
        (!cluster || std::ranges::count(listeners[index].clusters, *cluster) > 0))
      indexes.push_back(index);
  }
  return indexes;
}

Json override_choice(Call& call, const std::optional<std::string>& cluster) {
  call.require_platform_operator();
  if (!call.effective->files->has_failover())
    throw ApiError(Status::conflict, R"(no listener has "failover")", no_tenant());
  const std::vector<size_t> listeners = failover_listeners(call, cluster);
  if (listeners.empty())
    bad_request("no failover listener has the cluster " + printable(cluster.value_or("")));
  const std::string fault = call.failover_pins.set(listeners, cluster);
  Json warnings = Json::array();
  if (!fault.empty()) {
    warnings.push_back(fmt::format(
        "this holds on this replica only, until it restarts; give the same command to each, since {}",
        fault));
  }
  if (cluster && count_reachable(call.data_plane.brokers_of(*cluster).view().get()) == 0)
    warnings.push_back(fmt::format("cluster {} cannot be reached, and producers will wait for it", *cluster));
  return {
      {"pinned_to", or_null(cluster)}, {"all_replicas", fault.empty()}, {"warnings", std::move(warnings)}};
}

}  // namespace

Json list_clusters(Call& call) {
  std::vector<Row> rows;
  for (const std::string& name : call.admins.clusters())
    rows.push_back({name, [&] { return describe_cluster(call, name); }});
  return call.page(std::move(rows));
}

Json list_failovers(Call& call) {
  std::vector<Row> rows;
  for (const size_t index : failover_listeners(call, std::nullopt)) {
    rows.push_back({call.effective->files->listeners[index].bind.text(),
                    [&call, index] { return describe_failover(call, index); }});
  }
  return call.page(std::move(rows));
}

Json pin_failover(Call& call) {
  call.allow_only({"cluster"});
  return override_choice(call, call.required_text("cluster"));
}

Json unpin_failover(Call& call) {
  return override_choice(call, std::nullopt);
}

}  // namespace tenantry::api
