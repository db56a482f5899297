#include "cluster/records/fetcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/thread.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using Part = Fetcher::Part;

constexpr int16_t fetch_version = 13;  // the first with topic ids
constexpr auto offset_out_of_range = static_cast<ErrorCode>(1);
constexpr int64_t fetch_bytes = int64_t{4} << 20U;
constexpr int64_t partition_bytes = int64_t{1} << 20U;
constexpr auto retry_pause = 100ms;
constexpr auto leaders_trusted_for = 5s;
constexpr auto reading_time = 50ms;

int64_t offset_at(BrokerClient& leader, const Part& part, int64_t time) {
  Value request = new_request(Api::list_offsets);
  request["ReplicaId"].set(int64_t{-1});
  Value& topic = request["Topics"].append();
  topic["Name"].set(part.place.first);
  Value& partition = topic["Partitions"].append();
  partition["PartitionIndex"].set(int64_t{part.place.second});
  partition["CurrentLeaderEpoch"].set(part.leader_epoch);
  partition["Timestamp"].set(time);
  const Value reply = leader.call(Api::list_offsets, request);
  const Value& found = reply["Topics"].items().at(0)["Partitions"].items().at(0);
  require_no_error(found["ErrorCode"].error(), "topic " + part.place.first);
  return found["Offset"].number();
}

Value fetch_request(const std::vector<Part>& parts, std::chrono::milliseconds wait) {
  Value request = new_request(Api::fetch);
  request["MaxWaitMs"].set(int64_t{wait.count()});
  request["MinBytes"].set(int64_t{1});
  request["MaxBytes"].set(fetch_bytes);
  request["IsolationLevel"].set(static_cast<int64_t>(Isolation::committed));
  for (const Part& part : parts) {
    Value& topics = request["Topics"];
    if (topics.items().empty() || topics.items().back()["Topic"].text() != part.place.first) {
      Value& topic = topics.append();
      topic["Topic"].set(part.place.first);
      topic["TopicId"].set(part.topic_id);
    }
    Value& partition = topics.edit_items().back()["Partitions"].append();
    partition["Partition"].set(int64_t{part.place.second});
    partition["CurrentLeaderEpoch"].set(part.leader_epoch);
    partition["FetchOffset"].set(part.offset);
    partition["PartitionMaxBytes"].set(partition_bytes);
  }
  return request;
}

void read_outcome(const Value& partition, size_t largest_record, Part& part) {
  part.error = partition["ErrorCode"].error();
  if (part.error != ErrorCode::none || partition["Records"].text().empty()) return;
  RecordReader::AbortedTransactions aborted;
  for (const Value& one : partition["AbortedTransactions"].items())
    aborted.emplace(one["FirstOffset"].number(), one["ProducerId"].number());
  part.reader = std::make_unique<RecordReader>(std::string(partition["Records"].text()), std::move(aborted),
                                               part.offset, largest_record);
}

std::vector<Part> fetch_from(BrokerClient& leader, std::vector<Part> parts, std::chrono::milliseconds wait,
                             size_t largest_record) {
  const Value reply = leader.call(Api::fetch, fetch_request(parts, wait), fetch_version);
  require_no_error(reply["ErrorCode"].error(), "a fetch");
  const bool by_id = leader.speaks(Api::fetch, fetch_version);
  std::map<std::pair<std::string_view, int64_t>, Part*> asked;
  for (Part& part : parts) asked[{by_id ? part.topic_id : part.place.first, part.place.second}] = &part;
  for (const Value& topic : reply["Responses"].items()) {
    for (const Value& partition : topic["Partitions"].items()) {
      const auto part =
          asked.find({topic[by_id ? "TopicId" : "Topic"].text(), partition["PartitionIndex"].number()});
      if (part != asked.end()) read_outcome(partition, largest_record, *part->second);
    }
  }
  for (Part& part : parts) {
    if (part.error != offset_out_of_range) continue;
    const int64_t first = offset_at(leader, part, at_start);
    part.nearest_offset =
        part.offset < first ? first : std::min(part.offset, offset_at(leader, part, at_end));
  }
  return parts;
}

