#include "control/topics/rescan.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/bounded_topics.h"

namespace tenantry {
namespace {

struct Copy {
  std::string name;
  std::string source;
  TopicFacts facts;
};

struct Plan {
  std::shared_ptr<const Policy> policy;
  std::map<std::string, std::vector<Copy>> copies;  // by the cluster that lacks the topic
  std::map<std::string, std::vector<Copy>> growths;
};

Plan plan_copies(const EffectiveConfig& effective, const TopicInventory& inventory) {
  Plan plan{effective.config->policy};
  for (const std::string& name : inventory.names()) {
    const Namespace* space = effective.policy().owner_of(Kind::topic, ClusterNameView(name)).space;
    if (space == nullptr || !space->active || space->clusters.size() < 2 || !inventory.covers(space->id()))
      continue;
    std::map<std::string, TopicFacts> places = places_of(inventory, *effective.state, name);
    std::erase_if(places,
                  [&](const auto& place) { return std::ranges::count(space->clusters, place.first) == 0; });
    if (places.empty()) continue;
    const auto largest =
        std::ranges::max_element(places, {}, [](const auto& place) { return place.second.partitions; });
    const Copy copy{name, largest->first, largest->second};
    for (const std::string& cluster : space->clusters) {
      if (!inventory.topics.contains(cluster)) continue;
      const auto place = places.find(cluster);
      if (place == places.end()) {
        plan.copies[cluster].push_back(copy);
      } else if (place->second.partitions < copy.facts.partitions) {
        plan.growths[cluster].push_back(copy);
      }
    }
  }
  return plan;
}

void note_fault(RescanSummary& summary, std::string_view verb, const std::string& name,
                const std::string& cluster, const TopicOutcome& outcome) {
  summary.faults.push_back(
      fmt::format("cannot {} topic {} on cluster {}: {}", verb, name, cluster, outcome.message));
}

/// These settings name brokers of the source.
bool is_local_setting(const std::pair<const std::string, std::string>& setting) {
  return setting.first.ends_with(".throttled.replicas");
}

std::vector<NewTopic> describe_copies(AdminPool& admins, const std::vector<Copy>& copies, int32_t brokers,
                                      Unreachable& unreachable) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Copy& copy : copies) names[copy.source].push_back(copy.name);
  auto settings = admins.ask_each(
      keys_of(names), unreachable,
      [&](const std::string& cluster, ClusterAdmin& admin) { return admin.settings_of(names.at(cluster)); });
  std::vector<NewTopic> topics;
  for (const Copy& copy : copies) {
    const auto found = settings[copy.source].find(copy.name);
    if (found == settings[copy.source].end()) continue;
    std::erase_if(found->second, is_local_setting);
    topics.push_back(
        {copy.name, copy.facts.partitions, std::min(copy.facts.replication_factor, brokers), found->second});
  }
  return topics;
}

/// What it makes and grows goes into the inventory.
void copy_to(const std::string& cluster, AdminPool& admins, Plan& plan, TopicInventory& inventory,
             RescanSummary& summary) {
  const AdminPool::Loan admin = admins.borrow(cluster);
  TopicFactsByName& seen = inventory.topics.at(cluster);
  std::vector<NewTopic> topics = describe_copies(
      admins, plan.copies[cluster], static_cast<int32_t>(admin->broker_ids().size()), summary.unreachable);
  // What the source left to its brokers may be out of bounds on these.
  BoundedTopics bounded(*admin);
  for (NewTopic& topic : topics)
    topic = bounded.complete(topic, *plan.policy->owner_of(Kind::topic, ClusterNameView(topic.name)).space);
  const std::vector<TopicOutcome> outcomes = admin->create_topics(topics);
  for (size_t index = 0; index < topics.size(); ++index) {
    const std::string& name = topics[index].name;
    if (outcomes[index].error == ErrorCode::none) {
      seen[name] = outcomes[index].facts;
      summary.copied.push_back(name);
    } else if (outcomes[index].error != ErrorCode::topic_already_exists) {
      note_fault(summary, "create", name, cluster, outcomes[index]);
    }
  }
  for (const Copy& growth : plan.growths[cluster]) {
    const TopicOutcome outcome = admin->grow_topic(growth.name, growth.facts.partitions);
    if (outcome.error == ErrorCode::none) {
      seen[growth.name].partitions = growth.facts.partitions;
      summary.grown.push_back(growth.name);
    } else if (outcome.error != ErrorCode::invalid_partitions) {  // another replica has grown it first
      note_fault(summary, "grow", growth.name, cluster, outcome);
    }
  }
}

/// A topic whose deletion began while it was being copied must take its copies with it.
void add_copies_to_deletions(Draft& draft, const Plan& plan, const TopicInventory& inventory,
                             const std::vector<std::string>& copied) {
  const std::set<std::string_view> was_copied(copied.begin(), copied.end());
  for (const auto& [cluster, copies] : plan.copies) {
    for (const Copy& copy : copies) {
      const auto found = draft.state().deletions.find(copy.name);
      if (found == draft.state().deletions.end() || !was_copied.contains(copy.name)) continue;
      Deletion deletion = found->second;
      const auto source = deletion.ids.find(copy.source);
      const auto made = inventory.topics.at(cluster).find(copy.name);
      if (source == deletion.ids.end() || source->second != to_hex(copy.facts.id) ||
          made == inventory.topics.at(cluster).end())
        continue;
      deletion.ids[cluster] = to_hex(made->second.id);
      deletion.pending.insert(cluster);
      draft.put(key::deletion(copy.name), object_for(deletion));
    }
  }
}

