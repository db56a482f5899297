#include "control/policy/tenant_bounds.h"

#include <fmt/core.h>

#include <algorithm>
#include "http/api_error.h"

namespace tenantry {
namespace {

[[noreturn]] void forbid(const std::string& tenant, std::string_view what) {
  throw ApiError(Status::forbidden, fmt::format("an operator of tenant {} may not {}", tenant, what),
                 {tenant});
}

/// For a cause that lies in what others have, which the tenant's operator is not told.
[[noreturn]] void forbid_silently(const std::string& tenant, std::string_view what) {
  throw ApiError(Status::forbidden, fmt::format("an operator of tenant {} may not {}", tenant, what));
}

bool same_limits(const Namespace& one, const Namespace& other) {
  return one.quota == other.quota && one.topic_settings == other.topic_settings;
}

bool may_use_cluster(const std::string& tenant, const Policy& before, const std::string& cluster) {
  const auto has = [&](const std::vector<std::string>& clusters) {
    return std::ranges::count(clusters, cluster) > 0;
  };
  return has(before.spec().default_clusters) ||
         std::ranges::any_of(before.spec().namespaces, [&](const Namespace& space) {
           return space.tenant == tenant && has(space.clusters);
         });
}

void check_namespace(const std::string& tenant, const Policy& before, const Namespace& space) {
  static const Namespace none;
  const Namespace* found = before.find_namespace(space.id());
  const Namespace& old = found != nullptr ? *found : none;
  if (space.tenant != tenant) {
    if (found == nullptr) forbid(tenant, "make a namespace of another tenant");
    return;
  }
  if (found == nullptr || space.prefix != old.prefix) check_prefix(tenant, before, space.prefix);
  // An app_id narrows a prefix, so on one that was given from above, dropping it would widen that.
  if (found != nullptr && space.app_id.empty() && !old.app_id.empty())
    check_prefix(tenant, before, space.prefix);
  if (space.adopt != old.adopt) forbid(tenant, "set adopt");
  if (space.everyone != old.everyone) forbid(tenant, "set everyone");
  if (!same_limits(space, old)) forbid(tenant, "set quota or topic_settings");
  for (const std::string& cluster : space.clusters) {
    if (std::ranges::count(old.clusters, cluster) == 0 && !may_use_cluster(tenant, before, cluster)) {
      forbid(tenant, "use a cluster that its tenant has not been given");
    }
  }
  for (const auto& [local_name, cluster_name] : space.pins) {
    if (old.pins.contains(local_name)) continue;
    const Namespace* holder = before.folded_owner_of(cluster_name);
    if (holder != nullptr && holder->tenant != tenant && !holder->prefix.empty())
      forbid_silently(tenant, "take a name of another tenant");
  }
}

void check_client(const std::string& tenant, const Policy& before, const Client& client) {
  static const Client none;
  const Client* found = before.find_client(client.login());
  const Client& old = found != nullptr ? *found : none;
  if (client.tenant != tenant) {
    if (found == nullptr) forbid(tenant, "make a client of another tenant");
    return;
  }
  if (client.home != old.home && !client.home.starts_with(tenant + '/'))
    forbid(tenant, "give a home in another tenant");
  if (client.aliases != old.aliases) forbid(tenant, "set aliases");
  TextMap<Rights> had;
  for (const Grant& grant : old.grants) {
    if (grant.spaces.tenant != tenant) had[grant.target()] |= grant.rights;
  }
  for (const Grant& grant : client.grants) {
    if (grant.spaces.tenant == tenant) continue;
    const auto earlier = had.find(grant.target());
    if (earlier == had.end() || !earlier->second.covers(grant.rights))
      forbid(tenant, "grant a right in another tenant");
  }
}

}  // namespace

void check_prefix(const std::string& tenant, const Policy& before, const std::string& prefix) {
  if (!prefix.starts_with(tenant + '.'))
    forbid(tenant, fmt::format(R"(use a prefix that does not start with "{}.")", tenant));
  const std::string sample = prefix + "*.*";
  // A catch-all holds only what nobody else claims.
  const auto is_foreign = [&](const Namespace* other) {
    return other != nullptr && other->tenant != tenant && !other->prefix.empty();
  };
  const auto adopted_by_foreign = [&](Kind kind) {
    const Owner owner = before.owner_of(kind, sample);
    return owner.adopted && owner.space->tenant != tenant;
  };
  if (is_foreign(before.folded_owner_of(sample)) || is_foreign(before.owner_of(Kind::group, sample).space) ||
      std::ranges::any_of(all_kinds, adopted_by_foreign)) {
    forbid_silently(tenant, "use a prefix that lies within another tenant's names");
  }
}

void check_tenant_bounds(const std::string& tenant, const Policy& before, const Policy& after) {
  for (const Client& client : after.spec().clients) check_client(tenant, before, client);
  for (const Namespace& space : after.spec().namespaces) check_namespace(tenant, before, space);
  for (const Namespace& space : before.spec().namespaces) {
    // Making it again would shed them.
    if (after.find_namespace(space.id()) == nullptr && !same_limits(space, {}))
      forbid(tenant, "delete a namespace that has a quota or topic_settings");
  }
}

void check_tenant_gains(const Policy& before, const Policy& after, const ClusterNames& existing) {
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* space = after.owner_of(kind, name).space;
      if (space == nullptr || before.owner_of(kind, name).space != nullptr ||
          name.starts_with(space->default_prefix()))
        continue;
      forbid_silently(space->tenant, "take over existing names that nobody owns");
    }
  }
}

}  // namespace tenantry
