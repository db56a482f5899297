#include "control/state/effective_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "tenancy/principal.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

using Pin = EffectiveConfig::Pin;

/// Indexed by Kind.
using NameSets = std::array<std::set<std::string_view>, all_kinds.size()>;

NameSets adopted_whole(const Policy& policy) {
  NameSets names;
  for (const Namespace& space : policy.spec().namespaces) {
    for (const Kind kind : all_kinds) {
      for (const NamePattern& pattern : space.adopted(kind)) {
        if (!pattern.is_stem) names.at(static_cast<size_t>(kind)).insert(pattern.text);
      }
    }
  }
  return names;
}

bool is_pinned(const Owner& owner, const std::set<std::string_view>& adopted,
               const std::string& cluster_name) {
  return owner.space != nullptr && (owner.pinned_as != nullptr || adopted.contains(cluster_name));
}

/// The namespace and local name under which a topic is recorded, or is being deleted, unless the declared
/// policy gives the same.
std::optional<Pin> pin_for(const std::string& cluster_name, const State& state, const Policy& declared) {
  Pin pin{Kind::topic, cluster_name};
  const Deletion* deletion = state.deletions.get(cluster_name);
  if (const TopicRecord* record = state.topics.get(cluster_name)) {
    pin.space = record->space;
    pin.local_name = record->name;
  } else if (deletion != nullptr && !deletion->pending.empty()) {
    pin.space = deletion->space;
    pin.local_name = deletion->name;
  } else {
    return std::nullopt;
  }
  const Namespace* space = declared.find_namespace(pin.space);
  const Owner owner = declared.owner_of(Kind::topic, ClusterNameView(cluster_name));
  if (owner.space == space &&
      (space == nullptr || local_name_of(owner, ClusterNameView(cluster_name)) == pin.local_name))
    return std::nullopt;
  return pin;
}

bool have_same_pins(const State& before, const State& after, const Policy& declared) {
  bool same = after.released == before.released;
  const auto compare = [&](const std::string& name, const auto*... /*records*/) {
    same = same && pin_for(name, before, declared) == pin_for(name, after, declared);
  };
  after.topics.for_each_change_since(before.topics, compare);
  after.deletions.for_each_change_since(before.deletions, compare);
  return same;
}

void find_pins(EffectiveConfig& effective) {
  const State& state = *effective.state;
  const Policy& declared = *effective.declared;
  const NameSets adopted = adopted_whole(declared);
  std::vector<Pin> pins;
  const auto pin_topic = [&](const std::string& cluster_name) {
    std::optional<Pin> pin = pin_for(cluster_name, state, declared);
    if (!pin) return;
    const Namespace* space = declared.find_namespace(pin->space);
    const Owner owner = declared.owner_of(Kind::topic, ClusterNameView(cluster_name));
    if (owner.space != space && is_pinned(owner, adopted.front(), cluster_name)) {
      effective.clashes.push_back(
          {fmt::format("namespace {} pins topic {}, which is recorded in namespace {}", owner.space->id(),
                       printable(cluster_name), pin->space),
           {owner.space->tenant, tenant_in(pin->space)}});
    }
    if (space == nullptr) pin->space.clear();
    pins.push_back(std::move(*pin));
  };
  for (const auto& [cluster_name, record] : state.topics) pin_topic(cluster_name);
  for (const auto& [cluster_name, deletion] : state.deletions) {
    if (!state.topics.contains(cluster_name)) pin_topic(cluster_name);
  }
  for (const Kind kind : all_kinds) {
    for (const auto& [cluster_name, heir] : state.released.at(static_cast<size_t>(kind))) {
      const Owner owner = declared.owner_of(kind, ClusterNameView(cluster_name));
      if (owner.space != nullptr && owner.space->id() == heir &&
          !is_pinned(owner, adopted.at(static_cast<size_t>(kind)), cluster_name)) {
        pins.push_back({kind, cluster_name});
      }
    }
  }
  effective.pins = std::make_shared<const std::vector<Pin>>(std::move(pins));
}

