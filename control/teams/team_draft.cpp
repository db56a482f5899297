#include "control/teams/team_draft.h"

#include <fmt/core.h>

#include "control/state/team_records.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

const Team* find_team(const Policy& policy, const std::string& home) {
  return policy.teams() != nullptr ? policy.teams()->by_home().get(home) : nullptr;
}

}  // namespace

Team team_before(const Draft& draft, const std::string& home) {
  const Team* team = find_team(draft.before().policy(), home);
  return team != nullptr ? *team : Team{};
}

void put_team(Draft& draft, const std::string& home, Team team) {
  if (team == team_before(draft, home)) return;
  team.replaces_file = find_team(*draft.before().files->policy, home) != nullptr || team.replaces_file;
  const Team* stored = draft.state().overlay->teams.get(home);
  for (StateRecord& record : team_records(home, stored != nullptr ? *stored : Team{}, team))
    draft.add(std::move(record));
}

std::vector<std::string> describe_changes(const Team& was, const Team& is) {
  std::vector<std::string> lines;
  is.acls.for_each_change_since(was.acls, [&](const Acl& acl, const bool* /*had*/, const bool* has) {
    lines.push_back(fmt::format("{} ACL {}", has != nullptr ? "made" : "deleted", describe(acl)));
  });
  is.credentials.for_each_change_since(
      was.credentials, [&](const auto& named, const auto* /*had*/, const auto* has) {
        lines.push_back(fmt::format("{} {} password of {}", has != nullptr ? "set" : "deleted",
                                    mechanism_of(named.second), named.first));
      });
  is.quotas.for_each_change_since(
      was.quotas, [&](const auto& named, const auto* /*had*/, const ClientQuota* has) {
        const std::string what =
            fmt::format("{} of {}", named.second, named.first.empty() ? "the default user" : named.first);
        lines.push_back(has != nullptr ? fmt::format("set {} to {}", what, has->value) : "deleted " + what);
      });
  return lines;
}

}  // namespace tenantry
