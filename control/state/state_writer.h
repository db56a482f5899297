// Commits changes to the state topic. Replicas share one transactional id, so each fences the one before it.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "cluster/connection/upstream.h"
#include "cluster/records/rdkafka.h"
#include "control/state/state_record.h"

namespace tenantry {

/// Marks the last record of a change, and holds the change's id.
inline constexpr const char* change_header = "tenantry-change";

/// One thread at a time. Calls block, and throw std::runtime_error with the cause.
class StateWriter {
 public:
  /// Calls give up within a second once `stopped` is set.
  explicit StateWriter(const std::atomic<bool>& stopped) : stopped_(stopped) {}

  bool is_open() const { return producer_ != nullptr; }
  /// Fences the other replicas' writers, and ends any transaction of theirs.
  void open(std::shared_ptr<const Upstream> upstream, const std::string& topic);
  /// Closes the producer if it was made for other addresses or another login.
  void drop_unless_on(const std::shared_ptr<const Upstream>& upstream);
  /// Gives the log's new end. After a failure the change may or may not be in the log.
  int64_t commit(const std::vector<StateRecord>& records, const std::string& change_id);

 private:
  void await(rd_kafka_error_t* (*call)(rd_kafka_t*, int), rd_kafka_t* producer) const;

  const std::atomic<bool>& stopped_;
  std::shared_ptr<const Upstream> upstream_;
  rdkafka::Handle producer_;
  std::string topic_;
};

}  // namespace tenantry
