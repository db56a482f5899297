// One input topic's records between reading and commit, and what to do after Kafka has not taken them.
#pragma once

#include <chrono>
#include <deque>
#include <memory>

#include "control/relay_writer.h"
#include "tenancy/record_schema.h"

namespace tenantry::relay {

using Event = std::unique_ptr<rd_kafka_event_t, decltype(&rd_kafka_event_destroy)>;

struct CompiledRoute {
  Route route;
  std::shared_ptr<const RecordSchema> schema;  // null for none
};

class Lane {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t batch_records = 5000;
  static constexpr size_t batch_bytes = size_t{4} << 20U;

  /// `event` owns the message.
  void add(Event event, const rd_kafka_message_t* message);
  bool is_empty() const { return records_.empty(); }
  bool is_full() const { return records_.size() > 2 * batch_records || bytes_ > 2 * batch_bytes; }
  bool is_due() const { return !is_empty() && Clock::now() >= retry_at_; }
  /// Whether it needs a transaction of its own, so that its trouble does not undo the others' work.
  bool goes_alone() const { return goes_alone_; }

  /// Appends its next records. One of the next three must follow.
  void offer(const CompiledRoute& route, std::vector<Outgoing>& batch);
  void committed();
  void failed_with_others() { goes_alone_ = true; }
  void failed_alone(const Failure& failure);

 private:
  struct Record {
    Event event;
    const rd_kafka_message_t* message;
    std::optional<Form> form;  // absent until it has been checked
    std::string reason;
  };

  void check(Record& record) const;
  void demote_first(const Failure& failure);

  std::deque<Record> records_;
  size_t bytes_ = 0;
  std::shared_ptr<const RecordSchema> schema_;
  size_t offered_ = 0;
  size_t most_offered_ = batch_records;
  bool goes_alone_ = false;
  Clock::time_point alone_until_;
  Clock::time_point retry_at_;
  std::chrono::milliseconds delay_{0};
};

}  // namespace tenantry::relay
