#include "control/topics/topic_inventory.h"

#include <algorithm>

#include "tenancy/principal.h"

namespace tenantry {
namespace {

template <typename T>
std::optional<T> look_up(const PersistentMap<std::string, T>& map, const std::string& name) {
  const T* found = map.get(name);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

/// A cluster that did not answer is taken to be as it was.
TopicRecord updated(TopicRecord record, const TopicInventory& inventory,
                    const std::map<std::string, TopicFacts>& places) {
  std::erase_if(record.ids, [&](const auto& id) { return !inventory.unreachable.contains(id.first); });
  if (record.ids.empty() && !places.empty()) record.partitions = 0;
  for (const auto& [cluster, facts] : places) {
    record.ids[cluster] = to_hex(facts.id);
    record.partitions = std::max(record.partitions, facts.partitions);
  }
  if (!record.ids.empty() || inventory.unreachable.empty()) record.active = !record.ids.empty();
  return record;
}

void record_new(Draft& draft, const TopicInventory& inventory, const std::string& name,
                const std::map<std::string, TopicFacts>& places, RescanSummary& summary) {
  const Owner owner = draft.before().policy().owner_of(Kind::topic, ClusterNameView(name));
  if (owner.space == nullptr) {
    if (!inventory.only_tenant.empty()) return;
    ++summary.topics;
    summary.unowned.push_back(name);
    return;
  }
  if (!inventory.covers(owner.space->id())) return;
  ++summary.topics;
  if (!owner.space->active) return;
  draft.put(key::topic(name),
            object_for(updated({owner.space->id(), local_name_of(owner, ClusterNameView(name))}, inventory,
                               places)));
  if (draft.state().released.front().contains(name)) draft.erase(key::released(Kind::topic, name));
  summary.recorded.push_back(name);
}

}  // namespace

std::set<std::string> TopicInventory::names() const {
  if (only_names) return *only_names;
  std::set<std::string> all;
  for (const auto& [cluster, facts] : topics) {
    for (const auto& topic : facts) all.insert(topic.first);
  }
  for (const auto& record : known->topics) all.insert(record.first);
  for (const auto& deletion : known->deletions) all.insert(deletion.first);
  return all;
}

bool TopicInventory::covers(std::string_view space_id) const {
  return only_tenant.empty() || space_id.starts_with(only_tenant + '/');
}

bool TopicInventory::is_outdated(const State& state, const std::string& cluster_name) const {
  return look_up(state.topics, cluster_name) != look_up(known->topics, cluster_name);
}

std::map<std::string, TopicFacts> places_of(const TopicInventory& inventory, const State& state,
                                            const std::string& cluster_name) {
  const auto deletion = state.deletions.find(cluster_name);
  const auto is_deleted = [&](const std::string& cluster, const TopicFacts& facts) {
    if (deletion == state.deletions.end()) return false;
    const auto id = deletion->second.ids.find(cluster);
    return id != deletion->second.ids.end() && id->second == to_hex(facts.id);
  };
  std::map<std::string, TopicFacts> places;
  for (const auto& [cluster, topics] : inventory.topics) {
    const auto found = topics.find(cluster_name);
    if (found != topics.end() && !is_deleted(cluster, found->second)) places.emplace(cluster, found->second);
  }
  return places;
}

RescanSummary record_inventory(Draft& draft, const TopicInventory& inventory) {
  RescanSummary summary{.unreachable = inventory.unreachable};
  const std::optional<StateConfig>& state = draft.before().files->state;
  for (const std::string& name : inventory.names()) {
    if (is_reserved(Kind::topic, ClusterNameView(name)) || (state && name == state->topic)) continue;
    const std::optional<TopicRecord> record = look_up(draft.state().topics, name);
    const std::map<std::string, TopicFacts> places = places_of(inventory, draft.state(), name);
    const bool outdated = inventory.is_outdated(draft.state(), name);
    if (!record) {
      if (!places.empty() && !outdated) record_new(draft, inventory, name, places, summary);
      continue;
    }
    if (!inventory.covers(record->space)) continue;
    if (!places.empty()) ++summary.topics;
    const TopicRecord next = updated(*record, inventory, places);
    if (outdated || next == *record) continue;
    draft.put(key::topic(name), object_for(next));
    (next.active == record->active ? summary.updated
     : next.active                 ? summary.reactivated
                                   : summary.deactivated)
        .push_back(name);
  }
  return summary;
}

void keep_to_own_clusters(TopicInventory& inventory, const Policy& policy) {
  const auto lives_on = [&](const std::string& name, const std::string& cluster) {
    const Namespace* space = policy.owner_of(Kind::topic, ClusterNameView(name)).space;
    return space != nullptr && std::ranges::count(space->clusters, cluster) > 0;
  };
  for (auto& seen : inventory.topics)
    std::erase_if(seen.second, [&](const auto& topic) { return !lives_on(topic.first, seen.first); });
}

int64_t seconds_since_1970() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace tenantry
