#include "control/peek.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cstring>

#include "cluster/offsets.h"
#include "control/peek_selection.h"
#include "control/rdkafka.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto time_limit = 5s;
constexpr size_t scan_limit = 100'000;
constexpr size_t max_value_bytes = size_t{64} << 10U;  // a key too
constexpr size_t max_header_bytes = size_t{4} << 10U;
constexpr size_t max_headers = 256;
/// Producers set the times, so a few records after the first one that is too late may yet be in time.
constexpr int64_t disorder_allowance = 1000;

struct Range {
  int64_t first = 0;
  int64_t end = 0;
};
using Ranges = std::map<int32_t, Range>;
using Bytes = std::optional<std::string_view>;

void require(bool holds, const std::string& why) {
  if (!holds) throw std::invalid_argument(why);
}

void check_bounds(const std::optional<int64_t>& from, const std::optional<int64_t>& to,
                  std::string_view noun) {
  require(from.value_or(0) >= 0 && to.value_or(0) >= 0,
          fmt::format("from_{0} and to_{0} cannot be negative", noun));
  require(!from || !to || *from <= *to, fmt::format("from_{0} is after to_{0}", noun));
}

/// Leaves out the partitions in which there is nothing to read.
Ranges ranges_for(ClusterAdmin& cluster, const PeekQuery& query) {
  const std::vector<Value> topic = cluster.describe_topics({query.topic});
  require(!topic.empty(), fmt::format("topic {} is not on cluster {}", printable(query.topic),
                                      cluster.upstream()->config.name));
  const auto count = static_cast<int32_t>(topic.front()["Partitions"].items().size());
  require(
      !query.partition || (*query.partition >= 0 && *query.partition < count),
      fmt::format("there is no partition {}; the topic has 0 to {}", query.partition.value_or(0), count - 1));

  const Offsets starts = list_offsets(cluster, topic, query.from_time.value_or(at_start));
  const Offsets ends = list_offsets(cluster, topic, at_end, Isolation::committed);
  const Offsets too_late = query.to_time.value_or(INT64_MAX) < INT64_MAX
                               ? list_offsets(cluster, topic, *query.to_time + 1)
                               : Offsets{};
  Ranges ranges;
  for (int32_t partition = 0; partition < count; ++partition) {
    if (query.partition.value_or(partition) != partition) continue;
    const TopicPartition place{query.topic, partition};
    if (!starts.contains(place) || !ends.contains(place))
      throw std::runtime_error(fmt::format("partition {} has no leader that answers", partition));
    Range range{std::max(starts.at(place), query.from_offset.value_or(0)), ends.at(place)};
    if (query.to_offset && *query.to_offset < range.end) range.end = *query.to_offset + 1;
    if (too_late.contains(place) && too_late.at(place) >= 0)
      range.end = std::min(range.end, too_late.at(place) + disorder_allowance);
    if (starts.at(place) >= 0 && range.first < range.end) ranges[partition] = range;
  }
  return ranges;
}

Bytes bytes_at(const void* data, size_t size) {
  return data == nullptr ? Bytes{} : std::string_view(static_cast<const char*>(data), size);
}

