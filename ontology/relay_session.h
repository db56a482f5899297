// One group member, one fetcher and one transactional producer, which relay every ontology of a cluster.
#pragma once

#include <atomic>
#include <future>
#include <set>
#include <utility>

#include "cluster/records/fetcher.h"
#include "ontology/checkpoints.h"
#include "ontology/input_queue.h"

namespace tenantry::relay {

/// After any call has thrown, it is replaced, and the new one goes on from the committed offsets.
class RelaySession {
 public:
  /// `id` is the transactional id, and the client id by which the group's other members know it to be alive.
  RelaySession(const Plan& plan, const std::string& id, std::function<bool()> abandoned);
  RelaySession(const RelaySession&) = delete;
  RelaySession& operator=(const RelaySession&) = delete;
  /// Leaves the group, if Kafka answers soon.
  ~RelaySession();

  /// There must be at least one route.
  void follow(const Routes& routes);
  /// Waits briefly for records, and relays those that have come.
  void turn();
  /// Whether the group has given it partitions since this was last asked.
  bool was_assigned() { return std::exchange(was_assigned_, false); }

 private:
  using Event = std::unique_ptr<rd_kafka_event_t, decltype(&rd_kafka_event_destroy)>;
  using EventQueue = std::unique_ptr<rd_kafka_queue_t, decltype(&rd_kafka_queue_destroy)>;
  using DueQueues = std::vector<std::pair<InputQueue*, const CompiledRoute*>>;

  /// A look-up of where partitions go on, which runs beside the relaying of the others.
  struct OffsetLookup {
    ~OffsetLookup() { is_abandoned = true; }

    PartitionIds wanted;
    std::atomic<bool> is_abandoned = false;
    std::future<Offsets> positions;
  };

  void leave();
  DueQueues due_queues();
  void handle(rd_kafka_event_t& event);
  void rebalance(rd_kafka_event_t& event);
  void position_partitions();
  void read(bool may_wait);
  void write(const DueQueues& queues);
  void warn_of_retry(const std::string& problem);

  std::shared_ptr<const Upstream> upstream_;
  std::string group_;
  std::function<bool()> abandoned_;
  Writer writer_;
  rdkafka::Handle consumer_;  // for the group alone; it fetches nothing
  EventQueue events_;
  Fetcher fetcher_;
  std::set<TopicPartition> unpositioned_;  // assigned, and not yet being fetched
  std::unique_ptr<OffsetLookup> offset_lookup_;
  Clock::time_point lookup_at_;
  /// As of the assignment that the queues' records came under; null between assignments.
  std::unique_ptr<rd_kafka_consumer_group_metadata_t, decltype(&rd_kafka_consumer_group_metadata_destroy)>
      member_{nullptr, rd_kafka_consumer_group_metadata_destroy};
  std::map<std::string, CompiledRoute> routes_;
  std::map<std::string, InputQueue> queues_;
  Clock::time_point quiet_until_;
  bool was_assigned_ = false;
};

}  // namespace tenantry::relay
