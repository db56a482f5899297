#include "tenancy/rules/team/team_calls.h"

#include <fmt/core.h>

namespace tenantry {

void team_calls::report(Value& result, const Outcome& outcome) {
  if (!outcome) return result["ErrorMessage"].set_null();
  result["ErrorCode"].set(outcome->code);
  result["ErrorMessage"].set(outcome->message);
}

team_calls::Outcome team_calls::check_room(size_t count, size_t most, std::string_view what) {
  if (count < most) return std::nullopt;
  return refusal(ErrorCode::policy_violation, fmt::format("A namespace may have {} {}.", most, what));
}

Value change_team(TeamChange& change, Api api, const Value& request) {
  switch (api) {
    case Api::create_acls: return team_calls::create_acls(change, request);
    case Api::delete_acls: return team_calls::delete_acls(change, request);
    case Api::alter_user_scram_credentials: return team_calls::alter_users(change, request);
    default: return team_calls::alter_quotas(change, request);
  }
}

Value describe_team(const Team& team, std::string_view home, Api api, const Value& request) {
  switch (api) {
    case Api::describe_acls: return team_calls::describe_acls(team, request);
    case Api::describe_user_scram_credentials: return team_calls::describe_users(team, home, request);
    default: return team_calls::describe_quotas(team, request);
  }
}

}  // namespace tenantry
