#include "control/relay_lane.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace tenantry::relay {
namespace {

using namespace std::chrono_literals;

/// So that a schema that is slow to check gets no more than its turn.
constexpr auto checking_time = 50ms;
constexpr auto probation = 30s;
constexpr std::chrono::milliseconds shortest_delay = 100ms;
constexpr std::chrono::milliseconds longest_delay = 10s;

size_t size_of(const rd_kafka_message_t& message) {
  return message.key_len + message.len;
}

}  // namespace

void Lane::add(Event event, const rd_kafka_message_t* message) {
  bytes_ += size_of(*message);
  records_.push_back({std::move(event), message});
}

void Lane::check(Record& record) const {
  const rd_kafka_message_t& message = *record.message;
  std::optional<std::string> fault;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR__BAD_MSG) {
    fault = "the record's headers cannot be read";
  } else if (schema_ && message.payload == nullptr) {
    fault = "the record has no value";
  } else if (schema_) {
    fault = schema_->fault_in({static_cast<const char*>(message.payload), message.len});
  }
  record.form = fault ? Form::error : Form::notification;
  record.reason = fault.value_or("");
}

void Lane::offer(const CompiledRoute& route, std::vector<Outgoing>& batch) {
  if (std::exchange(schema_, route.schema) != route.schema) {
    for (Record& record : records_) record.form.reset();
  }
  const Clock::time_point deadline = Clock::now() + checking_time;
  offered_ = 0;
  for (Record& record : records_) {
    if (!record.form) check(record);
    batch.push_back({record.message, &route.route, *record.form, record.reason});
    if (++offered_ == most_offered_ || Clock::now() >= deadline) break;
  }
}

void Lane::committed() {
  for (; offered_ > 0; --offered_) {
    const Record& record = records_.front();
    if (record.form == Form::nothing)
      spdlog::error("the relay has passed over record {}: {}", source_of(*record.message), record.reason);
    bytes_ -= size_of(*record.message);
    records_.pop_front();
  }
  most_offered_ = std::min(2 * most_offered_, batch_records);
  goes_alone_ = Clock::now() < alone_until_;
  delay_ = 0ms;
}

void Lane::failed_alone(const Failure& failure) {
  goes_alone_ = true;
  alone_until_ = Clock::now() + probation;
  if (failure.is_refusal()) {
    // Kafka refuses a whole batch, so halving it finds the record.
    if (offered_ == 1) return demote_first(failure);
    most_offered_ = offered_ / 2;
    return;
  }
  delay_ = std::clamp(2 * delay_, shortest_delay, longest_delay);
  retry_at_ = Clock::now() + delay_;
  spdlog::log(delay_ > 1s ? spdlog::level::warn : spdlog::level::debug,
              "the relay will try record {} again: {}", source_of(*records_.front().message),
              printable(failure.text));
}

/// Waiting records with the same flaw go with it, since each refusal costs a transaction.
void Lane::demote_first(const Failure& failure) {
  const rd_kafka_message_t& first = *records_.front().message;
  const Form form = *records_.front().form;
  const bool lacks_key =
      failure.code == RD_KAFKA_RESP_ERR_INVALID_RECORD && first.key == nullptr && form != Form::note;
  const std::string refusal =
      fmt::format("the {} topic refuses it: {}", form == Form::notification ? "notification" : "error",
                  lacks_key ? "a compacted topic needs a key" : failure.text);
  for (Record& record : records_) {
    const bool has_flaw = record.message == &first || (lacks_key && record.message->key == nullptr);
    if (!has_flaw) continue;
    if (!record.form) check(record);
    if (record.form != form) continue;
    record.form = static_cast<Form>(static_cast<uint8_t>(form) + 1);
    record.reason += (record.reason.empty() ? "" : "; ") + refusal;
  }
}

}  // namespace tenantry::relay