std::vector<std::pair<std::string_view, Bytes>> headers_of(const rd_kafka_message_t& message) {
  std::vector<std::pair<std::string_view, Bytes>> found;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return found;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (found.size() < max_headers &&
         rd_kafka_header_get_all(headers, found.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
    found.emplace_back(name, bytes_at(value, size));
  return found;
}

/// Between two characters, so that what was UTF-8 still is.
std::optional<std::string> cut(Bytes bytes, size_t size) {
  if (!bytes) return std::nullopt;
  const size_t shortest = size - 3;
  while (size > shortest && size < bytes->size() &&
         (static_cast<unsigned char>((*bytes)[size]) & 0xC0U) == 0x80U)
    --size;
  return std::string(bytes->substr(0, size));
}

class Scan {
 public:
  explicit Scan(const PeekQuery& query)
      : query_(query), pattern_(query.pattern, RE2::Quiet), selection_(query.limit, query.newest) {
    require(pattern_.ok(),
            "the pattern is not a regular expression in RE2's dialect: " + printable(pattern_.error()));
  }

  PeekResult run(const ClusterConfig& cluster, Ranges unread) {
    deadline_ = Clock::now() + time_limit;
    // librdkafka wants a group's name even from a consumer that joins none and commits nothing.
    consumer_ = rdkafka::make_client(RD_KAFKA_CONSUMER, cluster,
                                     {{"group.id", "_tenantry.peek"},
                                      {"enable.auto.commit", "false"},
                                      {"enable.partition.eof", "true"},
                                      {"isolation.level", "read_committed"},
                                      {"auto.offset.reset", "earliest"},
                                      {"fetch.wait.max.ms", "10"},
                                      {"fetch.error.backoff.ms", "50"},
                                      {"fetch.max.bytes", "8388608"},
                                      {"queued.max.messages.kbytes", "32768"}});
    // Kafka reads only forwards, so the newest are found in ever larger windows that move back from the end.
    for (auto window = static_cast<int64_t>(query_.limit) + 2; !unread.empty() && stopped_by_.empty();
         window = std::min(window, INT64_MAX / 4) * 4) {
      Ranges ranges = unread;
      for (auto& [partition, range] : ranges) {
        if (query_.newest) range.first = std::max(range.first, range.end - window);
        unread[partition].end = range.first;
      }
      read(std::move(ranges));
      std::erase_if(unread, [&](const auto& entry) {
        return entry.second.first == entry.second.end || selection_.has_passed_over(entry.first);
      });
    }
    if (!heard_) throw std::runtime_error("Kafka sends no records: " + trouble_);
    if (stopped_by_.empty()) stopped_by_ = selection_.bounded_by();
    return {selection_.take(), scanned_, stopped_by_};
  }

 private:
  void change_assignment(decltype(&rd_kafka_incremental_assign) change, const Ranges& ranges) {
    const rdkafka::Partitions list(rd_kafka_topic_partition_list_new(0));
    for (const auto& [partition, range] : ranges)
      rd_kafka_topic_partition_list_add(list.get(), query_.topic.c_str(), partition)->offset = range.first;
    if (const rdkafka::Error error{change(consumer_.get(), list.get())})
      throw std::runtime_error(rd_kafka_error_string(error.get()));
  }

  void read(Ranges ranges) {
    change_assignment(rd_kafka_incremental_assign, ranges);
    while (!ranges.empty()) {
      if (scanned_ >= scan_limit || Clock::now() >= deadline_) {
        stopped_by_ = scanned_ >= scan_limit ? "scan" : "time";
        return;
      }
      const rdkafka::Message message(rd_kafka_consumer_poll(consumer_.get(), 100));
      if (!message) continue;
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        trouble_ = rd_kafka_err2str(message->err);
        continue;
      }
      heard_ = true;
      const auto range = ranges.find(message->partition);
      if (range == ranges.end() || take(*message, range->second)) continue;
      change_assignment(rd_kafka_incremental_unassign, {*range});
      ranges.erase(range);
    }
  }

  /// Whether to read on. Compaction and transactions leave gaps, so the range's last offset may never come.
  bool take(const rd_kafka_message_t& message, const Range& range) {
    if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF || message.offset >= range.end) return false;
    ++scanned_;
    consider(message);
    return message.offset + 1 < range.end &&
           (query_.newest || !selection_.has_passed_over(message.partition));
  }

  void consider(const rd_kafka_message_t& message) {
    const int64_t time = rd_kafka_message_timestamp(&message, nullptr);
    if (time < query_.from_time.value_or(time) || time > query_.to_time.value_or(time)) return;
    const Bytes key = bytes_at(message.key, message.key_len);
    const Bytes value = bytes_at(message.payload, message.len);
    const auto headers = headers_of(message);
    const auto in_any_part = [&](const auto& is_in) {
      const auto holds = [&](const Bytes& bytes) { return bytes && is_in(*bytes); };
      return holds(key) || holds(value) ||
             std::ranges::any_of(headers, [&](const auto& header) { return holds(header.second); });
    };
    const auto has_text = [&](std::string_view part) {
      return memmem(part.data(), part.size(), query_.text.data(), query_.text.size()) != nullptr;
    };
    const auto has_pattern = [&](std::string_view part) { return RE2::PartialMatch(part, pattern_); };
    if ((!query_.text.empty() && !in_any_part(has_text)) ||
        (!query_.pattern.empty() && !in_any_part(has_pattern)))
      return;

    PeekedMessage kept{message.partition,           message.offset, time, cut(key, max_value_bytes),
                       cut(value, max_value_bytes), message.len};
    for (const auto& [name, bytes] : headers)
      kept.headers.emplace_back(*cut(name, max_header_bytes), cut(bytes, max_header_bytes));
    selection_.add(std::move(kept));
  }

  const PeekQuery& query_;
  RE2 pattern_;
  PeekSelection selection_;
  rdkafka::Handle consumer_;
  Clock::time_point deadline_;
  size_t scanned_ = 0;
  bool heard_ = false;
  std::string trouble_ = "it does not answer in time";
  std::string stopped_by_;
};

}  // namespace

PeekResult peek(ClusterAdmin& cluster, const PeekQuery& query) {
  check_bounds(query.from_offset, query.to_offset, "offset");
  check_bounds(query.from_time, query.to_time, "time");
  require(query.limit > 0, "the limit must be 1 or more");
  Scan scan(query);
  Ranges ranges = ranges_for(cluster, query);
  return ranges.empty() ? PeekResult{} : scan.run(cluster.upstream()->config, std::move(ranges));
}

}  // namespace tenantry
