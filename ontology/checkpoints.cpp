#include "ontology/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"
#include "cluster/records/fetcher.h"
#include "cluster/records/rdkafka.h"
#include "protocol/frame.h"

namespace tenantry::relay {
namespace {

using namespace std::chrono_literals;

constexpr auto unstable_offset_commit = static_cast<ErrorCode>(88);
/// A copy has a key of its own, since it is written outside any transaction, and may come after a later
/// checkpoint.
constexpr std::string_view copy_suffix = "/copy";

struct Commit {
  bool is_for(const std::string& topic_id) const {
    return offset >= 0 && (metadata.empty() || metadata == commit_metadata(topic_id));
  }

  int64_t offset = -1;
  std::string metadata;  // older replicas write none
};

/// With `wanted`, it leaves out those that an open transaction is about to move.
std::map<TopicPartition, Commit> commits_of(ClusterAdmin& cluster, const std::string& group,
                                            const PartitionIds* wanted) {
  constexpr int16_t last_with_one_group = 7;
  Value lookup = new_request(Api::find_coordinator);
  lookup["Key"].set(group);
  lookup["CoordinatorKeys"].append().set(group);
  const Value found = cluster.call(Api::find_coordinator, lookup);
  const Value& coordinator =
      found["Coordinators"].items().empty() ? found : found["Coordinators"].items().front();
  require_no_error(coordinator["ErrorCode"].error(), "group " + group);

  Value request = new_request(Api::offset_fetch);
  request["GroupId"].set(group);
  Value& topics = request["Topics"];
  topics.set_null();
  if (wanted != nullptr) {
    request["RequireStable"].set(int64_t{1});
    for (const auto& [place, topic_id] : *wanted) {
      if (topics.items().empty() || topics.items().back()["Name"].text() != place.first)
        topics.append()["Name"].set(place.first);
      topics.edit_items().back()["PartitionIndexes"].append().set(int64_t{place.second});
    }
  }
  const Value reply = cluster.call(static_cast<int32_t>(coordinator["NodeId"].number()), Api::offset_fetch,
                                   request, last_with_one_group);
  require_no_error(reply["ErrorCode"].error(), "group " + group);
  std::map<TopicPartition, Commit> commits;
  for (const Value& topic : reply["Topics"].items()) {
    for (const Value& one : topic["Partitions"].items()) {
      if (one["ErrorCode"].error() == unstable_offset_commit) continue;
      require_no_error(one["ErrorCode"].error(), "the offsets of group " + group);
      commits[{std::string(topic["Name"].text()), one["PartitionIndex"].number()}] = {
          one["CommittedOffset"].number(), std::string(one["Metadata"].text())};
    }
  }
  return commits;
}

/// Reads to the log's end as it is now, and so waits for the transactions that are open.
Offsets read_checkpoints(ClusterAdmin& cluster, const PartitionIds& wanted,
                         const std::function<bool()>& abandoned) {
  const TopicPartition log{checkpoint_topic, 0};
  const std::vector<Value> topic = cluster.describe_topics({checkpoint_topic});
  const Offsets ends = list_offsets(cluster, topic, at_end);
  if (!ends.contains(log))
    throw std::runtime_error(fmt::format("topic {} has no leader that answers", checkpoint_topic));

  std::map<std::string, int64_t, std::less<>> latest;
  for (const auto& [place, topic_id] : wanted) {
    const std::string key = checkpoint_key(place, topic_id);
    latest[key] = latest[key + std::string(copy_suffix)] = 0;
  }
  int64_t position = 0;
  const auto take = [&](const TopicPartition& /*place*/, const FetchedRecord& record) {
    position = record.next_offset;
    const auto entry = latest.find(record.key.value_or(""));
    if (entry == latest.end()) return;
    const std::string_view digits = record.value.value_or("0");
    std::from_chars(digits.data(), digits.data() + digits.size(), entry->second);
  };
  Fetcher fetcher(cluster.upstream(), {.largest_record = size_t{1} << 20U, .held_bytes = 0});
  fetcher.seek(log, std::string(topic.front()["TopicId"].text()), 0);
  constexpr auto patience = 30s;
  for (auto deadline = Clock::now() + patience; position < ends.at(log);) {
    if (abandoned() || Clock::now() > deadline)
      throw std::runtime_error(
          fmt::format("topic {} cannot be read to its end. {}", checkpoint_topic, fetcher.take_error()));
    const int64_t before = position;
    fetcher.poll(50ms, {[](const TopicPartition& /*place*/) { return true; }, take});
    if (position != before) deadline = Clock::now() + patience;
  }

  Offsets positions;
  for (const auto& [place, topic_id] : wanted) {
    const std::string key = checkpoint_key(place, topic_id);
    positions[place] = std::max(latest.at(key), latest.at(key + std::string(copy_suffix)));
  }
  return positions;
}

void note_copy(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR)
    *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
}

void write_copies(const ClusterConfig& cluster, const std::map<std::string, int64_t>& copies,
                  const std::function<bool()>& abandoned) {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  const rdkafka::Handle producer =
      rdkafka::make_client(RD_KAFKA_PRODUCER, cluster, {{"message.timeout.ms", "15000"}},
                           [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, note_copy); });
  for (const auto& [key, offset] : copies) {
    if (const rdkafka::Error refusal = produce_checkpoint(producer.get(), key, offset, &error))
      error = rd_kafka_error_code(refusal.get());
  }
  while (rd_kafka_flush(producer.get(), 100) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (abandoned()) throw std::runtime_error("the proxy is stopping");
  }
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw std::runtime_error(
        fmt::format("cannot write to {}: {}", checkpoint_topic, rd_kafka_err2str(error)));
}

}  // namespace

