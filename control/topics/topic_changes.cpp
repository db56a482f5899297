#include "control/topics/topic_changes.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/bounded_topics.h"
#include "control/topics/rescan.h"
#include "http/api_error.h"
#include "tenancy/limit_layers.h"
#include "tenancy/name_syntax.h"
#include "tenancy/topics/topic_quota.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {
namespace {

using Outcomes = std::map<std::string, TopicOutcome>;

/// With no record the prefixes decide, and could take the topic out from under its namespace's limits.
void require_limits_kept(const Policy& declared, const std::string& cluster_name, const TopicRecord& record) {
  const Namespace* space = declared.find_namespace(record.space);
  if (space == nullptr || !record.active ||
      declared.owner_of(Kind::topic, ClusterNameView(cluster_name)).space == space)
    return;
  if (limits_stored_topics(*space) || !space->is_open() || !space->effective.topic_settings.empty() ||
      LimitLayers(declared.spec(), *space).is_restricted_by_platform()) {
    throw ApiError(Status::forbidden,
                   fmt::format("an operator of tenant {} may not take a topic out of a namespace that is "
                               "closed, throttled or has limits on topics",
                               space->tenant),
                   {space->tenant});
  }
}

void check_new_name(const Policy& policy, const Namespace& space, const std::string& name,
                    const std::string& cluster_name) {
  if (!is_valid_topic(name)) {
    throw ApiError(
        Status::bad_request,
        fmt::format("{} is not a topic's name; use 1 to 249 of A-Z a-z 0-9 . _ -", printable(name)),
        {space.tenant});
  }
  if (!is_valid_topic(cluster_name)) {
    throw ApiError(Status::bad_request,
                   fmt::format("with its namespace's prefix the name has {} characters, and Kafka allows {}",
                               cluster_name.size(), max_topic_length),
                   {space.tenant});
  }
  if (const std::optional<Refusal> refusal = check_new_local_name(space, name))
    throw ApiError(Status::bad_request, refusal->reason, {space.tenant});
  const Owner owner = policy.owner_of(Kind::topic, ClusterNameView(cluster_name));
  if (owner.space != &space || is_hidden(owner, ClusterNameView(cluster_name)) ||
      policy.clashes_beyond(space, ClusterNameView(cluster_name))) {
    const Namespace* holder =
        owner.space != &space ? owner.space : policy.folded_owner_of(ClusterNameView(cluster_name));
    throw ApiError(
        Status::conflict,
        fmt::format("its cluster name {} is not namespace {}'s to use, with '.' and '_' read alike",
                    cluster_name, space.id()),
        {space.tenant, holder != nullptr ? holder->tenant : ""});
  }
}

void require_local(const std::shared_ptr<const Policy>& policy, const Namespace& space,
                   const std::string& name) {
  const Principal resident(
      policy, std::make_shared<const Client>(Client{.tenant = space.tenant, .home = space.id()}));
  const OrRefusal<ClusterName> meant = resident.locate_topic(ClientNameView(name));
  if (const auto* found = std::get_if<ClusterName>(&meant);
      found != nullptr && *found == cluster_name_of(space, name))
    return;
  throw ApiError(
      Status::bad_request,
      fmt::format(R"(the clients of namespace {0} could not write this name, since they read one with two )"
                  R"(dots as tenant.namespace.topic; add "{1}.*" to its local_names first, or give )"
                  R"(`--qualified` if they are to write {2}{3})",
                  space.id(), name.substr(0, name.find('.')), space.default_prefix(), name),
      {space.tenant});
}

void check_settings(const Namespace& space, const NewTopic& topic) {
  TopicSettings settings = topic.settings;
  if (topic.replication_factor > 0)
    settings[std::string(replication_factor_setting)] = std::to_string(topic.replication_factor);
  for (const auto& [name, value] : settings) {
    if (const std::optional<Refusal> refusal = check_setting(space, name, value))
      throw ApiError(Status::bad_request, refusal->reason, {space.tenant});
  }
}

void require_room(const Policy& policy, const Namespace& space, AdminPool& admins,
                  const std::vector<std::string>& clusters, const std::string& cluster_name,
                  int32_t partitions) {
  if (!limits_topics(space)) return;
  for (const std::string& cluster : clusters) {
    TopicList existing;
    for (const auto& [name, facts] : admins.borrow(cluster)->all_topics())
      existing.partitions.emplace(name, facts.partitions);
    const Topic topic{.space = &space, .cluster_name = ClusterName(cluster_name)};
    TopicQuota::Tally tally;
    const std::optional<Refusal> refusal =
        TopicQuota().admit(policy, existing, {topic, partitions, true}, Clock::now(), tally);
    if (refusal) throw ApiError(Status::conflict, refusal->reason, {space.tenant});
  }
}

[[noreturn]] void throw_refusal(const Namespace& space, const std::string& cluster,
                                const TopicOutcome& outcome) {
  const std::string message =
      fmt::format("cluster {} answers {}: {}", cluster, name_of(outcome.error), outcome.message);
  if (outcome.error == ErrorCode::request_timed_out) throw std::runtime_error(message);
  throw ApiError(outcome.error == ErrorCode::topic_already_exists ? Status::conflict : Status::bad_request,
                 message, {space.tenant});
}

/// A dry run, which every cluster that answers must pass.
void require_all(const Namespace& space, const Outcomes& outcomes, const Unreachable& unreachable) {
  if (outcomes.empty()) throw std::runtime_error(describe(unreachable));
  for (const auto& [cluster, outcome] : outcomes) {
    if (outcome.error != ErrorCode::none) throw_refusal(space, cluster, outcome);
  }
}

/// Leaves only the clusters that did it, of which there must be one. A rescan sees to the others.
void require_one(const Namespace& space, Outcomes& outcomes, Unreachable& unreachable) {
  const auto failed = [](const auto& outcome) { return outcome.second.error != ErrorCode::none; };
  if (std::ranges::all_of(outcomes, failed)) require_all(space, outcomes, unreachable);
  for (const auto& outcome : outcomes) {
    if (failed(outcome)) unreachable.emplace(outcome.first, outcome.second.message);
  }
  std::erase_if(outcomes, failed);
}

/// `amend` changes the topic's record, which is made if there is none.
TopicRecord record_topic(StateStore& store, const TopicPath& path, const std::string& cluster_name,
                         const std::function<void(TopicRecord&)>& amend) {
  TopicRecord record;
  store.change([&](Draft& draft) {
    const Owner owner = draft.before().policy().owner_of(Kind::topic, ClusterNameView(cluster_name));
    if (owner.space == nullptr || owner.space->id() != path.space) {
      throw ApiError(Status::conflict,
                     fmt::format("Kafka has changed topic {}, but meanwhile the name has left namespace {}",
                                 cluster_name, path.space),
                     {tenant_in(path.space)});
    }
    const auto found = draft.state().topics.find(cluster_name);
    record = found != draft.state().topics.end()
                 ? found->second
                 : TopicRecord{path.space, local_name_of(owner, ClusterNameView(cluster_name))};
    record.active = true;
    amend(record);
    draft.put(key::topic(cluster_name), object_for(record));
  });
  return record;
}

}  // namespace

