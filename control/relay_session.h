// One consumer and one transactional producer, which relay every ontology of a cluster.
#pragma once

#include <set>
#include <utility>

#include "control/relay_lane.h"

namespace tenantry::relay {

/// After any call has thrown, it is replaced, and the new one goes on from the committed offsets.
class Session {
 public:
  /// `id` is the transactional id, and the client id by which the group's other members know it to be alive.
  Session(const Plan& plan, const std::string& id, std::function<bool()> abandoned);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Leaves the group, if Kafka answers soon.
  ~Session();

  /// There must be at least one route.
  void follow(const Routes& routes);
  /// Waits briefly for records, and relays those that have come.
  void turn();
  /// Whether the group has given it partitions since this was last asked.
  bool was_assigned() { return std::exchange(was_assigned_, false); }

 private:
  using Queue = std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)>;
  using Lanes = std::vector<std::pair<Lane*, const CompiledRoute*>>;

  void leave();
  Lanes due_lanes();
  void read(bool may_wait);
  size_t handle(Event event);
  void rebalance(rd_kafka_event_t& event);
  void resume(const std::string& topic);
  void write(const Lanes& lanes);

  std::string cluster_;
  std::function<bool()> abandoned_;
  Writer writer_;
  rdkafka::Handle consumer_;
  Queue events_;
  std::map<std::pair<std::string, int32_t>, Queue> partition_queues_;  // of all that it has been assigned
  /// As of the assignment that the lanes' records came under; null between assignments.
  std::unique_ptr<rd_kafka_consumer_group_metadata_t, decltype(&rd_kafka_consumer_group_metadata_destroy)>
      member_{nullptr, rd_kafka_consumer_group_metadata_destroy};
  std::map<std::string, CompiledRoute> routes_;
  std::map<std::string, Lane> lanes_;
  std::map<std::string, std::set<int32_t>> paused_;
  std::string last_complaint_;
  bool was_assigned_ = false;
};

}  // namespace tenantry::relay
