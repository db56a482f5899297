#include "tenancy/grant_index.h"

namespace tenantry {
namespace {

constexpr std::string_view every_namespace = "*";

}  // namespace

GrantIndex::GrantIndex(const std::vector<Grant>& grants) {
  for (const Grant& grant : grants) {
    Scope& scope = scopes_[grant.spaces.tenant][grant.spaces.name.value_or(std::string(every_namespace))];
    if (grant.topics) {
      scope.on_topics.add(*grant.topics, grant.rights);
    } else {
      scope.on_all |= grant.rights;
    }
  }
}

template <typename Read>
Rights GrantIndex::sum(std::string_view tenant, std::string_view name, Read read) const {
  Rights rights;
  const auto spaces = scopes_.empty() ? scopes_.end() : scopes_.find(tenant);
  if (spaces == scopes_.end()) return rights;
  for (const std::string_view key : {every_namespace, name}) {
    if (const auto scope = spaces->second.find(key); scope != spaces->second.end())
      rights |= read(scope->second);
  }
  return rights;
}

Rights GrantIndex::on_tenant(std::string_view tenant) const {
  return sum(tenant, every_namespace, [](const Scope& scope) { return scope.on_all; });
}

Rights GrantIndex::on_all_of(const Namespace& space) const {
  return sum(space.tenant, space.name, [](const Scope& scope) { return scope.on_all; });
}

Rights GrantIndex::on_topic(const Namespace& space, std::string_view local_name) const {
  return sum(space.tenant, space.name, [&](const Scope& scope) {
    Rights rights = scope.on_topics.of(local_name);
    return rights |= scope.on_all;
  });
}

bool GrantIndex::reaches(std::string_view tenant, std::string_view name) const {
  return sum(tenant, name, [](const Scope& /*scope*/) { return Rights::all(); }).any();
}

}  // namespace tenantry