void require_open(const Namespace& space) {
  if (!space.active)
    throw ApiError(Status::conflict, fmt::format("namespace {} is inactive; activate it first", space.id()),
                   {space.tenant});
  if (!space.is_open())
    throw ApiError(Status::conflict, fmt::format("namespace {} is suspended; resume it first", space.id()),
                   {space.tenant});
}

const Namespace& namespace_in(const Policy& policy, const std::string& id) {
  const Namespace* space = policy.find_namespace(id);
  if (space == nullptr)
    throw ApiError(Status::not_found, "there is no namespace " + printable(id), {tenant_in(id)});
  return *space;
}

std::string cluster_name_in(const Policy& policy, const TopicPath& path) {
  const Namespace& space = namespace_in(policy, path.space);
  std::string cluster_name = cluster_name_of(space, path.name).text();
  if (!is_valid_topic(path.name) || !is_valid_topic(cluster_name) ||
      policy.owner_of(Kind::topic, ClusterNameView(cluster_name)).space != &space) {
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {tenant_in(path.space)});
  }
  return cluster_name;
}

TopicChange create_topic(StateStore& store, AdminPool& admins, const TopicPath& path, NewTopic wanted,
                         bool is_qualified) {
  const std::shared_ptr<const EffectiveConfig> effective = store.latest();
  const Namespace& space = namespace_in(effective->policy(), path.space);
  require_open(space);
  wanted.name = cluster_name_of(space, path.name).text();
  check_new_name(effective->policy(), space, path.name, wanted.name);
  if (!is_qualified) require_local(effective->config->policy, space, path.name);
  check_settings(space, wanted);

  Unreachable unreachable;
  const auto create = [&](const std::vector<std::string>& clusters, bool dry_run) {
    return admins.ask_each(clusters, unreachable, [&](const std::string& /*cluster*/, ClusterAdmin& admin) {
      return admin.create_topics({BoundedTopics(admin).complete(wanted, space)}, dry_run).front();
    });
  };
  const Outcomes trials = create(space.clusters, true);
  require_all(space, trials, unreachable);
  // The clusters' defaults may differ, and the topic must be the same on each.
  for (const auto& [cluster, trial] : trials)
    wanted.partitions = std::max(wanted.partitions, trial.facts.partitions);
  require_room(effective->policy(), space, admins, keys_of(trials), wanted.name, wanted.partitions);

  // One cluster first: of two replicas that make the topic at once, it accepts exactly one.
  std::vector<std::string> clusters = keys_of(trials);
  Outcomes made = create({clusters.front()}, false);
  require_all(space, made, unreachable);
  made.merge(create({clusters.begin() + 1, clusters.end()}, false));
  require_one(space, made, unreachable);
  TopicRecord record = record_topic(store, path, wanted.name, [&](TopicRecord& next) {
    next.partitions = wanted.partitions;
    for (const auto& [cluster, outcome] : made) next.ids[cluster] = to_hex(outcome.facts.id);
  });
  return {wanted.name, std::move(record), keys_of(unreachable)};
}

