// What one field's rule decides. The walk over a decoded message and the streams of records both call these,
// so a row of the table means the same on every path.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tenancy/rules/rule.h"

namespace tenantry {

/// The key under which each topic of a request came first, by its cluster name.
using FirstKeys = TextMap<std::string>;

/// A topic in a request. `key` is its id for `Role::topic_id`, and otherwise the client's name for it.
/// `earlier` may be null if the request has no other topic. The rule's `guard` is left to the caller.
OrRefusal<Topic> check_request_topic(Context& context, const FieldRule& rule, std::string_view key,
                                     FirstKeys* earlier);

/// Whether a group or transactional id in a request passes as it is.
inline bool names_nothing(const FieldRule& rule, std::optional<std::string_view> id) {
  return !id || (id->empty() && rule.empty_is_null);
}
/// For any other.
OrRefusal<ClusterName> check_request_id(const Context& context, const FieldRule& rule, Kind kind,
                                        ClientNameView id);

/// For a topic whose namespace does not live on the connection's cluster.
Refusal refuse_as_elsewhere(const Context& context, const Topic& topic, ErrorCode code);
/// On a failover listener. Its codes are those at which every client gives up.
Refusal refuse_all_but_writes(Kind kind);

/// For a request that makes its group if that is absent. It may ask for a look-up.
std::optional<Refusal> check_new_group(Context& context, const Value& request, ClusterNameView id);

/// A topic in a reply, if the rule allows it. `key` is its id or its cluster name.
std::optional<Topic> check_reply_topic(Context& context, const FieldRule& rule, std::string_view key);
/// Why a rule that `closes` does so.
inline constexpr const char* forbidden_topic_fault = "it has a topic that the client may not read";

/// Applies the rule for records to the batches of one Produce request, and notes them in its exchange.
class BatchMapper {
 public:
  void set_transaction(ClusterName transaction) { transaction_ = std::move(transaction); }
  /// The topic of the batches that follow, and the key that named it. True if they pass unchanged.
  bool enter_topic(const Context& context, const FieldRule& records, Topic topic, std::string_view key,
                   bool by_id);
  /// For the first batch of a partition's `records_size` bytes. It may change the partition's index too.
  /// Returns the fault if the request is malformed.
  const char* map(Context& context, int32_t& partition, int64_t records_size, BatchHeader& header) const;
  /// Keeps a mapped header for the check of the reply. False if there is nothing to check.
  bool note(Exchange& exchange, int32_t partition, const BatchHeader& header) const;

 private:
  struct Rewritten {
    const BatchRule* rule;
    Topic topic;
    ClientName written;
    bool passes;  // but for its sequence
  };

  ClusterName transaction_;
  size_t topic_hash_ = 0;
  std::optional<Rewritten> rewritten_;  // the current topic, unless its batches pass unchanged
};

}  // namespace tenantry
