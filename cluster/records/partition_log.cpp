#include "cluster/records/partition_log.h"

#include <boost/crc.hpp>
#include <stdexcept>

#include "cluster/admin/offsets.h"
#include "cluster/records/record_reader.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

/// Of both Produce and Fetch.
constexpr int16_t last_version_by_name = 12;

void write_zigzag(Writer& writer, int64_t value) {
  writer.varint(static_cast<size_t>(value < 0 ? -2 * value - 1 : 2 * value));
}

/// With no time, since Kafka refuses one that is an hour ahead of its own, and a host's clock may be.
std::string encode_batch(std::span<const LogRecord> records) {
  constexpr int8_t magic = 2;
  std::string checked;
  Writer body(checked);
  body.number<int16_t>(0);  // attributes
  body.number(static_cast<int32_t>(records.size() - 1));
  body.number<int64_t>(-1);  // the first time
  body.number<int64_t>(-1);  // the last
  body.number<int64_t>(-1);  // the producer's id
  body.number<int16_t>(-1);  // its epoch
  body.number<int32_t>(-1);  // its sequence
  body.number(static_cast<int32_t>(records.size()));
  int64_t position = 0;
  for (const LogRecord& record : records) {
    std::string bytes;
    Writer writer(bytes);
    writer.number<int8_t>(0);  // attributes
    write_zigzag(writer, 0);   // time
    write_zigzag(writer, position++);
    write_zigzag(writer, std::ssize(record.key));
    writer.raw(record.key);
    write_zigzag(writer, record.value ? std::ssize(*record.value) : null_length);
    if (record.value) writer.raw(*record.value);
    write_zigzag(writer, 0);  // headers
    write_zigzag(body, std::ssize(bytes));
    body.raw(bytes);
  }
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(checked.data(), checked.size());
  std::string batch;
  Writer head(batch);
  head.number<int64_t>(0);
  head.number(static_cast<int32_t>(sizeof(int32_t) + sizeof magic + sizeof(uint32_t) + checked.size()));
  head.number<int32_t>(-1);  // the leader's epoch
  head.number(magic);
  head.number(static_cast<uint32_t>(crc.checksum()));
  return batch + checked;
}

const Value& only_partition(const Value& reply, std::string_view partitions) {
  const Value::List& topics = reply["Responses"].items();
  if (topics.empty() || topics.front()[partitions].items().empty())
    throw std::runtime_error("Kafka's reply leaves out the partition");
  return topics.front()[partitions].items().front();
}

}  // namespace

PartitionLog::PartitionLog(ClusterAdmin& cluster, std::string topic)
    : cluster_(cluster), topic_(std::move(topic)), described_(cluster.describe_topics({topic_})) {
  if (!described_.empty()) id_ = described_.front()["TopicId"].text();
}

int32_t PartitionLog::leader() const {
  if (described_.empty()) throw std::runtime_error("topic " + topic_ + " does not exist");
  for (const Value& partition : described_.front()["Partitions"].items()) {
    if (partition["PartitionIndex"].number() == 0 && partition["LeaderId"].number() >= 0)
      return static_cast<int32_t>(partition["LeaderId"].number());
  }
  throw std::runtime_error("topic " + topic_ + " has no leader");
}

int64_t PartitionLog::append(std::span<const LogRecord> records) {
  Value request = new_request(Api::produce);
  request["Acks"].set(int64_t{-1});
  request["TimeoutMs"].set(std::chrono::milliseconds(answer_limit - std::chrono::seconds(1)).count());
  Value& topic = request["TopicData"].append();
  topic["Name"].set(topic_);
  topic["PartitionData"].append()["Records"].set(encode_batch(records));
  const Value reply = cluster_.call_once(leader(), Api::produce, request, last_version_by_name);
  const Value& result = only_partition(reply, "PartitionResponses");
  require_no_error(result["ErrorCode"].error(), "topic " + topic_);
  return result["BaseOffset"].number();
}

std::optional<RecordLog::Stretch> PartitionLog::read(int64_t from, int64_t bytes) {
  constexpr size_t largest_record = size_t{1} << 20U;
  if (described_.empty()) return std::nullopt;
  Value request = new_request(Api::fetch);
  request["MaxBytes"].set(bytes);
  Value& topic = request["Topics"].append();
  topic["Topic"].set(topic_);
  Value& wanted = topic["Partitions"].append();
  wanted["FetchOffset"].set(from);
  wanted["PartitionMaxBytes"].set(bytes);
  const Value reply = cluster_.call(leader(), Api::fetch, request, last_version_by_name);
  require_no_error(reply["ErrorCode"].error(), "topic " + topic_);
  const Value& result = only_partition(reply, "Partitions");
  if (result["ErrorCode"].error() == ErrorCode::offset_out_of_range) return std::nullopt;
  require_no_error(result["ErrorCode"].error(), "topic " + topic_);

  Stretch stretch;
  RecordReader reader(std::string(result["Records"].text()), {}, from, largest_record);
  while (!reader.is_done()) {
    const std::optional<FetchedRecord> found = reader.next();
    if (!found || (found->extent == FetchedRecord::Extent::gap && found->fault.empty())) continue;
    stretch.records.push_back({std::string(found->key.value_or("")), std::optional<std::string>(found->value),
                               found->offset, found->time, found->fault});
  }
  stretch.next = reader.position();
  stretch.is_last = stretch.next == from || stretch.next >= result["HighWatermark"].number();
  return stretch;
}

int64_t PartitionLog::first_offset() {
  const Offsets offsets = list_offsets(cluster_, described_, at_start);
  const auto found = offsets.find({topic_, 0});
  if (found == offsets.end()) throw std::runtime_error("topic " + topic_ + " has no leader that answers");
  return found->second;
}

}  // namespace tenantry
