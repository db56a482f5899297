// Applies the rule table to decoded messages.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "protocol/codec.h"
#include "tenancy/rules/rule.h"

namespace tenantry {

class RefusalMerger;

struct MalformedMessage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Turns the client's request into the broker's, in place; or returns the whole reply, if the row answers
/// it or nothing is left to forward. If `context.must_rerun()` afterwards, neither holds: fetch the look-up
/// and start again.
std::optional<Value> map_request(Context& context, Value& request);

/// Turns the broker's reply into the client's, in place. `context.must_rerun()` means the same as above. Both
/// throw MalformedMessage.
void map_response(Context& context, Value& response);
/// The same from the reply's bytes to the client's frame, with few of its entries decoded at a time. Throws
/// MalformedMessage.
std::string map_large_response(Context& context, std::string_view body);

/// The steps of that: some entries of one array in `response`, and in the end all that is left.
void map_entries(Context& context, Value& response, Value& array, bool is_only_entry);
void map_response(Context& context, Value& response, RefusalMerger& merger);

/// Raises the reply's throttle time to this, if it has one.
void add_throttle_time(Value& response, int32_t milliseconds);

/// Lets the decoder skip the parts of a reply that `map_response` would drop.
DecodeOptions response_filter(Context& context);

/// Rewrites the brokers' addresses in an array of them, and leaves out those that have none here.
void map_addresses(Context& context, Value& brokers);

/// A broker's free text, with only names that this client may see, in its own spelling.
std::string scrub(Context& context, std::string_view text);

/// A message is many times longer than a request's entry for a partition, so one refusal is worded only so
/// often.
inline constexpr size_t max_error_messages = 100;
/// Reports a refusal of the whole request, of which `name` was the cause, and builds its reply.
Value refuse_request(Context& context, const Value& request, const Refusal& refusal,
                     std::string_view name = {});
/// The reply that refuses a whole request.
Value refusal_reply(Dialect dialect, const Value& request, const Refusal& refusal);
/// The element of the reply's array `answers` that refuses one entry of a request.
Value refusal_entry(Dialect dialect, const Field& answers, const Value& entry, const Refusal& refusal);
/// Puts the entries that were refused among those that the broker answered.
void merge_refused(const Exchange& exchange, Value& response);

/// Kafka's numbers for what a configuration belongs to.
enum class Resource : uint8_t { topic = 2, broker = 4, broker_logger = 8, client_metrics = 16, group = 32 };

inline bool is_resource(const Value& entry, Resource type) {
  return entry["ResourceType"].number() == static_cast<int64_t>(type);
}

/// The one setting whose value is a topic: where the broker writes a share group's failed records.
inline constexpr std::string_view dead_letter_setting = "errors.deadletterqueue.topic.name";

/// The id beside a topic's name, if this version has one and it is set.
std::optional<std::string_view> id_beside(const Value& entry, int16_t version);

}  // namespace tenantry
