// One run of the rules over one message.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tenancy/rules/environment.h"
#include "tenancy/rules/exchange.h"
#include "tenancy/rules/session_state.h"

namespace tenantry {

/// A request of the proxy's own, sent to the broker just ahead of the client's.
struct InternalRequest {
  Exchange exchange;
  Value request;
};

struct Context {
  const Principal& principal() const { return session.principal; }
  int16_t version() const { return exchange.dialect.version; }

  /// The topic with this id. A foreign id is refused like one that does not exist. An id that is new to this
  /// process joins `lookup`, and the verdict holds only if `lookup` stays empty.
  OrRefusal<Topic> resolve_topic_id(std::string_view id, Operation operation);
  /// The same for an id in a reply. The broker made it up, not the client, so looking it up is never
  /// rationed.
  std::optional<Topic> find_topic_id(std::string_view id);
  /// A topic list no older than `max_age`. Null when it has joined `lookup`.
  std::shared_ptr<const TopicList> topic_list(Clock::duration max_age);

  /// Visits, in the order of their cluster names, the topics of the list that the client lists.
  void for_each_listed(const TopicList& topics, const std::function<void(const Topic&)>& visit) const;

  /// For a topic's name that the broker will only store or echo. One that the client may not use is encoded
  /// in a name that belongs to nobody, from which `to_client_name` restores it.
  ClusterName to_cluster_name(ClientNameView written, bool to_read = false);
  /// Nothing for a topic that the client may not see.
  std::optional<ClientName> to_client_name(ClusterNameView cluster_name) const;

  /// The look-up to add to. Null while one of an earlier kind is wanted: the rule will run again after that.
  template <typename Wanted>
  Wanted* look_up() {
    if (!lookup || lookup->index() > Lookup(Wanted{}).index()) lookup = Wanted{};
    return std::get_if<Wanted>(&*lookup);
  }
  /// False on an I/O thread, and then the message is mapped again on another.
  bool may_be_slow() { return !(too_slow |= on_worker); }
  /// Whether this run's verdicts are void, since it must be repeated.
  bool must_rerun() const { return lookup || too_slow; }
  /// Counts memory that mapping takes beyond the decoded message. Throws std::length_error past
  /// `memory_left`.
  void take_memory(size_t bytes);

  SessionState& session;
  RuleEnvironment& environment;
  Exchange& exchange;
  const Answers& answers;
  int32_t throttle_ms = 0;
  /// The most that a fetch may ask for, under its quotas.
  std::optional<int64_t> fetch_bytes{};
  bool on_worker = false;
  size_t memory_left = std::numeric_limits<size_t>::max();

  std::optional<Lookup> lookup{};
  bool too_slow = false;
  std::vector<InternalRequest> internal_requests{};
  /// When set, every topic of the request is refused with it.
  std::optional<Refusal> refusal_of_all_topics{};
  /// The message, for guards that need more than their own entry.
  const Value* request = nullptr;
  /// Scratch for guards, so that each is worked out once for a request.
  std::optional<int64_t> most_source_partitions{};
  std::map<const Namespace*, TopicQuota::Tally> tallies{};
  /// The sum of the exchange's `partition_changes`.
  int64_t partitions_changed = 0;
  /// Fetched by `prepare` for `adjust`, which cannot ask.
  std::shared_ptr<const TopicList> topics_to_match{};
  /// While a reply is mapped in batches: how many entries came before this batch.
  size_t entries_before = 0;
  /// Made for a reply's first error text, and used for the rest.
  std::shared_ptr<struct ScrubIndex> scrub_index{};
};

/// A refusal whose text may go to the client and the log alike.
inline Refusal refuse(ErrorCode code, const std::string& why) {
  return {code, why, why};
}

inline Refusal refuse_cluster_action(std::string reason) {
  return {ErrorCode::cluster_authorization_failed, "Cluster authorization failed.", std::move(reason)};
}

}  // namespace tenantry
