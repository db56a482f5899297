// What a policy with several clusters needs beyond what each of them does.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cli/doctor.h"
#include "cluster/admin/admin.h"
#include "config/model/placement.h"
#include "control/state/state_cache.h"

namespace tenantry {
namespace {

const ClusterConfig& cluster_named(const Config& config, const std::string& name) {
  return *std::ranges::find(config.clusters, name, &ClusterConfig::name);
}

using TopicsByCluster = std::map<std::string, TopicFactsByName>;

/// Each as its name, and its partitions on each cluster.
std::vector<std::string> find_unequal_topics(const Policy& policy, const TopicsByCluster& topics) {
  std::set<std::string> names;
  for (const auto& [cluster, held] : topics) {
    for (const auto& [name, facts] : held) names.insert(name);
  }
  std::vector<std::string> unequal;
  for (const std::string& name : names) {
    const Namespace* space = policy.owner_of(Kind::topic, ClusterNameView(name)).space;
    std::set<int32_t> counts;
    std::vector<std::string> places;
    for (const auto& [cluster, held] : topics) {
      if (space == nullptr || !space->active || !space->lives_on(cluster)) continue;
      const int32_t count = held.contains(name) ? held.at(name).partitions : 0;
      counts.insert(count);
      places.push_back(fmt::format("{} on {}", count, cluster));
    }
    if (counts.size() > 1) unequal.push_back(fmt::format("{} ({})", name, fmt::join(places, ", ")));
  }
  return unequal;
}

void check_failover(Diagnosis& report, const Config& config, const ListenerConfig& listener,
                    const std::map<std::string, ClusterView>& views) {
  TopicsByCluster topics;
  for (const std::string& name : listener.clusters) {
    if (views.at(name).brokers.empty()) continue;  // its own checks have failed
    ClusterAdmin admin(std::make_shared<const Upstream>(cluster_named(config, name)));
    topics[name] = admin.all_topics();
    if (!admin.speaks(Api::describe_producers)) {
      report.fail(
          fmt::format("cluster {} lacks DescribeProducers, so an idempotent producer cannot reconnect", name),
          "use Kafka 2.8 or later");
    }
  }
  if (const std::vector<std::string> unequal = find_unequal_topics(*config.policy, topics);
      !unequal.empty()) {
    report.fail(
        "topics differ in their partitions, so some writes would wait or fail: " + some_of(unequal),
        config.state ? "run `tenantry topic rescan`" : "make or grow them, or add [state] to have that done");
  } else if (topics.size() == listener.clusters.size()) {
    Diagnosis::pass("each topic has the same partitions on all of its clusters");
  }
  if (config.state && config.state->cache.empty() &&
      std::ranges::count(listener.clusters, config.state->cluster) > 0) {
    Diagnosis::warn(fmt::format("no replica can start while cluster {} is down", config.state->cluster),
                    "set cache in [state]");
  }
}

void check_cache(Diagnosis& report, const Config& config) {
  const std::filesystem::path& file = config.state->cache;
  Diagnosis::heading("state cache " + file.string());
  if (access(std::filesystem::absolute(file).parent_path().c_str(), W_OK | X_OK) != 0) {
    return report.fail("its folder cannot be written: " + describe_errno(errno),
                       "make the folder, and give it to the proxy's user");
  }
  if (std::error_code ignored; !std::filesystem::exists(file, ignored))
    return Diagnosis::pass("it does not exist yet; the proxy will write it");
  try {
    const WallTime now = std::chrono::system_clock::now();
    const CachedState cached =
        read_state_cache(*config.state, cluster_named(config, config.state->cluster), now);
    Diagnosis::pass("it holds the state as of " + to_rfc3339(cached.confirmed_at));
  } catch (const std::runtime_error& error) {
    Diagnosis::warn(error.what(), "start the proxy while the state's cluster is up, which writes it anew");
  }
}

}  // namespace

void check_placement(Diagnosis& report, const Config& config,
                     const std::map<std::string, ClusterView>& views) {
  if (config.state && !config.state->cache.empty()) check_cache(report, config);
  const std::vector<std::string> faults =
      find_placement_faults(config.listeners, config.policy->spec().namespaces);
  if (!faults.empty()) Diagnosis::heading("placement");
  for (const std::string& fault : faults) {
    const size_t end = fault.rfind("; ");
    Diagnosis::warn(fault.substr(0, end), fault.substr(end + 2));
  }
  for (const ListenerConfig& listener : config.listeners) {
    if (listener.placement != Placement::failover) continue;
    Diagnosis::heading("failover on " + listener.bind.text());
    try {
      check_failover(report, config, listener, views);
    } catch (const std::runtime_error& error) {
      report.fail(std::string("the checks could not finish: ") + error.what(), "run doctor again");
    }
  }
}

}  // namespace tenantry
