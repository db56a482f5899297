// Carries the replicas' reports through a topic on the state's cluster, on a thread of its own.
#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "cluster/admin/admin_pool.h"
#include "cluster/records/rdkafka.h"
#include "control/state/state_store.h"
#include "control/usage/demand_tracker.h"

namespace tenantry {

/// Replicas with one state share one.
std::string demand_topic_of(const StateConfig& state);

/// A report is of no use once it is late, so none is sent twice or read from before this replica's time. When
/// this is destroyed, it tells the others that the replica has gone.
class DemandTopic {
 public:
  DemandTopic(const StateConfig& state, const StateStore& store, AdminPool& admins, DemandTracker& tracker);

  /// It does not wait, and drops the oldest of a few records that have not gone yet.
  void send(std::string record);

 private:
  void run(const std::stop_token& stop);
  void exchange(const std::stop_token& stop);
  void create_if_absent();
  /// Whether it is one of this replica's own.
  bool deliver(const rd_kafka_message_t& message);

  const std::string cluster_;
  const std::string topic_;
  const StateStore& store_;
  AdminPool& admins_;
  DemandTracker& tracker_;
  std::mutex mutex_;
  std::deque<std::string> unsent_;
  // The thread's own.
  Clock::time_point echoed_at_ = Clock::now();
  bool has_warned_ = false;         // since then
  Clock::time_point next_warning_;  // of a damaged record
  std::jthread thread_;
};

}  // namespace tenantry
