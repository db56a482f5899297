// Kafka's calls for ACLs, SCRAM users and client quotas, as they act on one home's team. No I/O.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/value.h"
#include "tenancy/access/team.h"
#include "tenancy/principal.h"

namespace tenantry {

// For each home.
inline constexpr size_t most_acls = 20'000;
inline constexpr size_t most_users = 1'000;
inline constexpr size_t most_client_quotas = 4'000;
/// Of one call that changes anything.
inline constexpr size_t most_call_entries = 20'000;

/// One call's edit of a team.
struct TeamChange {
  const Policy& policy;
  const Namespace& home;
  Team team;
  /// While set, what would write a new value gets this. Deleting goes on.
  std::optional<Refusal> hold{};
};

/// Makes the change that CreateAcls, DeleteAcls, AlterUserScramCredentials or AlterClientQuotas asks for, as
/// far as it may be made, and gives the reply.
Value change_team(TeamChange& change, Api api, const Value& request);
/// The reply to DescribeAcls, DescribeUserScramCredentials or DescribeClientQuotas.
Value describe_team(const Team& team, std::string_view home, Api api, const Value& request);

namespace team_calls {

using Outcome = std::optional<Refusal>;

inline Refusal refusal(ErrorCode code, const std::string& why) {
  return {code, why, why};
}
/// Sets an entry's ErrorCode and ErrorMessage.
void report(Value& result, const Outcome& outcome);
/// Whether one more of `what` may join the `count` that a home has.
Outcome check_room(size_t count, size_t most, std::string_view what);

Value describe_acls(const Team& team, const Value& request);
Value create_acls(TeamChange& change, const Value& request);
Value delete_acls(TeamChange& change, const Value& request);
Value describe_users(const Team& team, std::string_view home, const Value& request);
Value alter_users(TeamChange& change, const Value& request);
Value describe_quotas(const Team& team, const Value& request);
Value alter_quotas(TeamChange& change, const Value& request);

}  // namespace team_calls
}  // namespace tenantry