FetchedRecord gap(int64_t from, int64_t to, std::string fault = {}) {
  return {.extent = FetchedRecord::Extent::gap, .offset = from, .next_offset = to, .fault = std::move(fault)};
}

}  // namespace

Fetcher::Fetcher(const std::shared_ptr<const Upstream>& upstream, const Limits& limits)
    : upstream_(upstream), limits_(limits), cluster_(upstream, [this] { return is_closing_.load(); }) {}

void Fetcher::seek(const TopicPartition& place, const std::string& topic_id, int64_t offset) {
  Partition& partition = partitions_[place];
  partition.topic_id = topic_id;
  partition.position = offset;
  partition.reader.reset();
  partition.nearest_offset.reset();
}

template <typename Result, typename Call>
void Fetcher::start(Pending<Result>& pending, Call call) {
  std::packaged_task<Result()> task(std::move(call));
  std::future<Result> result = task.get_future();
  pending.thread = start_thread("fetch", [this, run = std::move(task)]() mutable {
    run();
    const std::lock_guard lock(mutex_);
    has_result_ = true;
    wake_.notify_one();
  });
  pending.result = std::move(result);
}

/// Those that have waited longest come first, since Kafka fills a reply in the order of the request.
std::vector<Fetcher::Entry*> Fetcher::in_turn() {
  std::vector<Entry*> entries;
  entries.reserve(partitions_.size());
  for (Entry& entry : partitions_) entries.push_back(&entry);
  std::ranges::stable_sort(entries, {}, [](const Entry* entry) { return entry->second.served_turn; });
  return entries;
}

void Fetcher::poll(std::chrono::milliseconds wait, const Sink& sink) {
  const auto is_readable = [&](const Entry& entry) { return entry.second.reader && sink.wants(entry.first); };
  if (std::ranges::none_of(partitions_, is_readable)) {
    start_fetches(sink);
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, wait, [&] { return std::exchange(has_result_, false); });
  }
  collect();
  deliver(sink);
  start_fetches(sink);
}

void Fetcher::ask_for_leaders() {
  const Clock::duration age = Clock::now() - leaders_asked_at_;
  const bool lacks_one =
      std::ranges::any_of(partitions_, [](const Entry& entry) { return entry.second.leader < 0; });
  if (partitions_.empty() || metadata_.result.valid() ||
      age < (leaders_are_stale_ || lacks_one ? Clock::duration(2 * retry_pause) : leaders_trusted_for))
    return;
  Value request = metadata_request(false);
  std::set<std::string_view> named;
  for (const auto& [place, partition] : partitions_) {
    if (named.insert(place.first).second) request["Topics"].append()["Name"].set(place.first);
  }
  start(metadata_, [this, request = std::move(request)] { return cluster_.call(Api::metadata, request); });
  leaders_are_stale_ = false;
  leaders_asked_at_ = Clock::now();
}

void Fetcher::learn_leaders(const Value& metadata) {
  for (const Value& broker : metadata["Brokers"].items())
    leaders_[static_cast<int32_t>(broker["NodeId"].number())].address = address_in(broker);
  for (const Value& topic : metadata["Topics"].items()) {
    const std::string name(topic["Name"].text());
    if (const ErrorCode error = topic["ErrorCode"].error(); error != ErrorCode::none)
      last_error_ = fmt::format("Kafka answers {} for topic {}", name_of(error), name);
    for (const Value& one : topic["Partitions"].items()) {
      const auto found = partitions_.find({name, static_cast<int32_t>(one["PartitionIndex"].number())});
      if (found == partitions_.end()) continue;
      const auto leader = static_cast<int32_t>(one["LeaderId"].number());
      found->second.leader = leaders_.contains(leader) ? leader : -1;
      found->second.leader_epoch = one["LeaderEpoch"].number();
    }
  }
}

