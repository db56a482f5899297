#include "control/inspect/peek.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cluster/admin/offsets.h"
#include "cluster/records/fetcher.h"
#include "control/inspect/peek_selection.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto time_limit = 5s;
constexpr size_t scan_limit = 100'000;
constexpr size_t max_value_bytes = size_t{64} << 10U;  // a key too
constexpr size_t max_header_bytes = size_t{4} << 10U;
constexpr size_t max_headers = 256;
constexpr Fetcher::Limits fetch_limits{.largest_record = size_t{8} << 20U, .held_bytes = size_t{16} << 20U};
/// Producers set the times, so a few records after the first one that is too late may yet be in time.
constexpr int64_t disorder_allowance = 1000;

struct Range {
  int64_t first = 0;
  int64_t end = 0;
};
using Ranges = std::map<int32_t, Range>;
using Bytes = NullableBytes;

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
Ranges ranges_for(ClusterAdmin& cluster, const std::vector<Value>& topic, const PeekQuery& query,
                  std::vector<int32_t>& open_partitions) {
  require(!topic.empty(), fmt::format("topic {} is not on cluster {}", printable(query.topic),
                                      cluster.upstream()->config.name));
  const auto count = static_cast<int32_t>(topic.front()["Partitions"].items().size());
  require(
      !query.partition || (*query.partition >= 0 && *query.partition < count),
      fmt::format("there is no partition {}; the topic has 0 to {}", query.partition.value_or(0), count - 1));

  const Offsets starts = list_offsets(cluster, topic, query.from_time.value_or(at_start));
  // First, so that records which arrive meanwhile do not look like an open transaction's.
  const Offsets written = list_offsets(cluster, topic, at_end);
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
    if (written.contains(place) && written.at(place) > ends.at(place) &&
        query.to_offset.value_or(INT64_MAX) >= ends.at(place))
      open_partitions.push_back(partition);
    Range range{std::max(starts.at(place), query.from_offset.value_or(0)), ends.at(place)};
    if (query.to_offset && *query.to_offset < range.end) range.end = *query.to_offset + 1;
    if (too_late.contains(place) && too_late.at(place) >= 0)
      range.end = std::min(range.end, too_late.at(place) + disorder_allowance);
    if (starts.at(place) >= 0 && range.first < range.end) ranges[partition] = range;
  }
  return ranges;
}

/// Between two characters, so that what was UTF-8 still is.
std::optional<std::string> cut(Bytes bytes, size_t size) {
  if (!bytes) return std::nullopt;
  if (bytes->size() <= size) return std::string(*bytes);
  constexpr size_t longest_character = 4;
  const std::string_view kept = bytes->substr(0, size);
  const auto invalid = utf8::find_invalid(kept.begin(), kept.end());
  return std::string(kept.begin(),
                     std::cmp_less(kept.end() - invalid, longest_character) ? invalid : kept.end());
}

class Scan {
 public:
  explicit Scan(const PeekQuery& query)
      : query_(query), pattern_(query.pattern, RE2::Quiet), selection_(query.limit, query.newest) {
    require(pattern_.ok(),
            "the pattern is not a regular expression in RE2's dialect: " + printable(pattern_.error()));
  }

  PeekResult run(const std::shared_ptr<const Upstream>& cluster, std::string_view topic_id, Ranges unread) {
    deadline_ = Clock::now() + time_limit;
    topic_id_ = topic_id;
    Fetcher fetcher(cluster, fetch_limits);
    // Kafka reads only forwards, so the newest are found in ever larger windows that move back from the end.
    for (auto window = static_cast<int64_t>(query_.limit) + 2; !unread.empty() && stopped_by_.empty();
         window = std::min(window, INT64_MAX / 4) * 4) {
      Ranges ranges = unread;
      for (auto& [partition, range] : ranges) {
        if (query_.newest) range.first = std::max(range.first, range.end - window);
        unread[partition].end = range.first;
      }
      read(fetcher, std::move(ranges));
      std::erase_if(unread, [&](const auto& entry) {
        return entry.second.first == entry.second.end || selection_.has_passed_over(entry.first);
      });
    }
    if (!heard_) throw std::runtime_error("Kafka sends no records: " + last_error_);
    if (stopped_by_.empty()) stopped_by_ = selection_.bounded_by();
    if (stopped_by_.empty() && has_left_out_) stopped_by_ = "size";
    return {selection_.take(), scanned_, stopped_by_};
  }