TopicChange grow_topic(StateStore& store, AdminPool& admins, const TopicPath& path, int32_t partitions) {
  const std::shared_ptr<const EffectiveConfig> effective = store.latest();
  const Namespace& space = namespace_in(effective->policy(), path.space);
  const std::string cluster_name = cluster_name_in(effective->policy(), path);
  require_open(space);
  TopicInventory inventory =
      take_inventory(admins, effective->state, {.names = std::set{cluster_name}, .clusters = space.clusters});
  Unreachable& unreachable = inventory.unreachable;
  std::erase_if(unreachable,
                [&](const auto& down) { return std::ranges::count(space.clusters, down.first) == 0; });
  const std::map<std::string, TopicFacts> places = places_of(inventory, *effective->state, cluster_name);
  if (places.empty() && !unreachable.empty()) throw std::runtime_error(describe(unreachable));
  if (places.empty())
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {tenant_in(path.space)});
  for (const auto& [cluster, facts] : places) {
    if (facts.partitions >= partitions) {
      throw ApiError(
          Status::bad_request,
          fmt::format("topic {} has {} partitions, and can only gain more", path.text(), facts.partitions),
          {tenant_in(path.space)});
    }
  }
  require_room(effective->policy(), space, admins, keys_of(places), cluster_name, partitions);

  const auto grow = [&](const std::vector<std::string>& clusters, bool dry_run) {
    return admins.ask_each(clusters, unreachable, [&](const std::string& /*cluster*/, ClusterAdmin& admin) {
      return admin.grow_topic(cluster_name, partitions, dry_run);
    });
  };
  const Outcomes trials = grow(keys_of(places), true);
  require_all(space, trials, unreachable);
  Outcomes grown = grow(keys_of(trials), false);
  require_one(space, grown, unreachable);
  TopicRecord record = record_topic(store, path, cluster_name, [&](TopicRecord& next) {
    next.partitions = std::max(next.partitions, partitions);
    for (const auto& [cluster, facts] : places) next.ids[cluster] = to_hex(facts.id);
  });
  return {cluster_name, std::move(record), keys_of(unreachable)};
}

