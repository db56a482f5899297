// Requests to group and transaction coordinators whose meaning depends on another field.
#include "tenancy/rules/hooks.h"

namespace tenantry::hooks {

Verdict prepare_find_coordinator(Context& context, Value& request) {
  switch (request["KeyType"].number()) {
    case 0: context.exchange.coordinator_kind = Kind::group; return std::nullopt;
    case 1: context.exchange.coordinator_kind = Kind::transaction; return std::nullopt;
    case 2: return refuse_cluster_action("share coordinators are for brokers");
    default: return refuse(ErrorCode::invalid_request, "Unknown coordinator type.");
  }
}

Verdict prepare_join(Context& context, Value& request) {
  context.exchange.member = request["GroupId"].text();
  return std::nullopt;
}

/// The members' bytes are mapped if either side says that they are a consumer's.
void read_protocol_type(Context& context, Value& response) {
  context.exchange.consumer_bytes |= response["ProtocolType"].text() == "consumer";
}

/// SyncGroup names its protocol type only from v5.
void remember_protocol_type(Context& context, Value& response) {
  if (context.exchange.consumer_bytes || response["ErrorCode"].error() != ErrorCode::none) return;
  constexpr size_t cap = 64;
  make_room(context.session.opaque_members, cap);
  context.session.opaque_members[member_key(context.exchange.member, response["MemberId"].text())] = true;
}

/// A member that joined on another connection counts as a consumer: bytes of another kind do not parse as
/// one's.
Verdict recall_protocol_type(Context& context, Value& request) {
  context.exchange.consumer_bytes = !context.session.opaque_members.contains(
      member_key(request["GroupId"].text(), request["MemberId"].text()));
  return std::nullopt;
}

Verdict prepare_producer_id(Context& context, Value& request) {
  if (!request["TransactionalId"].is_null() || context.principal().may_have_producer_id()) {
    return std::nullopt;
  }
  return refuse_cluster_action("the client has no right to produce anywhere");
}

Verdict refuse_source_patterns(Context& /*context*/, Value& request) {
  if (request["Topology"].is_null()) return std::nullopt;
  for (const Value& subtopology : request["Topology"]["Subtopologies"].items()) {
    if (!subtopology["SourceTopicRegex"].items().empty()) {
      return refuse(ErrorCode::invalid_request, "Regular expressions for source topics are not supported.");
    }
  }
  return std::nullopt;
}

}  // namespace tenantry::hooks