std::shared_ptr<const Policy> with_pins(const std::shared_ptr<const Policy>& declared,
                                        const std::vector<Pin>& pins) {
  if (pins.empty()) return declared;
  PolicySpec spec = declared->copy_spec();
  const auto copy_of = [&](const Namespace& space) -> Namespace& {
    return spec.namespaces[declared->index_of(space)];
  };
  NameSets overruled;
  for (const Pin& pin : pins) {
    const Owner rival = declared->owner_of(pin.kind, ClusterNameView(pin.cluster_name));
    if (rival.pinned_as != nullptr) copy_of(*rival.space).pins.erase(*rival.pinned_as);
    if (rival.adopted) overruled.at(static_cast<size_t>(pin.kind)).insert(pin.cluster_name);
  }
  for (Namespace& space : spec.namespaces) {
    for (size_t kind = 0; kind < all_kinds.size(); ++kind) {
      std::erase_if(space.adopt.at(kind), [&](const NamePattern& pattern) {
        return !pattern.is_stem && overruled.at(kind).contains(pattern.text);
      });
    }
  }
  for (const Pin& pin : pins) {
    const Namespace* space = declared->find_namespace(pin.space);
    // After changes of prefix, two records can have one local name. The second goes by its cluster name.
    const bool kept =
        space != nullptr && (copy_of(*space).pins.emplace(pin.local_name, pin.cluster_name).second ||
                             copy_of(*space).pins.emplace(pin.cluster_name, pin.cluster_name).second);
    if (!kept) spec.unowned.at(static_cast<size_t>(pin.kind)).push_back(pin.cluster_name);
  }
  return std::make_shared<const Policy>(std::move(spec));
}

void compose_all(EffectiveConfig& effective) {
  effective.declared = effective.files->policy;
  if (!effective.files->state) return;
  Composition composed = compose_live(*effective.files, *effective.state->overlay);
  effective.index = index_composition(composed, *effective.state->overlay);
  effective.declared = std::make_shared<const Policy>(std::move(composed.spec));
  effective.faults = std::move(composed.faults);
  effective.warnings = std::move(composed.warnings);
}

/// The state's, and the files' for the homes that it lacks. Those of `like` lend their indexes.
std::shared_ptr<const Teams> teams_for(const EffectiveConfig& effective, const EffectiveConfig* like) {
  TeamsByHome wanted = effective.state->overlay->teams;
  if (const Teams* filed = effective.files->policy->teams()) {
    for (const auto& [home, team] : filed->by_home()) {
      if (!wanted.contains(home)) wanted.insert_or_assign(home, team);
    }
  }
  if (wanted.empty()) return nullptr;
  std::shared_ptr<const Teams> before = like != nullptr ? like->policy().shared_teams() : nullptr;
  if (before && before->by_home() == wanted) return before;
  return std::make_shared<const Teams>(before ? *before : Teams(), std::move(wanted));
}

void set_policy(EffectiveConfig& effective, std::shared_ptr<const Policy> policy,
                std::shared_ptr<const Teams> teams) {
  if (policy->shared_teams() != teams) policy = std::make_shared<const Policy>(*policy, std::move(teams));
  auto config = std::make_shared<Config>(*effective.files);
  config->policy = std::move(policy);
  effective.config = std::move(config);
}

}  // namespace

EffectiveConfig make_effective_config(std::shared_ptr<const Config> files, std::shared_ptr<const State> state,
                                      const EffectiveConfig* like) {
  std::optional<ClientUpdate> update;
  if (like != nullptr && like->files == files)
    update = update_clients(*files, *like->state->overlay, *state->overlay, like->declared, like->index);
  if (!update) {
    EffectiveConfig effective{std::move(files), std::move(state)};
    compose_all(effective);
    find_pins(effective);
    set_policy(effective, with_pins(effective.declared, *effective.pins), teams_for(effective, like));
    return effective;
  }

  EffectiveConfig effective = *like;
  effective.state = std::move(state);
  effective.declared = update->policy;
  effective.index = update->index;
  if (!have_same_pins(*like->state, *effective.state, *effective.declared)) {
    effective.clashes.clear();
    find_pins(effective);
  }
  std::shared_ptr<const Teams> teams = teams_for(effective, like);
  if (effective.pins != like->pins && *effective.pins != *like->pins) {
    set_policy(effective, with_pins(effective.declared, *effective.pins), std::move(teams));
  } else if (!update->logins.empty() || teams != like->policy().shared_teams()) {
    set_policy(effective,
               effective.pins->empty() ? effective.declared : repeat_update(*update, like->config->policy),
               std::move(teams));
  }
  return effective;
}

std::shared_ptr<const EffectiveConfig> with_files(const std::shared_ptr<const EffectiveConfig>& effective,
                                                  const std::shared_ptr<const Config>& files) {
  if (effective->files == files) return effective;
  return std::make_shared<const EffectiveConfig>(make_effective_config(files, effective->state, nullptr));
}

std::shared_ptr<const Policy> unrestricted(const EffectiveConfig& effective) {
  if (effective.policy().spec().restrictions.empty()) return effective.config->policy;
  PolicySpec spec = effective.policy().copy_spec();
  spec.restrictions.clear();
  return std::make_shared<const Policy>(std::move(spec));
}

}  // namespace tenantry