std::vector<SettingChange> change_settings(AdminPool& admins, const Policy& policy, const TopicPath& path,
                                           const SettingChanges& changes, bool dry_run) {
  const Namespace& space = namespace_in(policy, path.space);
  const std::string topic = cluster_name_in(policy, path);
  for (const auto& [name, value] : changes) {
    if (const std::optional<Refusal> refusal = value ? check_setting(space, name, *value) : std::nullopt)
      throw ApiError(Status::bad_request, refusal->reason, {space.tenant});
  }
  std::vector<SettingChange> done;
  std::map<std::string, SettingChanges> by_cluster;
  for (const std::string& cluster : space.clusters) {
    const AdminPool::Loan admin = admins.borrow(cluster);
    const std::map<std::string, TopicSetting> present = admin->all_settings_of(topic);
    if (present.empty()) continue;  // a rescan copies the topic with its settings
    const SettingChanges& wanted = by_cluster[cluster] = BoundedTopics(*admin).complete(changes, space);
    for (const auto& [name, value] : wanted) {
      // Kafka resets any word without complaint.
      if (!value && !present.contains(name))
        throw ApiError(Status::bad_request, "a topic has no setting " + printable(name), {space.tenant});
      done.push_back({cluster, name, present.contains(name) ? present.at(name).value : std::nullopt, value});
    }
    if (const TopicOutcome trial = admin->change_settings(topic, wanted, true);
        trial.error != ErrorCode::none)
      throw_refusal(space, cluster, trial);
  }
  if (by_cluster.empty())
    throw ApiError(Status::not_found, "there is no topic " + path.text(), {space.tenant});
  if (dry_run) return done;

  Unreachable failed;
  Outcomes outcomes =
      admins.ask_each(keys_of(by_cluster), failed, [&](const std::string& cluster, ClusterAdmin& admin) {
        return admin.change_settings(topic, by_cluster.at(cluster));
      });
  require_one(space, outcomes, failed);
  if (!failed.empty()) {
    throw std::runtime_error(fmt::format("the settings are changed only on {}, so run this again: {}",
                                         some_of(keys_of(outcomes)), describe(failed)));
  }
  return done;
}

std::string forget_topic(StateStore& store, const TopicPath& path, bool by_platform) {
  std::string cluster_name;
  store.change([&](Draft& draft) {
    const State& state = *draft.before().state;
    // By its record rather than by the policy, since its namespace may be gone.
    const auto record = std::ranges::find_if(state.topics, [&](const auto& entry) {
      return entry.second.space == path.space && entry.second.name == path.name;
    });
    if (record != state.topics.end()) {
      cluster_name = record->first;
      if (!by_platform) require_limits_kept(*draft.before().declared, cluster_name, record->second);
      return draft.erase(key::topic(cluster_name));
    }
    cluster_name = cluster_name_of(namespace_in(draft.before().policy(), path.space), path.name).text();
    const auto released = state.released.front().find(cluster_name);
    if (!by_platform || released == state.released.front().end() || released->second != path.space) {
      throw ApiError(Status::not_found, "there is no record of topic " + path.text(),
                     {tenant_in(path.space)});
    }
    draft.erase(key::released(Kind::topic, cluster_name));
  });
  return cluster_name;
}

}  // namespace tenantry