 private:
  void read(Fetcher& fetcher, Ranges ranges) {
    for (const auto& [partition, range] : ranges)
      fetcher.seek({query_.topic, partition}, topic_id_, range.first);
    const auto wants = [&](const TopicPartition& place) {
      return ranges.contains(place.second) && scanned_ < scan_limit;
    };
    const auto receive = [&](const TopicPartition& place, const FetchedRecord& record) {
      heard_ = true;
      const auto range = ranges.find(place.second);
      if (range != ranges.end() && !take(place.second, record, range->second)) ranges.erase(range);
    };
    while (!ranges.empty()) {
      if (scanned_ >= scan_limit || Clock::now() >= deadline_) {
        stopped_by_ = scanned_ >= scan_limit ? "scan" : "time";
        return;
      }
      fetcher.poll(100ms, {wants, receive});
      if (std::string problem = fetcher.take_error(); !problem.empty()) last_error_ = std::move(problem);
    }
  }

  /// Whether to read on. Compaction and transactions leave gaps, so the range's last offset may never come.
  bool take(int32_t partition, const FetchedRecord& record, const Range& range) {
    using enum FetchedRecord::Extent;
    if (record.offset >= range.end) return false;
    // The rest of a record that is cut might have matched.
    const bool searches = !query_.text.empty() || !query_.pattern.empty();
    has_left_out_ |= record.extent == unreadable || (record.extent == cut && searches);
    if (record.extent == whole || record.extent == cut) {
      ++scanned_;
      consider(partition, record);
    }
    return record.next_offset < range.end && (query_.newest || !selection_.has_passed_over(partition));
  }

  void consider(int32_t partition, const FetchedRecord& record) {
    const int64_t time = record.time;
    if (time < query_.from_time.value_or(time) || time > query_.to_time.value_or(time)) return;
    const Bytes& key = record.key;
    const Bytes& value = record.value;
    auto headers = record.headers(max_headers + 1);
    const bool has_more_headers = headers.size() > max_headers;
    if (has_more_headers) headers.pop_back();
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

    PeekedMessage kept{
        partition,        record.offset, time, cut(key, max_value_bytes), cut(value, max_value_bytes),
        record.value_size};
    kept.key_was_cut = key && key->size() > max_value_bytes;
    kept.lacks_headers = has_more_headers || record.extent == FetchedRecord::Extent::cut;
    for (const auto& [name, bytes] : headers) {
      if (std::max(name.size(), bytes.value_or("").size()) > max_header_bytes)
        kept.cut_headers.insert(kept.headers.size());
      kept.headers.emplace_back(*cut(name, max_header_bytes), cut(bytes, max_header_bytes));
    }
    selection_.add(std::move(kept));
  }

  const PeekQuery& query_;
  RE2 pattern_;
  PeekSelection selection_;
  std::string topic_id_;
  Clock::time_point deadline_;
  size_t scanned_ = 0;
  bool heard_ = false;
  bool has_left_out_ = false;
  std::string last_error_ = "it does not answer in time";
  std::string stopped_by_;
};

}  // namespace

PeekResult peek(ClusterAdmin& cluster, const PeekQuery& query) {
  check_bounds(query.from_offset, query.to_offset, "offset");
  check_bounds(query.from_time, query.to_time, "time");
  require(query.limit > 0, "the limit must be 1 or more");
  Scan scan(query);
  const std::vector<Value> topic = cluster.describe_topics({query.topic});
  std::vector<int32_t> open_partitions;
  Ranges ranges = ranges_for(cluster, topic, query, open_partitions);
  PeekResult result;
  if (!ranges.empty())
    result = scan.run(cluster.upstream(), topic.front()["TopicId"].text(), std::move(ranges));
  result.open_partitions = std::move(open_partitions);
  return result;
}

}  // namespace tenantry
