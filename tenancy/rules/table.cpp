// The rule table: one row for each broker API. To review isolation, read this file.
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/rule.h"
#include "tenancy/rules/setting_hooks.h"

namespace tenantry {
namespace {

using namespace hooks;
using Paths = std::string_view;
/// A request's field names the operation that Kafka's own authorizer is asked for. A reply's names one only
/// for what the request did not name.
using Op = Operation;

// clang-format off
FieldRule is(Role role, Paths paths)  { return {paths, role}; }
FieldRule plain(Paths paths)          { return {paths, Role::plain}; }
FieldRule hooked(Paths paths)         { return {paths, Role::hooked}; }
FieldRule stored_topic(Paths paths)          { return {paths, Role::stored_topic}; }
FieldRule error_text(Paths paths = "ErrorMessage") { return {paths, Role::error_text}; }
FieldRule host()                      { return {"Host", Role::host}; }
FieldRule topic(Paths paths, Op operation = Op::any, Guard guard = nullptr) { return {paths, Role::topic, operation, guard}; }
FieldRule topic_id(Paths paths = "TopicId", Op operation = Op::any, Guard guard = nullptr) { return {paths, Role::topic_id, operation, guard}; }
FieldRule resource(Op operation = Op::any, Guard guard = nullptr) { return {"ResourceName", Role::resource, operation, guard}; }
FieldRule group(Paths paths = "GroupId", Op operation = Op::any)            { return {paths, Role::group, operation}; }
FieldRule transaction(Paths paths = "TransactionalId", Op operation = Op::any)    { return {paths, Role::transaction, operation}; }

FieldRule quiet(FieldRule rule)       { rule.quiet = true; return rule; }
FieldRule to_read(FieldRule rule)     { rule.to_read = true; return rule; }
FieldRule to_store(FieldRule rule)    { rule.to_store = true; return rule; }
FieldRule or_new(FieldRule rule)      { rule.may_create = true; return rule; }
FieldRule not_in_reply(FieldRule rule) { rule.not_in_reply = true; return rule; }
FieldRule setting(Paths paths)        { return not_in_reply({paths, Role::setting, Op::write}); }
FieldRule listed(FieldRule rule)      { rule.listed = true; return rule; }
FieldRule or_internal(FieldRule rule) { rule.internal = true; return rule; }
/// Where Kafka answers an empty id with INVALID_GROUP_ID, and where with INVALID_REQUEST.
FieldRule named(FieldRule rule)       { rule.when_empty = ErrorCode::invalid_group_id; return rule; }
FieldRule required(FieldRule rule)    { rule.when_empty = ErrorCode::invalid_request; return rule; }

FieldRule or_none(FieldRule rule)     { rule.empty_is_null = true; return rule; }
FieldRule bare(FieldRule rule)        { rule.bare_unknown_id = true; return rule; }
FieldRule or_close(FieldRule rule)    { rule.closes = true; return rule; }
FieldRule once(FieldRule rule, RepeatGuard otherwise) { rule.on_repeat = otherwise; return rule; }
FieldRule batches(const BatchRule& rule) { return {.paths = "Records", .role = Role::records, .batches = &rule}; }

ApiRule answered(Api api)    { return {api, Handling::answered}; }
ApiRule not_offered(Api api) { return {api, Handling::not_offered}; }
ApiRule refused(Api api, std::vector<Entries> entries = {}, ErrorCode code = ErrorCode::cluster_authorization_failed) {
  return {.api = api, .handling = Handling::refused, .refusal = code, .entries = std::move(entries), .answer = refuse_api};
}
ApiRule admin_reads(ApiRule rule)   { rule.answer = describe_own_team; return rule; }
ApiRule admin_changes(ApiRule rule) { rule.answer = change_own_team; return rule; }

std::vector<ApiRule> record_rules() { return {
  // Produce requests, and Fetch and ShareFetch replies, are never decoded: records/ applies these rows as they stream.
  // Some clients send an empty transactional id for none.
  {.api = Api::produce,
   .request = {or_none(transaction("TransactionalId", Op::write)), once(to_store(topic("Name", Op::write)), refuse_write_by_second_name),
               once(to_store(bare(topic_id("TopicId", Op::write))), refuse_write_by_repeated_id), batches(separate_producers)},
   .response = {topic("Name"), topic_id(), error_text("ErrorMessage BatchIndexErrorMessage"), host(), plain("Rack")},
   .entries = {{"TopicData", "Responses"}}, .inspect = inspect_writes},
  {.api = Api::fetch,
   .request = {once(to_read(topic("Topics.Topic", Op::read)), refuse_fetch_by_second_name),
               topic_id("Topics.TopicId", Op::read), hooked("SessionId"),
               not_in_reply(quiet(topic("ForgottenTopicsData.Topic", Op::read))),
               quiet(topic_id("ForgottenTopicsData.TopicId", Op::read)), plain("ClusterId RackId ReplicaDirectoryId")},
   .response = {or_close(topic("Topic", Op::read)), or_close(topic_id("TopicId", Op::read)), is(Role::records, "Records"),
                is(Role::fetch_session, "SessionId"), host(), plain("Rack")},
   .entries = {{"Topics", "Responses"}}, .always_forward = true,
   .prepare = prepare_fetch, .adjust = track_fetch_session},
  {.api = Api::list_offsets,
   .request = {topic("Name", Op::describe)}, .response = {topic("Name")}, .entries = {{"Topics", "Topics"}}},
  {.api = Api::offset_for_leader_epoch,
   .request = {topic("Topic", Op::describe)}, .response = {topic("Topic")}, .entries = {{"Topics", "Topics"}}},
  {.api = Api::delete_records,
   .request = {topic("Name", Op::remove)}, .response = {topic("Name")}, .entries = {{"Topics", "Topics"}},
   .inspect = report_changes},
  {.api = Api::describe_producers,
   .request = {topic("Name", Op::read)}, .response = {topic("Name"), error_text()}, .entries = {{"Topics", "Topics"}}},
}; }

std::vector<ApiRule> topic_rules() { return {
  {.api = Api::metadata,
   .request = {topic("Name", Op::describe, guard_auto_creation), topic_id("TopicId", Op::describe)},
   .response = {listed(topic("Name")), topic_id(), host(), plain("Rack ClusterId"),
                is(Role::topic_operations, "TopicAuthorizedOperations"),
                is(Role::cluster_operations, "ClusterAuthorizedOperations")},
   .entries = {{"Topics", "Topics"}}, .always_forward = true,
   .prepare = prepare_metadata, .adjust = confine_auto_creation, .inspect = inspect_metadata, .finish = hide_ids_and_epochs},
  {.api = Api::create_topics,
   .request = {topic("Topics.Name", Op::create_topic, guard_new_topic), plain("Configs.Name Value")},
   .response = {topic("Topics.Name"), topic_id(), error_text(), plain("Configs.Name Value")},
   .entries = {{"Topics", "Topics"}}, .adjust = bound_new_topics, .inspect = report_changes, .finish = hide_new_settings},
  {.api = Api::delete_topics,
   .request = {topic("Name TopicNames", Op::delete_topic, guard_deletion), topic_id("TopicId", Op::delete_topic, guard_deletion)},
   .response = {topic("Name"), topic_id(), error_text()},
   .entries = {{"Topics", "Responses"}, {"TopicNames", "Responses"}}, .inspect = report_changes},
  {.api = Api::create_partitions,
   .request = {topic("Name", Op::alter, guard_growth)}, .response = {topic("Name"), error_text()},
   .entries = {{"Topics", "Results"}}, .inspect = report_changes},
  {.api = Api::describe_cluster,
   .response = {host(), error_text(), plain("Rack ClusterId"), is(Role::cluster_operations, "ClusterAuthorizedOperations")}},
  {.api = Api::describe_topic_partitions,
   .request = {topic("Name", Op::describe), hooked("Cursor.TopicName")},
   .response = {listed(topic("Name TopicName")), topic_id(), is(Role::topic_operations, "TopicAuthorizedOperations")},
   .entries = {{"Topics", "Topics"}},
   .prepare = prepare_page, .adjust = confine_page, .inspect = drop_vanished_topics},
  // Kafka leaves a topic that does not exist out of these two replies, and they have no place for an error.
  {.api = Api::describe_log_dirs,
   .request = {quiet(topic("Topic", Op::describe))}, .response = {listed(topic("Name")), hooked("LogDir")},
   .on_cluster = Op::describe, .finish = hide_log_dirs},
  {.api = Api::list_partition_reassignments,
   .request = {quiet(topic("Name", Op::describe))}, .response = {listed(topic("Name")), error_text()},
   .on_cluster = Op::describe},
}; }

std::vector<ApiRule> configuration_rules() {
  const auto alteration = [](Api api) { return ApiRule
    {.api = api,
     .request = {required(resource(Op::alter_configs, guard_settings)), plain("Name"), setting("Value")},
     .response = {resource(), error_text()},
     .entries = {{"Resources", "Responses"}}, .adjust = bound_resets, .inspect = report_changes}; };
  return {
  {.api = Api::describe_configs,
   .request = {required(resource(Op::describe_configs)), plain("ConfigurationKeys")},
   .response = {resource(), error_text(), setting("Value"), plain("Name Documentation")},
   .entries = {{"Resources", "Results"}}, .finish = hide_broker_settings},
  alteration(Api::alter_configs),
  alteration(Api::incremental_alter_configs),
  {.api = Api::list_config_resources, .response = {listed(resource())}, .on_cluster = Op::describe_configs},
}; }

std::vector<ApiRule> classic_group_rules() { return {
  {.api = Api::offset_commit,
   .request = {or_new(group("GroupId", Op::read)), topic("Name", Op::read), topic_id("TopicId", Op::read),
               plain("MemberId GroupInstanceId CommittedMetadata")},
   .response = {topic("Name"), topic_id()}, .entries = {{"Topics", "Topics"}}},
  {.api = Api::offset_fetch,
   .request = {group("GroupId", Op::describe), topic("Name", Op::describe), topic_id("TopicId", Op::describe), plain("MemberId")},
   .response = {group(), topic("Name", Op::describe), topic_id("TopicId", Op::describe), plain("Metadata")},
   .entries = {{"Topics", "Topics"}, {"Groups", "Groups"}, {"Groups.Topics", "Groups.Topics"}}},
  {.api = Api::find_coordinator,
   .request = {{"Key CoordinatorKeys", Role::coordinator_key, Op::describe}},
   .response = {is(Role::coordinator_key, "Key"), host(), error_text()},
   .entries = {{"CoordinatorKeys", "Coordinators"}}, .prepare = prepare_find_coordinator},
  {.api = Api::join_group,
   .request = {or_new(named(group("GroupId", Op::read))), is(Role::protocol_type, "ProtocolType"), is(Role::subscription, "Metadata"),
               plain("MemberId GroupInstanceId Name Reason")},
   .response = {is(Role::subscription, "Metadata"), plain("ProtocolType ProtocolName Leader MemberId GroupInstanceId")},
   .prepare = prepare_join, .inspect = read_protocol_type, .finish = remember_protocol_type},
  {.api = Api::heartbeat, .request = {named(group("GroupId", Op::read)), plain("MemberId GroupInstanceId")}},
  {.api = Api::leave_group,
   .request = {named(group("GroupId", Op::read)), plain("MemberId GroupInstanceId Reason")}, .response = {plain("MemberId GroupInstanceId")}},
  {.api = Api::sync_group,
   .request = {named(group("GroupId", Op::read)), is(Role::protocol_type, "ProtocolType"), is(Role::assignment, "Assignment"),
               plain("MemberId GroupInstanceId ProtocolName")},
   .response = {is(Role::protocol_type, "ProtocolType"), is(Role::assignment, "Assignment"), plain("ProtocolName")},
   .prepare = recall_protocol_type},
  {.api = Api::describe_groups,
   .request = {group("Groups", Op::describe)},
   .response = {group(), error_text(), is(Role::protocol_type, "ProtocolType"), is(Role::subscription, "MemberMetadata"),
                is(Role::assignment, "MemberAssignment"), is(Role::client_host, "ClientHost"),
                is(Role::group_operations, "AuthorizedOperations"),
                plain("GroupState ProtocolData MemberId GroupInstanceId ClientId")},
   .entries = {{"Groups", "Groups"}}},
  {.api = Api::list_groups,
   .request = {plain("StatesFilter TypesFilter")}, .response = {group(), plain("ProtocolType GroupState GroupType")},
   .prepare = refuse_on_failover},
  {.api = Api::delete_groups,
   .request = {group("GroupsNames", Op::remove)}, .response = {group(), error_text()}, .entries = {{"GroupsNames", "Results"}}},
  // The group's own error comes before those of its topics, and only the broker knows it.
  {.api = Api::offset_delete,
   .request = {named(group("GroupId", Op::remove)), topic("Name", Op::read)}, .response = {topic("Name")},
   .entries = {{"Topics", "Topics"}}, .always_forward = true},
}; }

std::vector<ApiRule> consumer_and_share_group_rules() { return {
  {.api = Api::consumer_group_heartbeat,
   .request = {or_new(required(group("GroupId", Op::read))), to_read(topic("SubscribedTopicNames", Op::describe)),
               hooked("SubscribedTopicRegex"), quiet(topic_id()), plain("MemberId InstanceId RackId ServerAssignor")},
   .response = {topic_id(), error_text(), plain("MemberId")},
   .prepare = prepare_subscription, .adjust = expand_pattern, .inspect = resend_after_error},
  {.api = Api::consumer_group_describe,
   .request = {named(group("GroupIds", Op::describe))},
   .response = {group(), error_text(), topic("SubscribedTopicNames TopicName", Op::describe), topic_id(), hooked("SubscribedTopicRegex"),
                is(Role::client_host, "ClientHost"), is(Role::group_operations, "AuthorizedOperations"),
                plain("GroupState AssignorName MemberId InstanceId RackId ClientId")},
   .entries = {{"GroupIds", "Groups"}}, .inspect = inspect_consumer_groups},
  {.api = Api::share_group_heartbeat,
   .request = {or_new(required(group("GroupId", Op::read))), to_read(topic("SubscribedTopicNames", Op::describe)), plain("MemberId RackId")},
   .response = {topic_id(), error_text(), plain("MemberId")}},
  {.api = Api::share_group_describe,
   .request = {named(group("GroupIds", Op::describe))},
   .response = {group(), error_text(), topic("SubscribedTopicNames TopicName", Op::describe), topic_id(),
                is(Role::client_host, "ClientHost"), is(Role::group_operations, "AuthorizedOperations"),
                plain("GroupState AssignorName MemberId RackId ClientId")},
   .entries = {{"GroupIds", "Groups"}}, .inspect = withhold_groups},
  // A share session counts its requests, so the broker must see each one.
  {.api = Api::share_fetch,
   .request = {group("GroupId", Op::read), topic_id("Topics.TopicId", Op::read), quiet(topic_id("ForgottenTopicsData.TopicId", Op::read)),
               plain("MemberId")},
   .response = {or_close(topic_id("TopicId", Op::read)), error_text("ErrorMessage AcknowledgeErrorMessage"),
                is(Role::records, "Records"), host(), plain("Rack")},
   .entries = {{"Topics", "Responses"}}, .always_forward = true, .prepare = cut_fetch},
  {.api = Api::share_acknowledge,
   .request = {group("GroupId", Op::read), topic_id("TopicId", Op::read), plain("MemberId")},
   .response = {topic_id(), error_text(), host(), plain("Rack")},
   .entries = {{"Topics", "Responses"}}, .always_forward = true},
  {.api = Api::describe_share_group_offsets,
   .request = {group("GroupId", Op::describe), topic("TopicName", Op::describe)},
   .response = {group(), topic("TopicName", Op::describe), topic_id(), error_text()},
   .entries = {{"Groups", "Groups"}, {"Groups.Topics", "Groups.Topics"}}},
  // As with OffsetDelete, the broker must see these two.
  {.api = Api::alter_share_group_offsets,
   .request = {or_new(named(group("GroupId", Op::move_offsets))), topic("TopicName", Op::read)},
   .response = {topic("TopicName"), topic_id(), error_text()}, .entries = {{"Topics", "Responses"}}, .always_forward = true},
  {.api = Api::delete_share_group_offsets,
   .request = {named(group("GroupId", Op::remove)), topic("TopicName", Op::read)},
   .response = {topic("TopicName"), topic_id(), error_text()}, .entries = {{"Topics", "Responses"}}, .always_forward = true},
}; }

// A streams endpoint's Host is the application's own. The broker makes the internal topics.
std::vector<ApiRule> streams_group_rules() { return {
  {.api = Api::streams_group_heartbeat,
   .request = {or_new(required(group("GroupId", Op::read))), to_read(topic("Subtopologies.SourceTopics RepartitionSinkTopics", Op::describe)),
               to_read(topic("Name", Op::create_topic, guard_internal_topic)), hooked("Subtopologies.SourceTopicRegex"),
               plain("MemberId InstanceId RackId SubtopologyId ProcessId Host Key Value")},
   .response = {topic("Topic"), error_text("ErrorMessage StatusDetail"), plain("MemberId SubtopologyId Host")},
   .prepare = refuse_source_patterns, .adjust = bound_internal_topics, .inspect = retry_with_stored_topology},
  {.api = Api::streams_group_describe,
   .request = {named(group("GroupIds", Op::describe))},
   .response = {group(), error_text(), stored_topic("SourceTopics SinkTopic"),
                topic("RepartitionSinkTopics StateChangelogTopics.Name RepartitionSourceTopics.Name", Op::describe),
                is(Role::client_host, "ClientHost"), is(Role::group_operations, "AuthorizedOperations"),
                plain("GroupState SubtopologyId Key Value MemberId InstanceId RackId ClientId ProcessId Host AssignorName"),
                plain("Nodes.Name Source.Name Processor.Name Stores Successors")},
   .entries = {{"GroupIds", "Groups"}}, .inspect = inspect_streams_groups},
  {.api = Api::streams_group_topology_description_update,
   .request = {required(group("GroupId", Op::read)), stored_topic("SourceTopics SinkTopic"), plain("MemberId SubtopologyId Name Stores Successors")},
   .response = {error_text()}},
}; }

// A transaction's coordinator ties each producer id to its transactional id. A group's does not.
std::vector<ApiRule> transaction_rules() { return {
  {.api = Api::init_producer_id, .request = {required(transaction("TransactionalId", Op::write))},
   .prepare = prepare_producer_id, .inspect = remember_producer, .finish = hand_out_producer_id},
  {.api = Api::add_partitions_to_txn, .versions = {0, 3},  // later versions are for brokers
   .request = {required(transaction("V3AndBelowTransactionalId", Op::write)), topic("Name", Op::write)},
   .response = {topic("Name")},
   .entries = {{"V3AndBelowTopics", "ResultsByTopicV3AndBelow"}}, .all_or_nothing = true},
  {.api = Api::add_offsets_to_txn, .request = {required(transaction("TransactionalId", Op::write)), group("GroupId", Op::read)}},
  {.api = Api::end_txn, .request = {required(transaction("TransactionalId", Op::write))}, .inspect = remember_producer},
  {.api = Api::txn_offset_commit,
   .request = {required(transaction("TransactionalId", Op::write)), or_new(named(group("GroupId", Op::read))),
               topic("Name", Op::read), topic_id("TopicId", Op::read), plain("MemberId GroupInstanceId CommittedMetadata")},
   .response = {topic("Name"), topic_id()}, .entries = {{"Topics", "Topics"}}, .prepare = require_own_producer},
  {.api = Api::describe_transactions,
   .request = {required(transaction("TransactionalIds", Op::describe))},
   .response = {transaction(), or_internal(topic("Topic", Op::describe)), plain("TransactionState")},
   .entries = {{"TransactionalIds", "TransactionStates"}}},
  {.api = Api::list_transactions,
   .request = {hooked("TransactionalIdPattern"), plain("StateFilters")},
   .response = {transaction(), plain("UnknownStateFilters TransactionState")},
   .prepare = take_transaction_pattern, .finish = match_transaction_pattern},
}; }

std::vector<ApiRule> unmapped_rules() {
  const std::vector<Entries> share_state{{"Topics", "Results"}};
  return {
  answered(Api::sasl_handshake),
  answered(Api::api_versions),
  answered(Api::sasl_authenticate),
  admin_reads(refused(Api::describe_acls, {}, ErrorCode::security_disabled)),
  admin_changes(refused(Api::create_acls, {{"Creations", "Results"}}, ErrorCode::security_disabled)),
  admin_changes(refused(Api::delete_acls, {{"Filters", "FilterResults"}}, ErrorCode::security_disabled)),
  refused(Api::create_delegation_token, {}, ErrorCode::delegation_token_auth_disabled),
  refused(Api::renew_delegation_token, {}, ErrorCode::delegation_token_auth_disabled),
  refused(Api::expire_delegation_token, {}, ErrorCode::delegation_token_auth_disabled),
  refused(Api::describe_delegation_token, {}, ErrorCode::delegation_token_auth_disabled),
  refused(Api::write_txn_markers, {{"Markers", "Markers"}, {"Markers.Topics", "Markers.Topics"}}),
  refused(Api::alter_replica_log_dirs, {{"Dirs.Topics", "Results"}}),
  refused(Api::elect_leaders, {{"TopicPartitions", "ReplicaElectionResults"}}),
  refused(Api::alter_partition_reassignments),
  admin_reads(refused(Api::describe_client_quotas)),
  admin_changes(refused(Api::alter_client_quotas, {{"Entries", "Entries"}})),
  admin_reads(refused(Api::describe_user_scram_credentials)),
  admin_changes(refused(Api::alter_user_scram_credentials, {{"Deletions", "Results"}, {"Upsertions", "Results"}})),
  refused(Api::describe_quorum),
  refused(Api::update_features),
  refused(Api::unregister_broker),
  refused(Api::unregister_controller),
  refused(Api::add_raft_voter),
  refused(Api::remove_raft_voter),
  refused(Api::initialize_share_group_state, share_state),
  refused(Api::read_share_group_state, share_state),
  refused(Api::write_share_group_state, share_state),
  refused(Api::delete_share_group_state, share_state),
  refused(Api::read_share_group_state_summary, share_state),
  not_offered(Api::get_telemetry_subscriptions),
  not_offered(Api::push_telemetry),
}; }
// clang-format on

}  // namespace

const std::vector<ApiRule>& rule_table() {
  static const std::vector<ApiRule> table = [] {
    std::vector<ApiRule> rows;
    for (const auto section :
         {record_rules, topic_rules, configuration_rules, classic_group_rules, consumer_and_share_group_rules,
          streams_group_rules, transaction_rules, unmapped_rules}) {
      for (ApiRule& row : section()) rows.push_back(std::move(row));
    }
    return rows;
  }();
  return table;
}

}  // namespace tenantry
