#include "tenancy/changes/revocation.h"

#include <algorithm>

namespace tenantry {
namespace {

Rights common(Rights one, Rights other) {
  Rights both;
  for (const Action action : all_actions) {
    if (one.has(action) && other.has(action)) both |= Rights{action};
  }
  return both;
}

TextMap<Rights> by_target(const std::vector<Grant>& grants) {
  TextMap<Rights> rights;
  for (const Grant& grant : grants) rights[grant.target()] |= grant.rights;
  return rights;
}

/// What the targets that contain the grant's give.
Rights covering(const TextMap<Rights>& given, const Grant& grant) {
  Rights rights;
  const auto add = [&](const std::string& target) {
    if (const auto found = given.find(target); found != given.end()) rights |= found->second;
  };
  add(grant.target());
  add(grant.spaces.tenant + "/*");
  add(grant.spaces.written());
  for (size_t size = 0; grant.topics && size <= grant.topics->text.size(); ++size)
    add(grant.spaces.written() + '/' + grant.topics->text.substr(0, size) + '*');
  return rights;
}

/// Of two targets, one contains the other or they share nothing, so the narrower one is what both give.
std::vector<Grant> common(const std::vector<Grant>& running, const std::vector<Grant>& wanted) {
  const TextMap<Rights> had = by_target(running);
  const TextMap<Rights> has = by_target(wanted);
  std::vector<Grant> grants;
  const auto keep = [&](Grant grant) {
    grant.rights = common(covering(had, grant), covering(has, grant));
    if (grant.rights.any()) grants.push_back(std::move(grant));
  };
  for (const Grant& grant : running) keep(grant);
  for (const Grant& grant : wanted) {
    if (!had.contains(grant.target())) keep(grant);
  }
  return grants;
}

using OwnIds = std::optional<std::vector<NamePattern>>;

OwnIds common(const OwnIds& running, const OwnIds& wanted) {
  if (!running || !wanted) return running ? running : wanted;
  std::vector<NamePattern> both;
  const auto keep_covered = [&](const std::vector<NamePattern>& patterns,
                                const std::vector<NamePattern>& others) {
    for (const NamePattern& names : patterns) {
      const auto covers = [&](const NamePattern& other) { return other.matches(names.written()); };
      if (std::ranges::any_of(others, covers) && std::ranges::count(both, names) == 0) both.push_back(names);
    }
  };
  keep_covered(*running, *wanted);
  keep_covered(*wanted, *running);
  return both;
}

}  // namespace

PolicySpec with_revocations(const Policy& running, const Policy& wanted,
                            const std::set<std::string>& live_namespaces) {
  PolicySpec spec = running.copy_spec();
  std::erase_if(spec.clients, [&](const Client& client) {
    const Client* next = wanted.find_client(client.login());
    return next == nullptr || next->login() != client.login() || next->tenant != client.tenant;
  });
  std::set<std::string> in_use = live_namespaces;
  for (Client& client : spec.clients) {
    const Client& next = *wanted.find_client(client.login());
    client.tokens = next.tokens;
    client.rights = common(client.rights, next.rights);
    client.grants = common(client.grants, next.grants);
    client.groups = common(client.groups, next.groups);
    client.transactional_ids = common(client.transactional_ids, next.transactional_ids);
    client.is_admin = client.is_admin && next.is_admin;
    client.is_observer = client.is_observer && next.is_observer;
    std::erase_if(client.aliases,
                  [&](const std::string& alias) { return wanted.find_client(alias) != &next; });
    in_use.insert(client.home);
  }
  for (Namespace& space : spec.namespaces) {
    const Namespace* next = wanted.find_namespace(space.id());
    space.everyone = next != nullptr ? common(space.everyone, next->everyone) : Rights{};
    space.active = space.active && (next != nullptr ? next->active : in_use.contains(space.id()));
  }
  for (auto& [name, tenant] : spec.tenants) {
    const auto next = wanted.spec().tenants.find(name);
    tenant.may_share = tenant.may_share && next != wanted.spec().tenants.end() && next->second.may_share;
  }
  return spec;
}

}  // namespace tenantry
