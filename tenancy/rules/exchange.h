// What must be kept of a request in order to map its reply.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "protocol/record_batch.h"
#include "protocol/value.h"
#include "tenancy/rules/session_state.h"

namespace tenantry {

/// A name in the request, as the cluster knows it and as the client wrote it.
struct RequestedName {
  Kind kind;
  ClusterName cluster_name;
  ClientName client_name;
  bool answered = false;
};

/// The reply's entry for a part of the request that did not go to the broker.
struct RefusedEntry {
  Value entry;                       // its field is the array that it joins
  size_t position;                   // in the request
  std::optional<std::string> group;  // as written, when that array lies within a group's entry
};

/// An idempotent producer's batch, as it went to the broker.
struct SentBatch {
  PartitionKey partition;
  BatchHeader header;
};

/// A broker answers a duplicate with the time of the batch that it already has, and otherwise gives a time
/// only on a LogAppendTime topic.
inline bool may_be_duplicate(const SentBatch& sent, int64_t log_append_time) {
  return log_append_time != -1 || sent.header.max_timestamp() == -1;
}

struct Exchange {
  Exchange(Dialect spoken, int32_t id) : dialect(spoken), broker_dialect(spoken), correlation_id(id) {}

  /// Must be called once the request is mapped, before `find_names`.
  void index_names();
  /// The request's mentions of a name, in order.
  std::span<RequestedName> find_names(Kind kind, ClusterNameView cluster_name);
  std::span<RequestedName> find_names(Kind kind);
  /// Roughly the memory that it keeps until the reply.
  size_t footprint() const;

  Dialect dialect;
  Dialect broker_dialect;
  int32_t correlation_id;
  std::vector<RequestedName> names;
  std::vector<RefusedEntry> refused;
  size_t refused_bytes = 0;  // their footprint
  std::vector<SentBatch> batches;
  std::map<PartitionKey, ErrorCode> deferred;       // under the index that the broker was given
  std::set<std::string, std::less<>> repeated_ids;  // topic ids that one Produce gave twice

  /// The proxy's own request, whose reply the client never sees.
  bool is_internal = false;
  bool is_listing = false;
  bool dry_run = false;
  /// Whether group members' bytes follow the consumer protocol, and so hold topic names.
  bool consumer_bytes = true;
  Kind coordinator_kind = Kind::group;
  std::vector<ClusterName> creatable;  // topics that this Metadata request may auto-create
  std::string member;                  // a `member_key`, or for JoinGroup the group
  std::shared_ptr<const re2::RE2> pattern;
  std::map<ClusterName, int64_t, std::less<>> partition_changes;  // as they were charged
  int32_t throttle_ms = 0;                                        // that they have led to
  bool mutes = false;  // the proxy holds the connection for that time
};

}  // namespace tenantry
