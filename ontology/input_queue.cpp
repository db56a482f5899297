#include "ontology/input_queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>

namespace tenantry::relay {
namespace {

using namespace std::chrono_literals;

/// So that a schema that is slow to check gets no more than its turn.
constexpr auto checking_time = 50ms;
constexpr auto probation = 30s;
constexpr std::chrono::milliseconds shortest_delay = 100ms;
constexpr std::chrono::milliseconds longest_delay = 10s;

}  // namespace

void InputQueue::add(int32_t partition, FetchedRecord input) {
  Record& record = records_.emplace_back(Record{partition, std::move(input)});
  bytes_ += record.input.memory();
  auto demotion = demotions_.extract({partition, record.input.offset});
  if (!demotion || record.input.extent == FetchedRecord::Extent::gap) return;
  std::tie(record.form, record.reason) = std::move(demotion.mapped());
  record.is_demoted = true;
}

void InputQueue::check(Record& record) const {
  const FetchedRecord& input = record.input;
  if (input.extent != FetchedRecord::Extent::whole) {
    record.form = input.extent == FetchedRecord::Extent::gap ? Form::nothing : Form::note;
    record.reason = input.fault;
    return;
  }
  std::optional<std::string> fault;
  if (schema_) fault = input.value ? schema_->fault_in(*input.value) : "the record has no value";
  record.form = fault ? Form::error : Form::notification;
  record.reason = fault.value_or("");
}

void InputQueue::offer(const CompiledRoute& route, std::vector<Outgoing>& batch) {
  if (std::exchange(schema_, route.schema) != route.schema) {
    for (Record& record : records_) {
      record.form.reset();
      record.is_demoted = false;
    }
    demotions_.clear();
  }
  const Clock::time_point deadline = Clock::now() + checking_time;
  offered_ = 0;
  for (Record& record : records_) {
    if (!record.form) check(record);
    batch.push_back({record.partition, &record.input, &route.route, *record.form, record.reason});
    if (++offered_ == most_offered_ || Clock::now() >= deadline) break;
  }
}

void InputQueue::committed() {
  for (; offered_ > 0; --offered_) {
    const Record& record = records_.front();
    if (record.form == Form::nothing && !record.reason.empty())
      spdlog::error("the relay has passed over record {}: {}", source(record), record.reason);
    bytes_ -= record.input.memory();
    records_.pop_front();
  }
  most_offered_ = std::min(2 * most_offered_, batch_records);
  goes_alone_ = Clock::now() < alone_until_;
  delay_ = 0ms;
}

std::map<int32_t, int64_t> InputQueue::failed_alone(const Failure& failure) {
  goes_alone_ = true;
  alone_until_ = Clock::now() + probation;
  if (failure.is_refusal() && (offered_ > 1 || records_.front().form != Form::nothing)) {
    // Kafka refuses a whole batch, so halving it finds the record.
    if (offered_ == 1) demote_first(failure);
    most_offered_ = std::max<size_t>(offered_ / 2, 1);
    return {};
  }
  delay_ = std::clamp(2 * delay_, shortest_delay, longest_delay);
  retry_at_ = Clock::now() + delay_;
  spdlog::log(delay_ > 1s ? spdlog::level::warn : spdlog::level::debug,
              "the relay will try record {} again: {}", source(records_.front()), printable(failure.text));
  std::map<int32_t, int64_t> unread;
  for (const Record& record : records_) {
    unread.try_emplace(record.partition, record.input.offset);
    if (record.is_demoted && record.form)
      demotions_[{record.partition, record.input.offset}] = {*record.form, record.reason};
  }
  records_.clear();
  bytes_ = 0;
  return unread;
}

/// Waiting records with the same flaw go with it, since each refusal costs a transaction.
void InputQueue::demote_first(const Failure& failure) {
  const FetchedRecord& first = records_.front().input;
  const Form form = *records_.front().form;
  const bool lacks_key = failure.code == RD_KAFKA_RESP_ERR_INVALID_RECORD && !first.key && form < Form::note;
  const std::string refusal =
      fmt::format("the {} topic refuses it: {}", form == Form::notification ? "notification" : "error",
                  lacks_key ? "a compacted topic needs a key" : failure.text);
  for (Record& record : records_) {
    const bool has_flaw = &record.input == &first || (lacks_key && !record.input.key);
    if (!has_flaw) continue;
    if (!record.form) check(record);
    if (record.form != form) continue;
    record.form = static_cast<Form>(static_cast<uint8_t>(form) + 1);
    record.is_demoted = true;
    if (form != Form::note) record.reason += (record.reason.empty() ? "" : "; ") + refusal;
  }
}

}  // namespace tenantry::relay