void drop_spent_markers(Draft& draft, const TopicInventory& inventory, const ByName<Deletion>& spent) {
  const State& state = *draft.before().state;
  for (const auto& [name, deletion] : spent) {
    const auto found = draft.state().deletions.find(name);
    if (deletion.pending.empty() && found != draft.state().deletions.end() && found->second == deletion)
      draft.erase(key::deletion(name));
  }
  if (!inventory.unreachable.empty()) return;
  for (const auto& [name, heir] : inventory.known->released.front()) {
    if (places_of(inventory, state, name).empty()) draft.erase(key::released(Kind::topic, name));
  }
}

ByName<Deletion> unfinished_deletions(const TopicInventory& inventory,
                                      const std::vector<std::string>& clusters) {
  ByName<Deletion> unfinished;
  for (const auto& [name, known] : inventory.known->deletions) {
    if (!inventory.covers(known.space) || (inventory.only_names && !inventory.only_names->contains(name)))
      continue;
    Deletion deletion = known;
    std::erase_if(deletion.pending, [&](const std::string& cluster) {
      return inventory.unreachable.contains(cluster) || std::ranges::count(clusters, cluster) == 0;
    });
    if (!deletion.pending.empty()) unfinished.emplace(name, std::move(deletion));
  }
  return unfinished;
}

}  // namespace

TopicInventory take_inventory(AdminPool& admins, std::shared_ptr<const State> known,
                              const RescanScope& scope) {
  TopicInventory inventory{.known = std::move(known), .only_names = scope.names, .only_tenant = scope.tenant};
  for (const std::string& cluster : admins.clusters()) {
    if (!scope.clusters.empty() && std::ranges::count(scope.clusters, cluster) == 0)
      inventory.unreachable.emplace(cluster, "it was not asked");
  }
  inventory.topics =
      admins.ask_each(scope.clusters.empty() ? admins.clusters() : scope.clusters, inventory.unreachable,
                      [&](const std::string& /*cluster*/, ClusterAdmin& admin) {
                        return scope.names ? admin.topics_named({scope.names->begin(), scope.names->end()})
                                           : admin.all_topics();
                      });
  return inventory;
}

ByName<std::set<std::string>> delete_by_id(AdminPool& admins, const ByName<Deletion>& deletions,
                                           RescanSummary& summary) {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, deletion] : deletions) {
    for (const std::string& cluster : deletion.pending) names[cluster].push_back(name);
  }
  const auto outcomes = admins.ask_each(keys_of(names), summary.unreachable,
                                        [&](const std::string& cluster, ClusterAdmin& admin) {
                                          std::vector<std::string> ids;
                                          for (const std::string& name : names.at(cluster))
                                            ids.push_back(*from_hex(deletions.at(name).ids.at(cluster)));
                                          return admin.delete_topics(ids);
                                        });
  ByName<std::set<std::string>> done;
  for (const auto& [cluster, answers] : outcomes) {
    for (size_t index = 0; index < answers.size(); ++index) {
      const std::string& name = names.at(cluster)[index];
      const ErrorCode error = answers[index].error;
      if (error == ErrorCode::none || error == ErrorCode::unknown_topic_id ||
          error == ErrorCode::unknown_topic_or_partition) {
        done[name].insert(cluster);
      } else {
        note_fault(summary, "delete", name, cluster, answers[index]);
      }
    }
  }
  return done;
}

void record_progress(Draft& draft, const ByName<Deletion>& deletions,
                     const ByName<std::set<std::string>>& done, RescanSummary& summary) {
  for (const auto& [name, clusters] : done) {
    const auto found = draft.state().deletions.find(name);
    if (found == draft.state().deletions.end()) continue;
    Deletion deletion = found->second;
    const TopicIds& deleted = deletions.at(name).ids;
    const size_t finished = std::erase_if(deletion.pending, [&, &rid = clusters](const std::string& cluster) {
      return rid.contains(cluster) && deleted.at(cluster) == deletion.ids.at(cluster);
    });
    if (finished == 0) continue;
    deletion.since = seconds_since_1970();
    draft.put(key::deletion(name), object_for(deletion));
    if (deletion.pending.empty()) summary.deleted.push_back(name);
  }
}

RescanSummary rescan(StateStore& store, AdminPool& admins, const RescanScope& scope) {
  TopicInventory inventory = take_inventory(admins, store.latest()->state, scope);
  RescanSummary work;
  const ByName<Deletion> deletions = unfinished_deletions(inventory, admins.clusters());
  const ByName<std::set<std::string>> done = delete_by_id(admins, deletions, work);

  Plan plan = scope.copies ? plan_copies(*store.effective(), inventory) : Plan{};
  for (const std::string& cluster : admins.clusters()) {
    if (!plan.copies.contains(cluster) && !plan.growths.contains(cluster)) continue;
    try {
      copy_to(cluster, admins, plan, inventory, work);
    } catch (const std::runtime_error& error) {
      work.unreachable.emplace(cluster, error.what());
    }
  }

  RescanSummary summary;
  store.change([&](Draft& draft) {
    add_copies_to_deletions(draft, plan, inventory, work.copied);
    summary = record_inventory(draft, inventory);
    record_progress(draft, deletions, done, summary);
    if (!scope.names && scope.tenant.empty()) drop_spent_markers(draft, inventory, scope.spent);
  });
  for (const std::vector<std::string>* own : {&work.copied, &work.grown}) {
    const std::set<std::string_view> told(own->begin(), own->end());
    std::erase_if(summary.updated, [&](const std::string& name) { return told.contains(name); });
  }
  summary.copied = std::move(work.copied);
  summary.grown = std::move(work.grown);
  summary.faults = std::move(work.faults);
  summary.unreachable.merge(work.unreachable);
  return summary;
}

}  // namespace tenantry
