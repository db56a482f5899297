// Descriptions of groups whose assignments the broker makes.
#include <algorithm>

#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/setting_hooks.h"

namespace tenantry::hooks {
namespace {

/// Whether it is only for the home's ACLs that the client cannot describe the topic.
bool is_withheld_by_acls(const Principal& principal, ClusterNameView cluster_name) {
  const Owner owner = principal.policy().owner_of(Kind::topic, cluster_name);
  if (owner.space != &principal.home() || is_hidden(owner, cluster_name)) return false;
  if (!principal.client().is_team_user && !principal.rights_at_home().any()) return false;
  const std::optional<Topic> topic = principal.find_topic(cluster_name);
  return !topic || !topic->operations.has(Operation::describe);
}

/// Kafka looks at assignments and at the topology, and not at subscriptions.
bool uses_withheld_topic(const Principal& principal, const Value& entry) {
  const auto is_or_uses_one = [&](const Value& value) {
    if (value.field().type == Type::structure) return uses_withheld_topic(principal, value);
    const Role role = plan_of(value.field()).rule->role;
    return (role == Role::topic || role == Role::stored_topic) &&
           is_withheld_by_acls(principal, ClusterNameView(value.text()));
  };
  return std::ranges::any_of(entry.items(), [&](const Value& member) {
    const Field& field = member.field();
    if (!plan_of(field).matters || field.name == "SubscribedTopicNames") return false;
    return field.is_array ? std::ranges::any_of(member.items(), is_or_uses_one) : is_or_uses_one(member);
  });
}

}  // namespace

/// Any other topic that the client may not see is only left out, so that a group which reads another home's
/// can still be described.
void withhold_groups(Context& context, Value& response) {
  const Principal& principal = context.principal();
  if (context.exchange.is_internal || principal.policy().teams() == nullptr) return;
  Value& groups = response["Groups"];
  for (Value& group : groups.edit_items()) {
    if (!uses_withheld_topic(principal, group)) continue;
    group = refusal_entry(context.exchange.dialect, groups.field(), group,
                          refuse(ErrorCode::topic_authorization_failed,
                                 "The group uses a topic that the client may not describe."));
  }
}

void inspect_consumer_groups(Context& context, Value& response) {
  restore_patterns(context, response);
  withhold_groups(context, response);
}

void inspect_streams_groups(Context& context, Value& response) {
  note_stored_topology(context, response);
  withhold_groups(context, response);
}

}  // namespace tenantry::hooks
