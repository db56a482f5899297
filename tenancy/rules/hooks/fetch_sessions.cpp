// Fetch sessions. The broker finds one by its number alone, so each is tied to the connection that opened it.
#include <algorithm>

#include "tenancy/rules/hooks.h"

namespace tenantry::hooks {
namespace {

constexpr int64_t opening_epoch = 0;
constexpr int64_t closing_epoch = -1;

auto find_session(SessionState& session, int64_t id) {
  return std::ranges::find(session.fetch_sessions, id, &FetchSession::id);
}

bool is_full(const Value& request) {
  const int64_t epoch = request["SessionEpoch"].number();
  return epoch == opening_epoch || epoch == closing_epoch;
}

/// -1 is a consumer and -2 a debugging one. Any other id makes the broker treat the client as a replica.
bool is_consumer(const Value& replica_id) {
  return replica_id.number() == -1 || replica_id.number() == -2;
}

}  // namespace

Verdict prepare_fetch(Context& context, Value& request) {
  for (Value* replica_id : {&request["ReplicaId"], &request["ReplicaState"]["ReplicaId"]}) {
    if (is_consumer(*replica_id)) continue;
    context.refusal_of_all_topics = {
        ErrorCode::topic_authorization_failed, {}, "a tenant may not fetch as a replica"};
    replica_id->set(int64_t{-1});
    request["SessionEpoch"].set(closing_epoch);
  }

  const auto known = find_session(context.session, request["SessionId"].number());
  const bool ours = known != context.session.fetch_sessions.end();
  if (!is_full(request) && (!ours || known->must_restart))
    return Refusal{ErrorCode::fetch_session_id_not_found};
  if (!ours) request["SessionId"].set(int64_t{0});
  return cut_fetch(context, request);
}

/// A broker sends the first batch however large it is, so a reader always gets on. Before Fetch v3 there is
/// no such field, and no such promise.
Verdict cut_fetch(Context& context, Value& request) {
  if (!context.fetch_bytes) return std::nullopt;
  for (Value* bytes : {&request["MaxBytes"], &request["MinBytes"]})
    bytes->set(std::min(bytes->number(), *context.fetch_bytes));
  return std::nullopt;
}

/// The broker would merge two spellings into one entry, whose records can be streamed only once.
Verdict refuse_fetch_by_second_name(Context& /*context*/, std::string_view first, std::string_view again) {
  if (first == again) return std::nullopt;
  return refuse(ErrorCode::invalid_topic_exception, "One fetch names this topic in two ways.");
}

/// A session would drop a refused topic after its first error, so a client with one gets no session.
void track_fetch_session(Context& context, Value& request) {
  const bool refused = !context.exchange.refused.empty();
  const auto known = find_session(context.session, request["SessionId"].number());
  if (!is_full(request)) {
    known->must_restart = refused;
    return;
  }
  if (known != context.session.fetch_sessions.end()) context.session.fetch_sessions.erase(known);
  if (refused) request["SessionEpoch"].set(closing_epoch);
}

void remember_fetch_session(SessionState& session, int32_t id) {
  if (id == 0 || find_session(session, id) != session.fetch_sessions.end()) return;
  constexpr size_t cap = 16;  // clients use one
  if (session.fetch_sessions.size() == cap) session.fetch_sessions.erase(session.fetch_sessions.begin());
  session.fetch_sessions.push_back({id});
}

}  // namespace tenantry::hooks