std::string checkpoint_key(const TopicPartition& place, const std::string& topic_id) {
  return fmt::format("{}/{}/{}", place.first, place.second, to_hex(topic_id));
}

std::string commit_metadata(const std::string& topic_id) {
  return to_hex(topic_id);
}

rdkafka::Error produce_checkpoint(rd_kafka_t* producer, std::string key, int64_t offset, void* opaque) {
  std::string value = std::to_string(offset);
  const rd_kafka_vu_t parts[] = {
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = checkpoint_topic}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = 0}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {key.data(), key.size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {value.data(), value.size()}}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = opaque}},
  };
  return rdkafka::Error(rd_kafka_produceva(producer, parts, std::size(parts)));
}

TopicOutcome create_checkpoint_topic(ClusterAdmin& cluster) {
  const auto replicas = static_cast<int32_t>(std::min<size_t>(cluster.broker_ids().size(), 3));
  NewTopic topic{checkpoint_topic, 1, replicas, {{"cleanup.policy", "compact"}}};
  // Managed clusters refuse some of these, so each is given if a dry run takes it.
  const TopicSettings preferred{
      {"message.timestamp.type", "LogAppendTime"},  // whatever this host's clock says
      {"min.insync.replicas", replicas == 3 ? "2" : "1"},
      {"segment.bytes", "16777216"},  // only closed segments are compacted
      {"segment.ms", "14400000"},
      {"unclean.leader.election.enable", "false"}};
  for (const auto& setting : preferred) {
    topic.settings.insert(setting);
    if (cluster.create_topics({topic}, true).front().error != ErrorCode::none)
      topic.settings.erase(setting.first);
  }
  return cluster.create_topics({topic}).front();
}

Offsets find_positions(ClusterAdmin& cluster, const std::string& group, const PartitionIds& wanted,
                       const std::function<bool()>& abandoned) {
  Offsets positions;
  PartitionIds uncommitted;
  std::set<std::string> topics;
  for (const auto& [place, commit] : commits_of(cluster, group, &wanted)) {
    if (commit.is_for(wanted.at(place))) {
      positions[place] = commit.offset;
    } else {
      uncommitted[place] = wanted.at(place);
      topics.insert(place.first);
    }
  }
  if (!positions.empty() || uncommitted.empty()) return positions;
  // A new ontology need not wait for the checkpoints to be read.
  for (const auto& [place, end] :
       list_offsets(cluster, cluster.describe_topics({topics.begin(), topics.end()}), at_end)) {
    if (end == 0 && uncommitted.contains(place)) positions[place] = 0;
  }
  return positions.empty() ? read_checkpoints(cluster, uncommitted, abandoned) : positions;
}

void OffsetCopier::copy_missing(ClusterAdmin& cluster, const std::string& group,
                                const std::function<bool()>& abandoned) {
  if (!is_topic_new_ && Clock::now() < due_at_) return;
  if (is_topic_new_) copied_.clear();
  std::map<TopicPartition, Commit> commits = commits_of(cluster, group, nullptr);
  std::erase_if(commits, [&](const auto& entry) { return !is_topic_new_ && !entry.second.metadata.empty(); });
  std::set<std::string> names;
  for (const auto& [place, commit] : commits) names.insert(place.first);
  const TopicFactsByName topics = cluster.topics_named({names.begin(), names.end()});
  std::map<std::string, int64_t> copies;
  for (const auto& [place, commit] : commits) {
    const auto topic = topics.find(place.first);
    if (topic == topics.end() || !commit.is_for(topic->second.id)) continue;
    const std::string key = checkpoint_key(place, topic->second.id) + std::string(copy_suffix);
    if (copied_[key] != commit.offset) copies[key] = commit.offset;
  }
  if (!copies.empty()) write_copies(cluster.upstream()->config, copies, abandoned);
  for (const auto& [key, offset] : copies) copied_[key] = offset;
  is_topic_new_ = false;
  // Older replicas may still be relaying, during an upgrade.
  due_at_ = Clock::now() + (copies.empty() ? 30s : 0s);
}

}  // namespace tenantry::relay
