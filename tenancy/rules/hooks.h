// What single APIs need beyond their fields' roles. The rule table says where each is used.
#pragma once

#include "tenancy/rules/rule.h"

namespace tenantry::hooks {

using Verdict = std::optional<Refusal>;

// hooks/listings.cpp
Verdict prepare_metadata(Context& context, Value& request);
void confine_auto_creation(Context& context, Value& request);
Verdict prepare_page(Context& context, Value& request);
void confine_page(Context& context, Value& request);
void drop_vanished_topics(Context& context, Value& response);
void inspect_metadata(Context& context, Value& response);
void hide_log_dirs(Context& context, Value& response);
void hide_broker_settings(Context& context, Value& response);
void hide_new_settings(Context& context, Value& response);

// hooks/topic_changes.cpp
Verdict guard_auto_creation(Context& context, const Value& entry, const Topic& topic);
Verdict guard_new_topic(Context& context, const Value& entry, const Topic& topic);
Verdict guard_internal_topic(Context& context, const Value& entry, const Topic& topic);
Verdict guard_growth(Context& context, const Value& entry, const Topic& topic);
Verdict guard_settings(Context& context, const Value& entry, const Topic& topic);
Verdict guard_deletion(Context& context, const Value& entry, const Topic& topic);
void report_changes(Context& context, Value& response);
void report_auto_creation(Context& context, Value& response);

// hooks/fetch_sessions.cpp
Verdict prepare_fetch(Context& context, Value& request);
Verdict cut_fetch(Context& context, Value& request);
Verdict refuse_fetch_by_second_name(Context& context, std::string_view first, std::string_view again);
void track_fetch_session(Context& context, Value& request);
void remember_fetch_session(SessionState& session, int32_t id);

// hooks/coordinators.cpp
Verdict prepare_find_coordinator(Context& context, Value& request);
Verdict prepare_join(Context& context, Value& request);
void read_protocol_type(Context& context, Value& response);
void remember_protocol_type(Context& context, Value& response);
Verdict recall_protocol_type(Context& context, Value& request);
Verdict prepare_producer_id(Context& context, Value& request);
Verdict refuse_source_patterns(Context& context, Value& request);

// hooks/group_descriptions.cpp
void withhold_groups(Context& context, Value& response);
void inspect_consumer_groups(Context& context, Value& response);
void inspect_streams_groups(Context& context, Value& response);

// hooks/producer_ids.cpp
extern const BatchRule separate_producers;
/// A cluster counts its own ids from zero, and never reaches those that the proxy makes.
inline constexpr int64_t first_own_producer_id = int64_t{1} << 62U;
/// From at least 8 bytes that look random.
int64_t make_producer_id(std::string_view bytes);
/// The same on every replica and in every release, since brokers keep each id's sequence.
int64_t derive_producer_id(std::string_view home, std::string_view spelling, int64_t id);
void remember_producer(Context& context, Value& response);
Verdict require_own_producer(Context& context, Value& request);

// hooks/failover.cpp
Verdict refuse_on_failover(Context& context, Value& request);
void hide_ids_and_epochs(Context& context, Value& response);
void hand_out_producer_id(Context& context, Value& response);
void continue_sequence(Context& context, ClusterNameView topic, PartitionKey& partition, BatchHeader& batch);
/// Then calls `check_duplicates`.
void inspect_writes(Context& context, Value& response);

// hooks/duplicates.cpp
Verdict refuse_write_by_second_name(Context& context, std::string_view first, std::string_view again);
Verdict refuse_write_by_repeated_id(Context& context, std::string_view first, std::string_view again);
void check_duplicates(Context& context, Value& response);

// hooks/team_admin.cpp
Value refuse_api(Context& context, const Value& request);
Value describe_own_team(Context& context, const Value& request);
Value change_own_team(Context& context, const Value& request);

// hooks/patterns.cpp
Verdict prepare_subscription(Context& context, Value& request);
void expand_pattern(Context& context, Value& request);
void resend_after_error(Context& context, Value& response);
void restore_patterns(Context& context, Value& response);
Verdict take_transaction_pattern(Context& context, Value& request);
void match_transaction_pattern(Context& context, Value& response);

}  // namespace tenantry::hooks
