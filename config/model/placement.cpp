#include "config/model/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "tenancy/fault.h"

namespace tenantry {

const std::string* cluster_for(const ListenerConfig& listener, const Namespace& home, size_t active) {
  const std::vector<std::string>& here = listener.clusters;
  if (listener.placement == Placement::fixed) return &here.front();
  if (listener.placement == Placement::failover && home.lives_on(here.at(active))) return &here[active];
  for (const std::string& cluster : home.clusters) {
    if (const auto found = std::ranges::find(here, cluster); found != here.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string> find_placement_faults(const std::vector<ListenerConfig>& listeners,
                                               const std::vector<Namespace>& namespaces) {
  const auto ids_of = [&](const auto& is_meant) {
    std::vector<std::string> ids;
    for (const Namespace& space : namespaces) {
      if (space.active && is_meant(space)) ids.push_back(space.id());
    }
    return ids;
  };
  const auto count_clusters = [](const ListenerConfig& listener, const Namespace& space) {
    return std::ranges::count_if(listener.clusters,
                                 [&](const std::string& one) { return space.lives_on(one); });
  };
  std::vector<std::string> faults;
  const std::vector<std::string> unreached = ids_of([&](const Namespace& space) {
    return std::ranges::none_of(listeners, [&](const auto& one) { return count_clusters(one, space) > 0; });
  });
  if (!unreached.empty()) {
    faults.push_back(fmt::format(
        R"(no listener has a cluster of {}, so no client can make a topic there; add one to a listener's "clusters")",
        some_of(unreached)));
  }
  for (const ListenerConfig& listener : listeners) {
    if (listener.placement != Placement::failover) continue;
    const std::vector<std::string> stuck = ids_of([&](const Namespace& space) {
      return count_clusters(listener, space) < std::ssize(listener.clusters);
    });
    if (stuck.empty()) continue;
    faults.push_back(fmt::format(
        R"(on listener {}, writes to {} cannot fail over; if they should, put {} in the namespace's "clusters")",
        listener.bind.text(), some_of(stuck), fmt::join(listener.clusters, " and ")));
  }
  return faults;
}

}  // namespace tenantry
