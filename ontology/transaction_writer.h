// Writes a relay's records, and how far it has read, in one transaction.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cluster/records/rdkafka.h"
#include "cluster/records/record_reader.h"
#include "ontology/plan.h"

namespace tenantry::relay {

inline constexpr int transaction_timeout_ms = 10'000;

/// What an input record becomes. When Kafka refuses one form for good, the next is tried.
enum class Form : uint8_t {
  notification,
  error,
  note,        // on the error topic, without the record's key, value, headers and time
  dated_note,  // with the record's time, since this host's clock may be what Kafka refuses
  nothing
};

struct Outgoing {
  int32_t partition;
  const FetchedRecord* input;
  const Route* route;
  Form form;
  std::string_view reason;
};

struct Failure {
  rd_kafka_resp_err_t code;
  std::string text;

  /// Whether the records themselves are the cause, so that sending them again cannot help.
  bool is_refusal() const;
};

/// `topic/partition/offset`.
std::string source_of(std::string_view topic, int32_t partition, int64_t offset);

/// It throws std::runtime_error when it has been fenced or cannot tell how a transaction ended. A new writer
/// with the same id settles that transaction.
class Writer {
 public:
  Writer(const ClusterConfig& cluster, const std::string& transactional_id, std::function<bool()> abandoned);

  /// After a failure, the transaction has been aborted. `member` makes Kafka refuse a writer whose partitions
  /// have passed to another replica.
  std::optional<Failure> write(const std::vector<Outgoing>& records,
                               const rd_kafka_consumer_group_metadata_t& member);

 private:
  std::optional<Failure> send(const std::vector<Outgoing>& records,
                              const rd_kafka_consumer_group_metadata_t& member);
  rdkafka::Error finish(rd_kafka_error_t* (*step)(rd_kafka_t*, int));

  std::function<bool()> abandoned_;
  rdkafka::Handle producer_;
};

}  // namespace tenantry::relay
