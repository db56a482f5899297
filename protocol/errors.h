// The Kafka error codes that the proxy gives or reads.
#pragma once

#include <cstdint>
#include <string>

namespace tenantry {

enum class ErrorCode : int16_t {
  none = 0,
  offset_out_of_range = 1,
  unknown_topic_or_partition = 3,
  leader_not_available = 5,
  not_leader_or_follower = 6,
  request_timed_out = 7,
  coordinator_load_in_progress = 14,
  coordinator_not_available = 15,
  not_coordinator = 16,
  invalid_topic_exception = 17,
  not_enough_replicas = 19,
  illegal_generation = 22,
  invalid_group_id = 24,
  unknown_member_id = 25,
  rebalance_in_progress = 27,
  topic_authorization_failed = 29,
  group_authorization_failed = 30,
  cluster_authorization_failed = 31,
  unsupported_sasl_mechanism = 33,
  illegal_sasl_state = 34,
  unsupported_version = 35,
  topic_already_exists = 36,
  invalid_partitions = 37,
  not_controller = 41,
  invalid_request = 42,
  policy_violation = 44,
  invalid_producer_id_mapping = 49,
  transactional_id_authorization_failed = 53,
  security_disabled = 54,
  operation_not_attempted = 55,
  sasl_authentication_failed = 58,
  unknown_producer_id = 59,
  delegation_token_auth_disabled = 61,
  non_empty_group = 68,
  group_id_not_found = 69,
  fetch_session_id_not_found = 70,
  throttling_quota_exceeded = 89,
  resource_not_found = 91,
  duplicate_resource = 92,
  unacceptable_credential = 93,
  unknown_topic_id = 100,
  transactional_id_not_found = 105,
  invalid_regular_expression = 128,
  rebootstrap_required = 129,
};

/// Kafka's name for any code, such as TOPIC_AUTHORIZATION_FAILED.
std::string name_of(ErrorCode code);

}  // namespace tenantry
