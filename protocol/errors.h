// The Kafka error codes that the proxy gives or reads.
#pragma once

#include <cstdint>
#include <string>

namespace tenantry {

// clang-format off
#define TENANTRY_ERROR_CODES(X)                  \
  X(none, 0)                                     \
  X(offset_out_of_range, 1)                      \
  X(unknown_topic_or_partition, 3)               \
  X(leader_not_available, 5)                     \
  X(request_timed_out, 7)                        \
  X(coordinator_load_in_progress, 14)            \
  X(coordinator_not_available, 15)               \
  X(not_coordinator, 16)                         \
  X(invalid_topic_exception, 17)                 \
  X(not_enough_replicas, 19)                     \
  X(invalid_group_id, 24)                        \
  X(topic_authorization_failed, 29)              \
  X(group_authorization_failed, 30)              \
  X(cluster_authorization_failed, 31)            \
  X(unsupported_sasl_mechanism, 33)              \
  X(illegal_sasl_state, 34)                      \
  X(unsupported_version, 35)                     \
  X(topic_already_exists, 36)                    \
  X(invalid_partitions, 37)                      \
  X(not_controller, 41)                          \
  X(invalid_request, 42)                         \
  X(policy_violation, 44)                        \
  X(invalid_producer_id_mapping, 49)             \
  X(transactional_id_authorization_failed, 53)   \
  X(security_disabled, 54)                       \
  X(operation_not_attempted, 55)                 \
  X(sasl_authentication_failed, 58)              \
  X(unknown_producer_id, 59)                     \
  X(delegation_token_auth_disabled, 61)          \
  X(group_id_not_found, 69)                      \
  X(fetch_session_id_not_found, 70)              \
  X(throttling_quota_exceeded, 89)               \
  X(resource_not_found, 91)                      \
  X(duplicate_resource, 92)                      \
  X(unacceptable_credential, 93)                 \
  X(unknown_topic_id, 100)                       \
  X(transactional_id_not_found, 105)             \
  X(invalid_regular_expression, 128)             \
  X(rebootstrap_required, 129)

enum class ErrorCode : int16_t {
#define TENANTRY_ENUMERATOR(name, number) name = (number),
  TENANTRY_ERROR_CODES(TENANTRY_ENUMERATOR)
#undef TENANTRY_ENUMERATOR
};
// clang-format on

/// Kafka's name for the code, such as TOPIC_AUTHORIZATION_FAILED.
inline std::string name_of(ErrorCode code) {
  std::string text = "error " + std::to_string(static_cast<int>(code));
#define TENANTRY_NAME(name, number) \
  if (code == ErrorCode::name) text = #name;
  TENANTRY_ERROR_CODES(TENANTRY_NAME)
#undef TENANTRY_NAME
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

}  // namespace tenantry
