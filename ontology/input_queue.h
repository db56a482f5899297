// One input topic's records between reading and commit, and what to do after Kafka has not taken them.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>

#include "jsonschema/json_schema.h"
#include "ontology/transaction_writer.h"

namespace tenantry::relay {

struct CompiledRoute {
  Route route;
  std::shared_ptr<const JsonSchema> schema;  // null for none
};

class InputQueue {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t batch_records = 5000;
  static constexpr size_t batch_bytes = size_t{4} << 20U;

  explicit InputQueue(std::string topic) : topic_(std::move(topic)) {}

  void add(int32_t partition, FetchedRecord input);
  bool is_empty() const { return records_.empty(); }
  size_t memory() const { return bytes_; }
  bool has_room() const {
    return records_.size() < batch_records && bytes_ < batch_bytes && Clock::now() >= retry_at_;
  }
  /// Whether it needs a transaction of its own, so that its trouble does not undo the others' work.
  bool goes_alone() const { return goes_alone_; }

  /// Appends its next records. One of the next three must follow.
  void offer(const CompiledRoute& route, std::vector<Outgoing>& batch);
  void committed();
  void failed_with_others() { goes_alone_ = true; }
  /// If it must wait, it lets go of its records, so that their memory serves the others. It then gives the
  /// offset from which each partition has to be read again.
  std::map<int32_t, int64_t> failed_alone(const Failure& failure);

 private:
  struct Record {
    int32_t partition;
    FetchedRecord input;
    std::optional<Form> form;  // absent until it has been checked
    std::string reason;
    bool is_demoted = false;
  };

  void check(Record& record) const;
  void demote_first(const Failure& failure);
  std::string source(const Record& record) const {
    return source_of(topic_, record.partition, record.input.offset);
  }

  std::string topic_;
  std::deque<Record> records_;
  /// By partition and offset, for records that were let go after Kafka had refused a form of them.
  std::map<std::pair<int32_t, int64_t>, std::pair<Form, std::string>> demotions_;
  size_t bytes_ = 0;
  std::shared_ptr<const JsonSchema> schema_;
  size_t offered_ = 0;
  size_t most_offered_ = batch_records;
  bool goes_alone_ = false;
  Clock::time_point alone_until_;
  Clock::time_point retry_at_;
  std::chrono::milliseconds delay_{0};
};

}  // namespace tenantry::relay
