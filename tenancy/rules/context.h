// One run of the rules over one message.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tenancy/rules/exchange.h"
#include "tenancy/rules/session.h"
#include "tenancy/rules/surroundings.h"

namespace tenantry {

/// What has been fetched for this message already, so that a rule never asks twice.
struct Answers {
  std::set<std::string, std::less<>> topic_ids;
  std::shared_ptr<const TopicList> topic_list;
  Hindrances deletions;
};

/// A request of the proxy's own, sent to the broker just ahead of the client's.
struct Aside {
  Exchange exchange;
  Value request;
};

struct Context {
  const Caller& caller() const { return session.caller; }
  int16_t version() const { return exchange.dialect.version; }

  /// The topic with this id. A foreign id is refused like one that does not exist. An id that is new to this
  /// process joins `ask`, and the verdict holds only if `ask` stays empty.
  OrRefusal<Topic> resolve_topic_id(std::string_view id, Need need);
  /// The same for an id in a reply. The broker made it up, not the client, so looking it up is never
  /// rationed.
  std::optional<Topic> find_topic_id(std::string_view id);
  /// A topic list no older than `max_age`. Null when it has joined `ask`.
  std::shared_ptr<const TopicList> topic_list(Clock::duration max_age);

  /// A cluster name that the broker will only store or echo. One that the client may not use is disguised as
  /// a name that belongs to nobody, from which `label_for_client` restores it.
  std::string label_for_cluster(std::string_view written, bool to_read = false);
  std::optional<std::string> label_for_client(std::string_view cluster_name) const;

  Session& session;
  Surroundings& surroundings;
  Exchange& exchange;
  const Answers& answers;
  int32_t throttle_ms = 0;

  Ask ask{};
  std::vector<Aside> asides{};
  /// When set, every topic of the request is refused with it.
  std::optional<Refusal> blanket_refusal{};
  /// The message, for guards that need more than their own entry.
  const Value* request = nullptr;
  /// Scratch for guards: cluster names met so far in this request, and their first spelling.
  TextMap<std::string> met{};
  /// Fetched by `prepare` for `adjust`, which cannot ask.
  std::shared_ptr<const TopicList> topics_to_match{};
};

/// A refusal whose text may go to the client and the log alike.
inline Refusal refuse(ErrorCode code, const std::string& why) {
  return {code, why, why};
}

inline Refusal refuse_cluster_action(std::string reason) {
  return {ErrorCode::cluster_authorization_failed, "Cluster authorization failed.", std::move(reason)};
}

}  // namespace tenantry
