// What single APIs need beyond their fields' roles. The rule table says where each is used.
#pragma once

#include "tenancy/rules/rule.h"

namespace tenantry::hooks {

using Verdict = std::optional<Refusal>;

// listing_hooks.cpp
Verdict prepare_metadata(Context& context, Value& request);
void confine_auto_creation(Context& context, Value& request);
Verdict prepare_page(Context& context, Value& request);
void confine_page(Context& context, Value& request);
void drop_vanished_topics(Context& context, Value& response);
void hide_log_dirs(Context& context, Value& response);
void hide_broker_settings(Context& context, Value& response);

// change_hooks.cpp
Verdict guard_auto_creation(Context& context, const Value& entry, const Topic& topic);
Verdict guard_new_topic(Context& context, const Value& entry, const Topic& topic);
Verdict guard_internal_topic(Context& context, const Value& entry, const Topic& topic);
Verdict guard_growth(Context& context, const Value& entry, const Topic& topic);
Verdict guard_settings(Context& context, const Value& entry, const Topic& topic);
Verdict guard_deletion(Context& context, const Value& entry, const Topic& topic);
void report_changes(Context& context, Value& response);
void report_auto_creation(Context& context, Value& response);

// fetch_hooks.cpp
Verdict prepare_fetch(Context& context, Value& request);
Verdict cut_fetch(Context& context, Value& request);
Verdict guard_one_spelling(Context& context, const Value& entry, const Topic& topic);
void track_fetch_session(Context& context, Value& request);
void remember_fetch_session(SessionState& session, int32_t id);

// coordinator_hooks.cpp
Verdict prepare_find_coordinator(Context& context, Value& request);
Verdict prepare_join(Context& context, Value& request);
void read_protocol_type(Context& context, Value& response);
void remember_protocol_type(Context& context, Value& response);
Verdict recall_protocol_type(Context& context, Value& request);
Verdict prepare_producer_id(Context& context, Value& request);
Verdict refuse_source_patterns(Context& context, Value& request);

// producer_ids.cpp
void remember_producer(Context& context, Value& response);
Verdict require_own_producer(Context& context, Value& request);

// repeat_hooks.cpp
Refusal refuse_doubled_id();
void check_duplicates(Context& context, Value& response);

// pattern_hooks.cpp
Verdict prepare_subscription(Context& context, Value& request);
void expand_pattern(Context& context, Value& request);
void resend_after_error(Context& context, Value& response);
void restore_patterns(Context& context, Value& response);
Verdict take_transaction_pattern(Context& context, Value& request);
void match_transaction_pattern(Context& context, Value& response);

}  // namespace tenantry::hooks
