#include "control/state/effective_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "tenancy/principal.h"

namespace tenantry {
namespace {

/// Empty if no client has the login.
std::string tenant_of(const std::string& login, const Config& files, const Overlay& overlay) {
  if (const Client* client = files.policy->find_client(login)) return client->tenant;
  const auto live = overlay.clients.find(login);
  const Json tenant =
      live == overlay.clients.end() ? Json() : Json::parse(live->second).value("tenant", Json());
  return tenant.is_string() ? tenant.get<std::string>() : "";
}

/// Gives tokens and grants their client's login, and leaves out those whose login has passed to another
/// tenant.
Composition compose_by_login(const Config& files, Overlay overlay) {
  std::vector<std::string> strays;
  for (auto* objects : {&overlay.tokens, &overlay.grants}) {
    for (auto& [name, object] : std::exchange(*objects, {})) {
      const std::string login = name.first.substr(name.first.find('/') + 1);
      const std::string tenant = tenant_of(login, files, overlay);
      if (tenant.empty() || name.first.starts_with(tenant + '/')) {
        objects->emplace(Overlay::Pair(login, name.second), std::move(object));
      } else {
        strays.push_back(
            fmt::format("a live token or grant of {} is left out: the login now belongs to another tenant",
                        printable(login)));
      }
    }
  }
  Composition composed = compose(files, overlay);
  std::ranges::unique_copy(strays, std::back_inserter(composed.warnings));
  return composed;
}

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

void pin_topic(EffectiveConfig& effective, const NameSets& adopted, const std::string& cluster_name,
               const std::string& space_id, const std::string& name) {
  const Namespace* space = effective.declared->find_namespace(space_id);
  const Owner owner = effective.declared->owner_of(Kind::topic, ClusterNameView(cluster_name));
  if (owner.space == space &&
      (space == nullptr || local_name_of(owner, ClusterNameView(cluster_name)) == name))
    return;
  if (owner.space != space && is_pinned(owner, adopted.front(), cluster_name)) {
    effective.clashes.push_back({fmt::format("namespace {} pins topic {}, which is recorded in namespace {}",
                                             owner.space->id(), printable(cluster_name), space_id),
                                 {owner.space->tenant, tenant_in(space_id)}});
  }
  effective.pins.push_back({Kind::topic, cluster_name, space != nullptr ? space_id : "", name});
}

void find_pins(EffectiveConfig& effective) {
  const State& state = *effective.state;
  const NameSets adopted = adopted_whole(*effective.declared);
  for (const auto& [cluster_name, record] : state.topics)
    pin_topic(effective, adopted, cluster_name, record.space, record.name);
  for (const auto& [cluster_name, deletion] : state.deletions) {
    if (!deletion.pending.empty() && !state.topics.contains(cluster_name)) {
      pin_topic(effective, adopted, cluster_name, deletion.space, deletion.name);
    }
  }
  for (const Kind kind : all_kinds) {
    for (const auto& [cluster_name, heir] : state.released.at(static_cast<size_t>(kind))) {
      const Owner owner = effective.declared->owner_of(kind, ClusterNameView(cluster_name));
      if (owner.space != nullptr && owner.space->id() == heir &&
          !is_pinned(owner, adopted.at(static_cast<size_t>(kind)), cluster_name)) {
        effective.pins.push_back({kind, cluster_name});
      }
    }
  }
}

std::shared_ptr<const Policy> with_pins(const std::shared_ptr<const Policy>& declared,
                                        const std::vector<EffectiveConfig::Pin>& pins) {
  if (pins.empty()) return declared;
  PolicySpec spec = declared->spec();
  const auto copy_of = [&](const Namespace& space) -> Namespace& {
    return spec.namespaces[declared->index_of(space)];
  };
  NameSets overruled;
  for (const EffectiveConfig::Pin& pin : pins) {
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
  for (const EffectiveConfig::Pin& pin : pins) {
    const Namespace* space = declared->find_namespace(pin.space);
    // After changes of prefix, two records can have one local name. The second goes by its cluster name.
    const bool kept =
        space != nullptr && (copy_of(*space).pins.emplace(pin.local_name, pin.cluster_name).second ||
                             copy_of(*space).pins.emplace(pin.cluster_name, pin.cluster_name).second);
    if (!kept) spec.unowned.at(static_cast<size_t>(pin.kind)).push_back(pin.cluster_name);
  }
  return std::make_shared<const Policy>(std::move(spec));
}

}  // namespace

EffectiveConfig make_effective_config(std::shared_ptr<const Config> files, std::shared_ptr<const State> state,
                                      const EffectiveConfig* before) {
  EffectiveConfig effective{std::move(files), std::move(state)};
  const bool same_declarations = before != nullptr && before->files == effective.files &&
                                 before->state->overlay == effective.state->overlay;
  if (same_declarations) {
    effective.declared = before->declared;
    effective.faults = before->faults;
    effective.warnings = before->warnings;
  } else if (effective.files->state) {
    Composition composed = compose_by_login(*effective.files, *effective.state->overlay);
    effective.declared = std::make_shared<const Policy>(std::move(composed.spec));
    effective.faults = std::move(composed.faults);
    effective.warnings = std::move(composed.warnings);
  } else {
    effective.declared = effective.files->policy;
  }
  find_pins(effective);
  if (same_declarations && effective.pins == before->pins) {
    effective.config = before->config;
  } else {
    auto config = std::make_shared<Config>(*effective.files);
    config->policy = with_pins(effective.declared, effective.pins);
    effective.config = std::move(config);
  }
  return effective;
}

}  // namespace tenantry
