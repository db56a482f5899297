#include "control/policy/tenant_limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/tenants.h"
#include "control/policy/tenant_bounds.h"
#include "http/api_error.h"
#include "tenancy/limit_layers.h"
#include "tenancy/topics/topic_quota.h"

namespace tenantry {
namespace {

/// A note, since release 0.1.0 would leave out a namespace with one more key.
std::string deactivation_note(const std::string& id) {
  return "deactivated-by-tenant/" + id;
}

bool is_deactivated_by_platform(const State& state, const Namespace& space) {
  return !space.active && !(space.declared_in.empty() && state.notes.contains(deactivation_note(space.id())));
}

void check_namespace_kept(const EffectiveConfig& before, const Namespace& was, const Namespace* is) {
  if (is_deactivated_by_platform(*before.state, was) && (is == nullptr || is->active))
    forbid(was.tenant, "activate or delete a namespace that the platform has deactivated");
  if (is == nullptr && LimitLayers(before.declared->spec(), was).is_restricted_by_platform())
    forbid(was.tenant, "delete a namespace that the platform has suspended or throttled");
}

/// Rates and connections are charged to a client's home.
void check_move(const EffectiveConfig& before, const Namespace& from, const Policy& after,
                const Namespace& to) {
  const LimitLayers old_home(before.declared->spec(), from);
  const LimitLayers new_home(after.spec(), to);
  const Restriction* suspension = old_home.suspension();
  if (is_deactivated_by_platform(*before.state, from) || (suspension != nullptr && !suspension->by_tenant))
    forbid(from.tenant, "move a client out of a namespace that the platform has closed");
  for (const QuotaKey& key : quota_keys) {
    if (key.narrowest == Scope::client && new_home.platform_limit(key).value.value_or(INT64_MAX) >
                                              old_home.platform_limit(key).value.value_or(INT64_MAX))
      forbid(from.tenant, fmt::format("move a client to a home with a higher quota of {}", key.name));
  }
}

/// A guest is charged to its own home, so a new one would not feel the throttle.
void check_new_grants(const Policy& before, const Client* was, const Client& is) {
  for (const Grant& grant : is.grants) {
    const auto covers = [&](const Grant& old) {
      return old.target() == grant.target() && old.rights.covers(grant.rights);
    };
    if (was != nullptr && std::ranges::any_of(was->grants, covers)) continue;
    for (const Namespace* space : before.active_namespaces(grant.spaces)) {
      if (space->id() != is.home && LimitLayers(before.spec(), *space).is_restricted_by_platform())
        forbid(is.tenant, "grant a right in a namespace that the platform has throttled");
    }
  }
}

/// The relay makes an ontology's topics whatever the quota. Each that does not exist counts as one partition.
void check_new_ontologies(const EffectiveConfig& before, const Policy& after, const Namespace& space) {
  const Namespace* old = before.declared->find_namespace(space.id());
  if (!limits_topics(space) || old == nullptr || space.ontologies.size() <= old->ontologies.size()) return;
  TopicList existing;
  for (const auto& [name, record] : before.state->topics) {
    if (record.active) existing.partitions.emplace(name, record.partitions);
  }
  for (const Namespace& other : before.declared->spec().namespaces) {
    for (const Ontology& ontology : other.ontologies) {
      for (const std::string& name : ontology.topics()) existing.partitions.emplace(name, 1);
    }
  }
  TopicQuota quota;
  TopicQuota::Tally tally;
  for (const Ontology& ontology : space.ontologies) {
    for (const std::string& name : ontology.topics()) {
      const Topic topic{.space = &space, .cluster_name = ClusterName(name)};
      if (const std::optional<Refusal> refusal = quota.admit(after, existing, {topic, 1, false}, {}, tally))
        throw ApiError(Status::conflict, refusal->reason, {space.tenant});
    }
  }
}

}  // namespace

void check_tenant_sizes(const Policy& before, const Policy& after) {
  // Most changes add nothing to a tenant that has such a quota, and need no count.
  const auto adds_counted_client = [&](const LoginChange& change) {
    return change.was == nullptr && LimitLayers(after.spec(), change.is->tenant).effective_quota().clients;
  };
  if (after.shares_namespaces_with(before) &&
      std::ranges::none_of(after.logins_changed_since(before), adds_counted_client))
    return;
  TenantSizes old_sizes = count_by_tenant(before.spec(), before.clients_and_users());
  for (const auto& entry : count_by_tenant(after.spec(), after.clients_and_users())) {
    const std::string& tenant = entry.first;
    const auto check = [&](std::string_view what, int64_t TenantSize::*member, std::optional<int64_t> most) {
      const int64_t count = entry.second.*member;
      if (!most || count <= *most || count <= old_sizes[tenant].*member) return;
      throw ApiError(
          Status::conflict,
          fmt::format("tenant {} would have {} {}, and its quota is {}", tenant, count, what, *most),
          {tenant});
    };
    const Quota quota = LimitLayers(after.spec(), tenant).effective_quota();
    check("namespaces", &TenantSize::namespaces, quota.namespaces);
    check("clients", &TenantSize::clients, quota.clients);
  }
}

void check_limits_kept(const std::string& tenant, const EffectiveConfig& before,
                       const EffectiveConfig& after) {
  const Policy& old = *before.declared;
  const Policy& next = *after.declared;
  for (const auto& [login, was, is] : next.logins_changed_since(old)) {
    if (is == nullptr || is->tenant != tenant || login != is->login()) continue;
    if (was != nullptr && was->home != is->home)
      check_move(before, *old.find_namespace(was->home), next, *next.find_namespace(is->home));
    if (!old.spec().restrictions.empty()) check_new_grants(old, was, *is);
  }
  if (next.shares_namespaces_with(old)) return;
  for (const Namespace& space : old.spec().namespaces) {
    if (space.tenant == tenant) check_namespace_kept(before, space, next.find_namespace(space.id()));
  }
  for (const Namespace& space : next.spec().namespaces) {
    if (space.tenant == tenant) check_new_ontologies(before, next, space);
  }
}

void check_release(const std::string& tenant, const Policy& before, const std::vector<std::string>& topics) {
  for (const std::string& name : topics) {
    if (limits_stored_topics(*before.owner_of(Kind::topic, ClusterNameView(name)).space))
      forbid(tenant, "release topics that count against a quota; delete them instead");
  }
}

void note_deactivation(Draft& draft, const std::string& id, bool by_tenant) {
  const std::string note = deactivation_note(id);
  if (by_tenant) {
    draft.put(key::note(note), object_for_note(""));
  } else if (draft.state().notes.contains(note)) {
    draft.erase(key::note(note));
  }
}

}  // namespace tenantry
