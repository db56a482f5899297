#include "control/inspect/right_sources.h"

#include <fmt/core.h>

#include <set>

#include "config/model/rights_json.h"
#include "tenancy/fault.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

/// Absent stands for every topic.
using TopicChoice = std::optional<NamePattern>;

bool includes(const TopicChoice& some, const TopicChoice& others) {
  const NamePattern all{"", true};
  const NamePattern outer = some.value_or(all);
  const NamePattern inner = others.value_or(all);
  return (outer.is_stem || !inner.is_stem) && outer.matches(inner.text);
}

bool overlap(const TopicChoice& some, const TopicChoice& others) {
  return includes(some, others) || includes(others, some);
}

/// An ACL may spell a topic with its namespace before it, or without.
bool reaches(const Acl& acl, const Namespace& space, const TopicChoice& topics) {
  if (acl.resource != ResourceType::topic) return false;
  const bool is_stem = acl.pattern == PatternType::prefixed;
  if (!is_stem && acl.name == "*") return true;
  const std::string qualifier = space.default_prefix();
  return overlap(NamePattern{acl.name, is_stem}, topics) ||
         (acl.name.starts_with(qualifier) &&
          overlap(NamePattern{acl.name.substr(qualifier.size()), is_stem}, topics));
}

Rights rights_allowed_by(const Acl& acl) {
  if (acl.permission != Permission::allow) return {};
  if (acl.operation == Operation::all) return Rights::all();
  if (acl.operation == Operation::read) return {Action::consume};
  return acl.operation == Operation::write ? Rights{Action::produce} : Rights{};
}

const Team* team_of(const Policy& policy, const Namespace& space) {
  return policy.teams() != nullptr ? policy.teams()->by_home().get(space.id()) : nullptr;
}

std::set<std::string> principals_for(const Policy& policy, const Client& client, const Namespace& space) {
  const std::string user(user_type);
  if (client.home == space.id())
    return {user + '*', user + client.login(), user + user_name_in(space.id(), client.login())};
  if (!policy.may_share(space)) return {};
  return {fmt::format("{}{}/{}", user, client.tenant, client.login())};
}

}  // namespace

Json sources_of_rights(const Policy& policy, const Client& client, const Grant& target,
                       std::string_view reader) {
  Json sources = Json::array();
  const auto add = [&](const char* kind, const std::string& where, Rights rights, bool covers_all,
                       const std::string& detail) {
    sources.push_back({{"kind", kind},
                       {"target", where},
                       {"actions", json_of(rights)},
                       {"covers_all", covers_all},
                       {"detail", or_null(detail)}});
  };
  if (client.is_observer) {
    add("observer", target.target(), {}, true, "");
    return sources;
  }
  const bool is_one = target.spaces.name.has_value();
  for (const Namespace* space : policy.active_namespaces(target.spaces)) {
    if (space->id() == client.home && client.rights.any())
      add("home", client.home, client.rights, is_one, client.declared_in);
    if (space->everyone.any()) add("everyone", space->id(), space->everyone, is_one, "");
    const Team* team = may_read(reader, {space->tenant}) ? team_of(policy, *space) : nullptr;
    if (team == nullptr) continue;
    for (const std::string& principal : principals_for(policy, client, *space)) {
      for (auto next = team->acls.lower_bound(Acl{principal});
           next != team->acls.end() && next->first.principal == principal; ++next) {
        if (reaches(next->first, *space, target.topics))
          add("acl", space->id(), rights_allowed_by(next->first), false, describe(next->first));
      }
    }
  }
  for (const Grant& grant : client.grants) {
    const bool has_all_spaces = !grant.spaces.name || grant.spaces.name == target.spaces.name;
    if (grant.spaces.tenant == target.spaces.tenant && (has_all_spaces || !is_one) &&
        overlap(grant.topics, target.topics))
      add("grant", grant.target(), grant.rights, has_all_spaces && includes(grant.topics, target.topics),
          grant.declared_in);
  }
  return sources;
}

std::vector<std::string> guests_of(const Policy& policy, const Namespace& space,
                                   const std::string& local_name) {
  const Team* team = policy.may_share(space) ? team_of(policy, space) : nullptr;
  if (team == nullptr) return {};
  std::set<std::string> guests;
  for (const auto& entry : team->acls) {
    const Acl& acl = entry.first;
    if (acl.permission == Permission::allow && is_guest(acl.principal) &&
        reaches(acl, space, NamePattern{local_name}))
      guests.insert(acl.principal);
  }
  return {guests.begin(), guests.end()};
}

}  // namespace tenantry
