// The vocabulary of the rule table: what becomes of each API, and what each of its fields is.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/value.h"
#include "tenancy/rules/context.h"

namespace tenantry {

enum class Role : uint8_t {
  plain,  // holds no name of the cluster's
  topic,
  topic_id,
  group,
  transaction,
  resource,         // a topic, group or broker, by the ResourceType beside it
  coordinator_key,  // a group or transactional id, by KeyType
  stored_topic,     // a topic name that the broker stores but does not act on
  protocol_type,    // says how the two roles below are read
  subscription,
  assignment,
  setting,      // a value that may be a topic, by the Name beside it
  host,         // a broker's, with its id and port beside it
  client_host,  // a group member's, which is the proxy's
  error_text,
  topic_operations,
  group_operations,
  cluster_operations,
  records,
  fetch_session,  // the id of one that the broker has opened for this connection
  hooked,         // the API's hooks map it
};

/// Checks one entry of a request further, once its topic is allowed.
using Guard = std::optional<Refusal> (*)(Context&, const Value& entry, const Topic&);

/// Judges an entry whose topic an earlier one of the request has named. It gets both keys as they were
/// written: two names or two ids.
using RepeatGuard = std::optional<Refusal> (*)(Context&, std::string_view first, std::string_view again);

/// Where the batches of one entry of a Produce request go.
struct BatchTarget {
  const Topic& topic;
  ClientNameView written;       // empty for a write by topic id
  ClusterNameView transaction;  // empty for none
};

/// What becomes of the header of an idempotent producer's batch.
struct BatchRule {
  /// Whether those for this topic pass unchanged. The Produce cache keeps the verdict, so it may depend only
  /// on the policy.
  bool (*passes)(const Principal&, const Topic&, ClientNameView written);
  /// For the others. It may ask for a look-up, and then changes nothing.
  void (*rewrite)(Context&, const BatchTarget&, BatchHeader&);
  /// Then for each that may fail over, which is never cached. It may also ask for a look-up, or change the
  /// partition's index.
  void (*continue_sequence)(Context&, ClusterNameView topic, PartitionKey&, BatchHeader&);
};

struct FieldRule {
  /// Field paths, separated by spaces. Each is the end of a full path: `Topics.Name`, or just `GroupId`.
  std::string_view paths;
  Role role = Role::plain;
  /// What the client must be allowed to do with the name.
  Operation operation = Operation::any;
  Guard guard = nullptr;
  RepeatGuard on_repeat = nullptr;
  const BatchRule* batches = nullptr;
  /// What Kafka answers to an empty group or transactional id here; `none` if it accepts one.
  ErrorCode when_empty = ErrorCode::none;
  bool empty_is_null = false;    // request: an empty id names nothing, and passes as it is
  bool quiet = false;            // request: a refused entry is left out with no error
  bool bare_unknown_id = false;  // request: Kafka gives UNKNOWN_TOPIC_ID no message here
  bool to_read = false;          // request: a subscription or fetch
  bool to_store = false;         // request: a write, which the quota on storage holds
  bool may_create = false;       // request: the broker makes the group if it is absent
  bool not_in_reply = false;     // request: the reply has no entry for it
  bool listed = false;           // reply: a topic that was not asked for must be in the client's listing
  bool internal = false;         // reply: Kafka's offsets topic passes unchanged
  bool closes = false;  // reply: a topic that is not allowed ends the connection, and is not left out
};

/// An array whose elements are refused one by one, and the reply's array that answers them.
struct Entries {
  std::string_view request;
  std::string_view response;
};

enum class Handling : uint8_t {
  mapped,    // passed on to the broker, with its names mapped
  answered,  // by the session: ApiVersions and SASL
  local,     // by the row's `answer`
  refused,   // the same, with the row's `refusal`; a home's admin may be served instead
  not_offered,
};

struct ApiRule {
  Api api;
  Handling handling = Handling::mapped;
  Versions versions{};  // narrows what the tables have
  ErrorCode refusal = ErrorCode::cluster_authorization_failed;
  std::vector<FieldRule> request{};
  std::vector<FieldRule> response{};
  std::vector<Entries> entries{};         // full paths
  Operation on_cluster = Operation::any;  // what it needs on the cluster, if anything
  bool all_or_nothing = false;            // one refused entry fails the others
  bool always_forward = false;            // the broker must answer even if every entry is refused

  /// Builds the whole reply, so that nothing goes to the broker. If it asks for a look-up, its result is
  /// dropped and it runs again with the answers.
  Value (*answer)(Context&, const Value& request) = nullptr;
  /// Sees the client's names, and may refuse the whole request. It too may run again after a look-up.
  std::optional<Refusal> (*prepare)(Context&, Value& request) = nullptr;
  /// Sees the cluster's names, once the request is sure to be forwarded.
  void (*adjust)(Context&, Value& request) = nullptr;
  /// Sees the cluster's names in the reply.
  void (*inspect)(Context&, Value& response) = nullptr;
  /// Sees the client's names in the reply.
  void (*finish)(Context&, Value& response) = nullptr;
};

const std::vector<ApiRule>& rule_table();

/// Null for a key without a rule.
const ApiRule* find_rule(int16_t key);
const ApiRule& rule_of(Api api);
/// Empty for an API that is not offered.
Versions offered_versions(const ApiRule& rule);

/// The rule table, resolved to one field.
struct FieldPlan {
  const FieldRule* rule = nullptr;
  const Field* answered_in = nullptr;
  bool matters = false;  // it, or a field within it, has a role other than plain
};
const FieldPlan& plan_of(const Field& field);

/// A line for each field that needs a rule and has none, has two, each rule that matches no field, and each
/// that the streams of records could not follow.
std::vector<std::string> find_gaps(const ApiRule& rule);

}  // namespace tenantry
