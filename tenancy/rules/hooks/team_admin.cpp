// The calls with which an admin manages its home. None of them reaches a broker.
#include <fmt/core.h>

#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/team/team_calls.h"
#include "tenancy/teams.h"

namespace tenantry::hooks {

Value refuse_api(Context& context, const Value& request) {
  const ApiSchema& api = *context.exchange.dialect.api;
  return refuse_request(context, request,
                        refuse(rule_of(api.key).refusal,
                               "This cluster does not let its tenants use " + std::string(api.name) + '.'));
}

Value describe_own_team(Context& context, const Value& request) {
  const Principal& principal = context.principal();
  if (!principal.is_admin()) return refuse_api(context, request);
  const std::string home = principal.home().id();
  const Teams* teams = principal.policy().teams();
  const Team* found = teams != nullptr ? teams->by_home().get(home) : nullptr;
  const Team team = found != nullptr ? *found : Team{};
  constexpr size_t few = 200;
  if (team.acls.size() + team.credentials.size() + team.quotas.size() > few && !context.may_be_slow())
    return request;
  return describe_team(team, home, context.exchange.dialect.key(), request);
}

Value change_own_team(Context& context, const Value& request) {
  if (context.answers.team_reply) return *context.answers.team_reply;
  const Principal& principal = context.principal();
  if (!principal.is_admin()) return refuse_api(context, request);
  size_t entries = 0;
  for (const Value& member : request.items()) entries += member.field().is_array ? member.items().size() : 0;
  if (entries > most_call_entries) {
    return refuse_request(
        context, request,
        refuse(ErrorCode::policy_violation, fmt::format("A call may have {} entries.", most_call_entries)));
  }
  context.take_memory(request.footprint());
  context.lookup = TeamCall{context.exchange.dialect, std::make_shared<const Value>(request),
                            principal.client().login(), principal.home().id()};
  return request;
}

}  // namespace tenantry::hooks
