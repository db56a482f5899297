#include "control/topics/topic_deletion.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/admin/groups.h"
#include "control/topics/rescan.h"
#include "tenancy/principal.h"

namespace tenantry {
namespace {

constexpr const char* changed_hands = "the topic has changed hands meanwhile";

void find_live_groups(AdminPool& admins, TopicInventory& inventory, ByName<DeletionOutcome>& outcomes) {
  std::vector<std::string> holders;
  for (const auto& [cluster, topics] : inventory.topics) {
    if (!topics.empty()) holders.push_back(cluster);
  }
  Unreachable silent;
  const auto live = admins.ask_each(holders, silent, [&](const std::string& cluster, ClusterAdmin& admin) {
    return live_groups_on(admin, keys_of(inventory.topics.at(cluster)));
  });
  // It is up, so it may well have consumers.
  if (!silent.empty())
    throw std::runtime_error("cannot tell which groups use the topic: " + describe(silent));
  for (const auto& [cluster, topics] : live) {
    for (const auto& [topic, groups] : topics) {
      std::vector<std::string>& all = outcomes[topic].blocker.groups;
      for (const std::string& group : groups) {
        if (std::ranges::count(all, group) == 0) all.push_back(group);
      }
    }
  }
}

/// Where the topic is now or, on a cluster that is down, was last seen. Nothing if it has left its namespace.
std::optional<Deletion> plan_deletion(const EffectiveConfig& seen_in, const EffectiveConfig& effective,
                                      const TopicInventory& inventory, const std::string& name) {
  const Owner owner = effective.policy().owner_of(Kind::topic, ClusterNameView(name));
  const Namespace* owner_then = seen_in.policy().owner_of(Kind::topic, ClusterNameView(name)).space;
  if (owner.space == nullptr || owner_then == nullptr || owner.space->id() != owner_then->id())
    return std::nullopt;
  Deletion deletion{
      owner.space->id(), local_name_of(owner, ClusterNameView(name)), {}, {}, seconds_since_1970()};
  if (const auto record = effective.state->topics.find(name); record != effective.state->topics.end())
    deletion.ids = record->second.ids;
  for (const auto& [cluster, facts] : places_of(inventory, *effective.state, name))
    deletion.ids[cluster] = to_hex(facts.id);
  std::erase_if(deletion.ids,
                [&](const auto& id) { return std::ranges::count(owner_then->clusters, id.first) == 0; });
  for (const auto& [cluster, id] : deletion.ids) deletion.pending.insert(cluster);
  return deletion;
}

void record_deletion(Draft& draft, const std::string& name, Deletion deletion) {
  if (const auto earlier = draft.state().deletions.find(name); earlier != draft.state().deletions.end()) {
    for (const std::string& cluster : earlier->second.pending) {
      if (deletion.ids.emplace(cluster, earlier->second.ids.at(cluster)).second)
        deletion.pending.insert(cluster);
    }
  }
  draft.put(key::deletion(name), object_for(deletion));
  if (draft.state().topics.contains(name)) draft.erase(key::topic(name));
}

}  // namespace

ByName<DeletionOutcome> delete_topics(StateStore& store, AdminPool& admins,
                                      const std::shared_ptr<const EffectiveConfig>& seen_in,
                                      const std::vector<std::string>& cluster_names,
                                      const std::string& spared) {
  ByName<DeletionOutcome> outcomes;
  std::set<std::string> names;
  std::set<std::string> clusters;
  for (const std::string& name : cluster_names) {
    const Namespace* space = seen_in->policy().owner_of(Kind::topic, ClusterNameView(name)).space;
    outcomes[name].blocker.fault = space != nullptr ? "" : changed_hands;
    // A namesake on a cluster that is not the namespace's stands alone.
    if (space == nullptr || (!spared.empty() && std::ranges::count(space->clusters, spared) == 0)) continue;
    names.insert(name);
    clusters.insert(space->clusters.begin(), space->clusters.end());
  }
  if (names.empty()) return outcomes;
  TopicInventory inventory = take_inventory(admins, seen_in->state,
                                            {.names = names, .clusters = {clusters.begin(), clusters.end()}});
  std::erase_if(inventory.unreachable, [&](const auto& down) { return !clusters.contains(down.first); });
  keep_to_own_clusters(inventory, seen_in->policy());
  if (!inventory.unreachable.empty() && (inventory.topics.empty() || !store.has_state())) {
    throw std::runtime_error(describe(inventory.unreachable));
  }
  find_live_groups(admins, inventory, outcomes);

  ByName<Deletion> deletions;
  const auto plan = [&](Draft& draft) {
    deletions.clear();
    for (const std::string& name : names) {
      DeletionOutcome& outcome = outcomes[name];
      if (!outcome.blocker.groups.empty()) continue;
      const std::optional<Deletion> deletion = plan_deletion(*seen_in, draft.before(), inventory, name);
      outcome.blocker.fault = deletion ? "" : changed_hands;
      outcome.existed = deletion && (!deletion->ids.empty() || draft.state().topics.contains(name));
      if (!outcome.existed) continue;
      record_deletion(draft, name, *deletion);
      deletions.emplace(name, *deletion);
    }
  };
  if (store.has_state()) {
    store.change(plan);
  } else {
    Draft unkept(seen_in);
    plan(unkept);
  }

  for (auto& [name, deletion] : deletions) {
    deletion.pending.erase(spared);
    outcomes[name].pending.assign(deletion.pending.begin(), deletion.pending.end());
    std::erase_if(deletion.pending,
                  [&](const std::string& cluster) { return inventory.unreachable.contains(cluster); });
  }
  RescanSummary summary;
  const ByName<std::set<std::string>> done = delete_by_id(admins, deletions, summary);
  for (const std::string& fault : summary.faults) spdlog::warn("{}", fault);
  for (const auto& entry : done) {
    std::erase_if(outcomes[entry.first].pending,
                  [&](const std::string& cluster) { return entry.second.contains(cluster); });
  }
  if (!store.has_state()) return outcomes;
  try {
    store.change([&](Draft& draft) { record_progress(draft, deletions, done, summary); });
  } catch (const std::exception& error) {
    spdlog::warn("a deletion is done, and will be recorded as done later: {}", error.what());
  }
  return outcomes;
}

}  // namespace tenantry
