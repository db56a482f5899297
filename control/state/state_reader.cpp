#include "control/state/state_reader.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/admin/groups.h"
#include "control/state/state_topic.h"
#include "control/state/state_writer.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto watch_interval = 5s;
constexpr int poll_ms = 100;
constexpr size_t change_ids_kept = 256;

std::optional<std::string> change_id_of(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const void* id = nullptr;
  size_t size = 0;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get_last(headers, change_header, &id, &size) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      id == nullptr) {
    return std::nullopt;
  }
  return std::string(static_cast<const char*>(id), size);
}

StateRecord record_of(const rd_kafka_message_t& message) {
  StateRecord record;
  if (message.key != nullptr) record.key.assign(static_cast<const char*>(message.key), message.key_len);
  if (message.payload != nullptr)
    record.value.emplace(static_cast<const char*>(message.payload), message.len);
  return record;
}

struct OffsetRange {
  int64_t first = 0;
  int64_t end = 0;
};

OffsetRange find_offsets(AdminPool& admins, const StateConfig& config) {
  const std::vector<PartitionFacts> partitions = partitions_of(*admins.borrow(config.cluster), config.topic);
  if (partitions.empty()) throw std::runtime_error("the state topic does not exist");
  const PartitionFacts& facts = partitions.front();
  if (!facts.first_offset || !facts.end_offset) throw std::runtime_error("the state topic has no leader");
  return {*facts.first_offset, *facts.end_offset};
}

rdkafka::Handle open_consumer(const ClusterConfig& cluster, const std::string& topic) {
  // The library wants a group's id to take an assignment, though it never joins the group.
  rdkafka::Handle consumer = rdkafka::make_client(RD_KAFKA_CONSUMER, cluster,
                                                  {{"group.id", "_tenantry.reader"},
                                                   {"enable.auto.commit", "false"},
                                                   {"enable.partition.eof", "true"},
                                                   {"isolation.level", "read_committed"},
                                                   {"auto.offset.reset", "error"},
                                                   {"fetch.wait.max.ms", "200"},
                                                   {"fetch.error.backoff.ms", "100"},
                                                   {"reconnect.backoff.max.ms", "1000"},
                                                   {"topic.metadata.refresh.interval.ms", "10000"}});
  rd_kafka_poll_set_consumer(consumer.get());
  const rdkafka::Partitions partitions(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(partitions.get(), topic.c_str(), 0)->offset = RD_KAFKA_OFFSET_BEGINNING;
  if (const rd_kafka_resp_err_t error = rd_kafka_assign(consumer.get(), partitions.get())) {
    throw std::runtime_error(rd_kafka_err2str(error));
  }
  return consumer;
}

}  // namespace

StateReader::StateReader(StateConfig config, AdminPool& admins, Listener listener)
    : config_(std::move(config)), admins_(admins), listener_(std::move(listener)) {}

void StateReader::start(std::function<void()> on_ready) {
  on_ready_ = std::move(on_ready);
  reader_ = std::jthread([this](const std::stop_token& stop) { read(stop); });
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::string StateReader::fault() const {
  const std::lock_guard lock(mutex_);
  return fault_;
}

int64_t StateReader::find_end() {
  return find_offsets(admins_, config_).end;
}

bool StateReader::reaches(int64_t end, Clock::duration limit) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return stopped_ || position_ >= end; });
  return position_ >= end;
}

bool StateReader::has_read(const std::string& change_id) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(change_ids_, change_id) != change_ids_.end();
}

void StateReader::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    fault_ = "the proxy is stopping";
    changed_.notify_all();
  }
  watcher_.request_stop();
  reader_ = {};
  watcher_ = {};
}

void StateReader::set_fault(const std::string& fault) {
  const std::lock_guard lock(mutex_);
  if (stopped_ || std::exchange(fault_, fault) == fault || fault.empty()) return;
  spdlog::error("{}", fault);
}

void StateReader::rest(const std::stop_token& stop, Clock::duration time) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, time, [] { return false; });
}

void StateReader::read(const std::stop_token& stop) {
  Clock::duration pause = 50ms;
  while (!stop.stop_requested()) {
    try {
      follow(stop);
      pause = 50ms;
    } catch (const std::exception& error) {
      // The first failures are usual: brokers take a moment to learn of a new topic.
      if (pause > 400ms) {
        set_fault(fmt::format("cannot read the state topic {} on cluster {}: {}", config_.topic,
                              config_.cluster, error.what()));
      }
      pause = std::min<Clock::duration>(2 * pause, 1s);
    }
    rest(stop, pause);
  }
}