void Fetcher::start_fetches(const Sink& sink) {
  ask_for_leaders();
  const Clock::time_point now = Clock::now();
  std::map<int32_t, std::vector<Part>> by_leader;
  std::set<int32_t>
      soon_needed;  // leaders of partitions that are being read, which a long wait would hold up
  for (const Entry* entry : in_turn()) {
    const auto& [place, partition] = *entry;
    if (partition.leader < 0 || now < partition.retry_at) continue;
    const Leader& link = leaders_.at(partition.leader);
    if (link.fetch.result.valid() || now < link.retry_at) continue;
    if (partition.reader || partition.served_turn == turn_) soon_needed.insert(partition.leader);
    if (!partition.reader && sink.wants(place))
      by_leader[partition.leader].push_back(
          {place, partition.topic_id, partition.leader_epoch, partition.position});
  }
  for (auto& entry : by_leader) {
    Leader& link = leaders_.at(entry.first);
    start(link.fetch, [this, &client = link.client, address = link.address, parts = std::move(entry.second),
                       wait = soon_needed.contains(entry.first) ? 5ms : 100ms]() mutable {
      if (!client || client->address() != address)
        client.emplace(upstream_, address, [this] { return is_closing_.load(); });
      return fetch_from(*client, std::move(parts), wait, limits_.largest_record);
    });
  }
}

void Fetcher::collect() {
  try {
    if (metadata_.is_ready()) learn_leaders(metadata_.result.get());
  } catch (const std::runtime_error& error) {
    last_error_ = error.what();
  }
  for (auto& [broker, link] : leaders_) {
    if (!link.fetch.is_ready()) continue;
    try {
      for (Part& part : link.fetch.result.get()) accept(std::move(part));
    } catch (const std::runtime_error& error) {
      last_error_ = error.what();
      leaders_are_stale_ = true;
      link.retry_at = Clock::now() + 2 * retry_pause;
    }
  }
}

void Fetcher::accept(Part part) {
  const auto found = partitions_.find(part.place);
  if (found == partitions_.end()) return;
  Partition& partition = found->second;
  if (partition.reader || partition.position != part.offset || partition.topic_id != part.topic_id) return;
  partition.reader = std::move(part.reader);
  partition.nearest_offset = part.nearest_offset;
  if (partition.reader) partition.fetched_turn = ++turn_;
  if (part.error == ErrorCode::none || part.nearest_offset.value_or(part.offset) != part.offset) return;
  last_error_ = fmt::format("Kafka answers {} for partition {} of topic {}", name_of(part.error),
                            part.place.second, part.place.first);
  leaders_are_stale_ = true;
  partition.retry_at = Clock::now() + retry_pause;
}

void Fetcher::deliver(const Sink& sink) {
  size_t held = 0;
  uint64_t oldest = UINT64_MAX;
  for (const auto& [place, partition] : partitions_) {
    if (!partition.reader) continue;
    held += partition.reader->memory();
    oldest = std::min(oldest, partition.fetched_turn);
  }
  ++turn_;
  const Clock::time_point deadline = Clock::now() + 2 * reading_time;
  for (Entry* entry : in_turn()) {
    Partition& partition = entry->second;
    if (const int64_t from = partition.position, to = partition.nearest_offset.value_or(from); to != from) {
      partition.position = to;
      sink.take(
          entry->first,
          gap(from, to,
              to > from ? fmt::format("Kafka deleted offsets {} to {} before they were read", from, to - 1)
                        : fmt::format("the partition has lost its records from offset {} on", to)));
    }
    partition.nearest_offset.reset();
    if (!partition.reader) continue;
    held -= partition.reader->memory();
    if (Clock::now() < deadline) read(*entry, sink);
    // The oldest is always kept, so that even the largest batch comes to its end.
    if (partition.reader->is_done() ||
        (held + partition.reader->memory() > limits_.held_bytes && partition.fetched_turn != oldest)) {
      partition.reader.reset();
    } else {
      held += partition.reader->memory();
    }
  }
}

void Fetcher::read(Entry& entry, const Sink& sink) {
  auto& [place, partition] = entry;
  RecordReader& reader = *partition.reader;
  for (const auto deadline = Clock::now() + reading_time; !reader.is_done() && sink.wants(place);) {
    if (std::optional<FetchedRecord> record = reader.next()) {
      partition.position = record->next_offset;
      partition.served_turn = turn_;
      sink.take(place, std::move(*record));
    }
    if (Clock::now() < deadline) continue;
    partition.served_turn = turn_;
    break;
  }
  if (reader.position() == partition.position) return;
  partition.served_turn = turn_;
  sink.take(place, gap(std::exchange(partition.position, reader.position()), reader.position()));
}

}  // namespace tenantry
