// Routes for the ACLs that teams' admins have made.
#include <fmt/core.h>

#include "control/api/handlers.h"
#include "control/teams/team_draft.h"
#include "tenancy/teams.h"

namespace tenantry::api {

Json list_acls(Call& call) {
  const std::optional<std::string> only = call.space_parameter();
  const TeamsByHome teams =
      call.policy().teams() != nullptr ? call.policy().teams()->by_home() : TeamsByHome();
  std::vector<Row> rows;
  for (const auto& team : teams) {
    if (!call.sees(team.first) || only.value_or(team.first) != team.first) continue;
    for (const auto& entry : team.second.acls) {
      const Acl& acl = entry.first;
      const std::string searched = fmt::format("{}\n{}\n{}", team.first, acl.principal, acl.name);
      rows.push_back({fmt::format("{}\n{}\n{} {} {} {}", searched, acl.host, static_cast<int>(acl.resource),
                                  static_cast<int>(acl.pattern), name_of(acl.operation),
                                  static_cast<int>(acl.permission)),
                      [&team, &acl] {
                        Json row{{"namespace", team.first}};
                        row.update(json_of(acl));
                        return row;
                      },
                      searched});
    }
  }
  return call.page(std::move(rows));
}

Json delete_allows(Call& call) {
  const std::string home = call.required_parameter("namespace");
  call.require_access_to(home);
  const AclFilter filter{.principal = call.required_parameter("principal"), .permission = Permission::allow};
  size_t deleted = 0;
  call.change_policy([&](Draft& draft) {
    const Team before = team_before(draft, home);
    Team team = before;
    for (const auto& entry : before.acls) {
      if (filter.matches(entry.first)) team.acls.erase(entry.first);
    }
    deleted = before.acls.size() - team.acls.size();
    if (deleted == 0) {
      throw ApiError(Status::not_found,
                     fmt::format("no ACL of namespace {} allows {} anything; `acl list` shows the principals",
                                 printable(home), printable(*filter.principal)),
                     {tenant_in(home)});
    }
    put_team(draft, home, std::move(team));
  });
  return {{"id", home}, {"deleted", deleted}};
}

}  // namespace tenantry::api
