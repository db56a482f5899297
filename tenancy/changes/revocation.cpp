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
    std::erase_if(client.aliases,
                  [&](const std::string& alias) { return wanted.find_client(alias) != &next; });
    in_use.insert(client.home);
  }
  for (Namespace& space : spec.namespaces) {
    const Namespace* next = wanted.find_namespace(space.id());
    space.everyone = next != nullptr ? common(space.everyone, next->everyone) : Rights{};
    space.active = space.active && (next != nullptr ? next->active : in_use.contains(space.id()));
  }
  return spec;
}

}  // namespace tenantry
