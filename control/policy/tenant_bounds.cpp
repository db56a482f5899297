#include "control/policy/tenant_bounds.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/document/json_document.h"
#include "config/sections/clients.h"
#include "config/sections/policy_keys.h"
#include "http/api_error.h"

namespace tenantry {
namespace {

/// For a cause that lies in what others have, which the tenant's operator is not told.
[[noreturn]] void forbid_silently(const std::string& tenant, std::string_view what) {
  throw ApiError(Status::forbidden, fmt::format("an operator of tenant {} may not {}", tenant, what));
}

void check_prefix(const std::string& tenant, const Policy& before, const std::string& prefix) {
  if (!prefix.starts_with(tenant + '.'))
    forbid(tenant, fmt::format(R"(use a prefix that does not start with "{}.")", tenant));
  const std::string sample = prefix + "*.*";
  // A catch-all holds only what nobody else claims.
  const auto is_foreign = [&](const Namespace* other) {
    return other != nullptr && other->tenant != tenant && !other->prefix.empty();
  };
  const auto adopted_by_foreign = [&](Kind kind) {
    const Owner owner = before.owner_of(kind, ClusterNameView(sample));
    return owner.adopted && owner.space->tenant != tenant;
  };
  if (is_foreign(before.folded_owner_of(ClusterNameView(sample))) ||
      is_foreign(before.owner_of(Kind::group, ClusterNameView(sample)).space) ||
      std::ranges::any_of(all_kinds, adopted_by_foreign)) {
    forbid_silently(tenant, "use a prefix that lies within another tenant's names");
  }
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

/// Its keys alone, by what is in force and not by what else would be.
void check_namespace_keys(const std::string& tenant, const Policy& before, const Namespace& space) {
  const Namespace* old = before.find_namespace(space.id());
  if (old == nullptr || space.prefix != old->prefix) check_prefix(tenant, before, space.prefix);
  // An app_id narrows a prefix, so on one that was given from above, dropping it would widen that.
  if (old != nullptr && space.app_id.empty() && !old->app_id.empty())
    check_prefix(tenant, before, space.prefix);
  if (old != nullptr) {
    check_keys(tenant, namespace_keys(), *old, space);
  } else {
    check_keys(tenant, namespace_keys(), blank_namespace(space.tenant, space.name, before.spec()), space);
  }
  for (const std::string& cluster : space.clusters) {
    const bool had_it = old != nullptr && std::ranges::count(old->clusters, cluster) > 0;
    if (!had_it && !may_use_cluster(tenant, before, cluster))
      forbid(tenant, "use a cluster that its tenant has not been given");
  }
}

void check_ontologies(const std::string& tenant, const std::vector<Ontology>& before,
                      const std::vector<Ontology>& after) {
  if (before == after) return;
  const Ontology blank;
  for (const Ontology& ontology : after) {
    const auto old = std::ranges::find(before, ontology.name, &Ontology::name);
    check_keys(tenant, ontology_keys(), old != before.end() ? *old : blank, ontology);
  }
  for (const Ontology& old : before) {
    if (std::ranges::count(after, old.name, &Ontology::name) == 0)
      check_deletion(tenant, "an ontology", ontology_keys(), old, blank);
  }
}

void check_namespace(const std::string& tenant, const Policy& before, const Namespace& space) {
  static const Namespace none;
  const Namespace* found = before.find_namespace(space.id());
  const Namespace& old = found != nullptr ? *found : none;
  if (space.tenant != tenant) {
    if (found == nullptr) forbid(tenant, "make a namespace of another tenant");
    return;
  }
  check_namespace_keys(tenant, before, space);
  check_ontologies(tenant, old.ontologies, space.ontologies);
  for (const auto& [local_name, cluster_name] : space.pins) {
    if (old.pins.contains(local_name)) continue;
    const Namespace* holder = before.folded_owner_of(ClusterNameView(cluster_name));
    if (holder != nullptr && holder->tenant != tenant && !holder->prefix.empty())
      forbid_silently(tenant, "take a name of another tenant");
  }
}

void check_grants(const std::string& tenant, const Client& old, const Client& client) {
  TextMap<Grant> had;
  for (const Grant& grant : old.grants)
    had.try_emplace(grant.target(), grant).first->second.rights |= grant.rights;
  const Grant blank;
  for (const Grant& grant : client.grants) {
    const auto earlier = had.find(grant.target());
    if (grant.spaces.tenant != tenant &&
        (earlier == had.end() || !earlier->second.rights.covers(grant.rights)))
      forbid(tenant, "grant a right in another tenant");
    check_keys(tenant, grant_keys(), earlier != had.end() ? earlier->second : blank, grant);
  }
}

void check_client(const std::string& tenant, const Policy& before, const Client& client) {
  const Client* found = before.find_client(client.login());
  if (client.tenant != tenant) {
    if (found == nullptr) forbid(tenant, "make a client of another tenant");
    return;
  }
  const Client blank = blank_client(client);
  // Another tenant's client can hold the login, and its keys are no measure.
  const Client& old = found != nullptr && found->tenant == tenant ? *found : blank;
  if (client.home != old.home && tenant_in(client.home) != tenant)
    forbid(tenant, "give a home in another tenant");
  check_keys(tenant, client_keys(), old, client);
  check_grants(tenant, old, client);
}

}  // namespace

void forbid(const std::string& tenant, std::string_view what) {
  throw ApiError(Status::forbidden, fmt::format("an operator of tenant {} may not {}", tenant, what),
                 {tenant});
}

void check_namespace_request(const std::string& tenant, const Config& files, const Policy& before,
                             const std::string& id, std::string_view json) {
  Report report;
  Namespaces spaces(files.policy->spec(), files.clusters, report);
  if (const std::optional<Node> node = parse_json_object(json, id, report)) spaces.declare({&*node, report});
  throw_faults(Status::bad_request, report.take_faults("namespace " + printable(id), tenant));
  check_namespace_keys(tenant, before, *spaces.find(id));
}

void check_client_request(const std::string& tenant, const Config& files, const Policy& before,
                          const std::string& login, std::string_view json) {
  Report report;
  Namespaces spaces(files.policy->spec(), files.clusters, report);
  Client client;
  if (const std::optional<Node> node = parse_json_object(json, "client", report))
    client = read_client_alone({&*node, report}, files.policy->spec(), spaces);
  throw_faults(Status::bad_request, report.take_faults("client " + printable(login), tenant));
  check_client(tenant, before, client);
}

void check_tenant_bounds(const std::string& tenant, const Policy& before, const Policy& after) {
  for (const auto& [login, was, is] : after.logins_changed_since(before)) {
    if (is != nullptr && login == is->login()) check_client(tenant, before, *is);
    if (is == nullptr && login == was->login() && was->tenant == tenant)
      check_deletion(tenant, "a client", client_keys(), *was, blank_client(*was));
  }
  if (after.shares_namespaces_with(before)) return;
  for (const Namespace& space : after.spec().namespaces) check_namespace(tenant, before, space);
  for (const Namespace& space : before.spec().namespaces) {
    if (after.find_namespace(space.id()) != nullptr) continue;
    check_deletion(tenant, "a namespace", namespace_keys(), space,
                   blank_namespace(space.tenant, space.name, before.spec()));
    check_ontologies(tenant, space.ontologies, {});
  }
}

void check_tenant_gains(const Policy& before, const Policy& after, const ExistingNames& existing) {
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* space = after.owner_of(kind, ClusterNameView(name)).space;
      if (space == nullptr || before.owner_of(kind, ClusterNameView(name)).space != nullptr ||
          name.starts_with(space->default_prefix()))
        continue;
      forbid_silently(space->tenant, "take over existing names that nobody owns");
    }
  }
}

}  // namespace tenantry