void StateReader::follow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  position_ = -1;
  const bool never_seen = topic_id_.empty();
  lock.unlock();
  const std::shared_ptr<const Upstream> upstream = admins_.upstream_of(config_.cluster);
  const std::string topic_id = open_state_topic(*admins_.borrow(config_.cluster), config_.topic, never_seen);
  Pass pass{.first_offset = find_offsets(admins_, config_).first};
  lock.lock();
  // An empty one would take every live client and pin away, so that is left to the operator.
  if (!never_seen && topic_id != topic_id_)
    throw std::runtime_error("it has been replaced; restart this replica to use the new one");
  topic_id_ = topic_id;
  last_in_step_ = std::chrono::system_clock::now();
  last_in_step_steady_ = Clock::now();
  first_offset_ = pass.first_offset;
  must_restart_ = false;
  lock.unlock();

  const rdkafka::Handle consumer = open_consumer(upstream->config, config_.topic);
  while (!stop.stop_requested() && !must_restart_ && upstream == admins_.upstream_of(config_.cluster)) {
    const rdkafka::Message message(rd_kafka_consumer_poll(consumer.get(), poll_ms));
    if (!message) continue;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      take(*message, pass);
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      pass.caught_up = true;
      hand_over(pass, message->offset);
    } else {
      throw std::runtime_error(rd_kafka_message_errstr(message.get()));
    }
  }
}

void StateReader::take(const rd_kafka_message_t& message, Pass& pass) {
  const StateRecord record = record_of(message);
  try {
    pass.state.apply(record);
    pass.unreadable.erase(record.key);
  } catch (const UnreadableRecord& error) {
    pass.unreadable[record.key] = fmt::format("cannot use the state record {} at offset {}: {}",
                                              printable(record.key), message.offset, error.what());
  }
  pass.changed = true;
  if (pass.unproven) {
    pass.unproven->insert_or_assign(record.key, Latest{message.offset, !record.value});
  } else if (record.value) {
    offsets_[record.key] = last_offset_ = message.offset;
  } else {
    offsets_.erase(record.key);
    last_offset_ = message.offset;
  }
  std::optional<std::string> change_id = change_id_of(message);
  if (!change_id) return;
  {
    const std::lock_guard lock(mutex_);
    change_ids_.push_back(std::move(*change_id));
    if (change_ids_.size() > change_ids_kept) change_ids_.pop_front();
  }
  // There is one writer at a time, so the commit's marker comes next.
  if (pass.caught_up) hand_over(pass, message.offset + 2);
}

/// Compaction never moves the log's start, and never drops a key's last record but for a tombstone.
std::string StateReader::find_loss(const Pass& pass, int64_t end) const {
  const ByName<Latest>& found = *pass.unproven;
  const auto is_purged = [&](const auto& held) {
    return held.second < pass.first_offset && !found.contains(held.first);
  };
  if (on_ready_ ? pass.first_offset > 0 && !pass.state.notes->contains(origin_note)
                : std::ranges::any_of(offsets_, is_purged))
    return fmt::format("it has been purged up to offset {}", pass.first_offset);
  const auto is_outdated = [&](const auto& entry) {
    const auto held = offsets_.find(entry.first);
    return !entry.second.is_tombstone && entry.second.offset <= last_offset_ &&
           (held == offsets_.end() || held->second != entry.second.offset);
  };
  if (end <= last_offset_ || std::ranges::any_of(found, is_outdated))
    return "it has lost its latest records, as after an unclean leader election";
  return "";
}

void StateReader::hand_over(Pass& pass, int64_t position) {
  if (pass.unproven) {
    if (const std::string loss = find_loss(pass, position); !loss.empty()) {
      return set_fault(fmt::format(
          "cannot use the state topic {} on cluster {}: {}; restore it from the `policy export` of a replica "
          "that still runs or from a backup, or delete it to start with none",
          config_.topic, config_.cluster, loss));
    }
    ByName<int64_t> offsets;
    for (const auto& [key, latest] : *pass.unproven) {
      if (!latest.is_tombstone) offsets.emplace(key, latest.offset);
      last_offset_ = std::max(last_offset_, latest.offset);
    }
    offsets_ = std::move(offsets);
    pass.unproven.reset();
  }
  if (!pass.unreadable.empty()) return set_fault(pass.unreadable.begin()->second);
  if (std::exchange(pass.changed, false)) listener_(std::make_shared<const State>(pass.state));
  set_fault("");
  if (on_ready_) std::exchange(on_ready_, nullptr)();
  const std::lock_guard lock(mutex_);
  position_ = std::max(position_, position);
  changed_.notify_all();
}

void StateReader::watch(const std::stop_token& stop) {
  for (rest(stop, watch_interval); !stop.stop_requested(); rest(stop, watch_interval)) {
    try {
      check_topic();
    } catch (const std::exception& error) {
      spdlog::debug("cannot check the state topic: {}", error.what());
    }
  }
}

void StateReader::check_topic() {
  const TopicFactsByName found = admins_.borrow(config_.cluster)->topics_named({config_.topic});
  const OffsetRange offsets = found.empty() ? OffsetRange{} : find_offsets(admins_, config_);
  const bool in_step = reaches(offsets.end, 1s);
  const WallTime now = std::chrono::system_clock::now();
  const std::lock_guard lock(mutex_);
  if (position_ < 0) return;
  if (found.empty() || found.begin()->second.id != topic_id_ || offsets.first > first_offset_ ||
      now - last_in_step_ > longest_safe_gap || Clock::now() - last_in_step_steady_ > longest_safe_gap)
    must_restart_ = true;
  if (!in_step) return;
  last_in_step_ = now;
  last_in_step_steady_ = Clock::now();
}

}  // namespace tenantry
