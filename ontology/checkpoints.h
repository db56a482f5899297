// Where the relay has got to. Kafka drops a group's offsets, so each is also kept in a compacted topic, by
// the transaction that commits it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "cluster/admin/offsets.h"
#include "cluster/records/rdkafka.h"

namespace tenantry::relay {

/// One for all deployments on a cluster, so that a new state topic, and with it a new group, repeats nothing.
inline constexpr const char* checkpoint_topic = "_tenantry.relay-offsets";

/// The id of each partition's topic. An offset means nothing in another topic of the same name.
using PartitionIds = std::map<TopicPartition, std::string>;

/// Its value is the next offset to read, in decimal.
std::string checkpoint_key(const TopicPartition& place, const std::string& topic_id);
/// Goes with a group's offset.
std::string commit_metadata(const std::string& topic_id);

/// `opaque` comes back in its delivery report.
rdkafka::Error produce_checkpoint(rd_kafka_t* producer, std::string key, int64_t offset,
                                  void* opaque = nullptr);

TopicOutcome create_checkpoint_topic(ClusterAdmin& cluster);

/// Where to go on: at the group's offset, or else at the checkpoint, or else at 0. It leaves out partitions
/// that would keep the others waiting, to be asked for again. Blocks, and throws std::runtime_error rather
/// than guess.
Offsets find_positions(ClusterAdmin& cluster, const std::string& group, const PartitionIds& wanted,
                       const std::function<bool()>& abandoned);

/// Gives checkpoints to a group's offsets that have none, whether or not their ontologies are running: those
/// that an older replica has committed, and all of them in a checkpoint topic that is new.
class OffsetCopier {
 public:
  void note_new_topic() { is_topic_new_ = true; }
  /// Does nothing if it has looked lately. Blocks, and throws std::runtime_error.
  void copy_missing(ClusterAdmin& cluster, const std::string& group, const std::function<bool()>& abandoned);

 private:
  bool is_topic_new_ = false;
  Clock::time_point due_at_;
  std::map<std::string, int64_t> copied_;
};

}  // namespace tenantry::relay
