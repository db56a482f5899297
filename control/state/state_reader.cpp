#include "control/state/state_reader.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/thread.h"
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

}  // namespace

StateReader::StateReader(StateConfig config, AdminPool& admins)
    : config_(std::move(config)), admins_(admins), replay_(config_) {
  if (!config_.cache.empty()) cache_.emplace(config_);
}

void StateReader::start(StateLog::Listener listener, std::function<void()> on_ready) {
  listener_ = std::move(listener);
  on_ready_ = std::move(on_ready);
  reader_ = start_service_thread("state-reader", [this](const std::stop_token& stop) { read(stop); });
  watcher_ = start_service_thread("state-watch", [this](const std::stop_token& stop) { watch(stop); });
}

std::string StateReader::fault() const {
  const std::lock_guard lock(mutex_);
  return fault_.empty() || cache_fault_.empty() ? fault_ : fault_ + "; " + cache_fault_;
}

std::optional<StateAge> StateReader::age() const {
  const std::lock_guard lock(mutex_);
  if (!confirmed_at_) return std::nullopt;
  return StateAge{std::chrono::floor<std::chrono::seconds>(Clock::now() - *confirmed_at_), is_cached_};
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

void StateReader::read(const std::stop_token& stop) {
  Clock::duration pause = 50ms;
  while (!stop.stop_requested()) {
    try {
      follow(stop);
      pause = 50ms;
    } catch (const std::exception& error) {
      // The first failures are usual: brokers take a moment to learn of a new topic.
      if (pause > 400ms) {
        const bool is_out_of_reach = cache_ && !can_be_read();
        const std::lock_guard one_at_a_time(delivering_);
        if (!is_out_of_reach || !age().value_or(StateAge{}).is_cached) {
          set_fault(fmt::format("cannot read the state topic {} on cluster {}: {}", config_.topic,
                                config_.cluster, error.what()));
        }
      }
      pause = std::min<Clock::duration>(2 * pause, 1s);
    }
    sleep_for(stop, pause);
  }
}

void StateReader::follow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  position_ = -1;
  const bool never_seen = topic_id_.empty();
  lock.unlock();
  const std::shared_ptr<const Upstream> upstream = admins_.upstream_of(config_.cluster);
  const std::string topic_id = open_state_topic(*admins_.borrow(config_.cluster), config_.topic, never_seen);
  const int64_t first_offset = find_offsets(admins_, config_).first;
  replay_.restart(first_offset);
  to_cache_ = {.topic_id = topic_id};
  for (const HostPort& address : upstream->config.bootstrap) to_cache_.bootstrap.push_back(address.text());
  lock.lock();
  // An empty one would take every live client and pin away, so that is left to the operator.
  if (!topic_id_.empty() && topic_id != topic_id_)
    throw std::runtime_error("it has been replaced; restart this replica to use the new one");
  topic_id_ = topic_id;
  last_in_step_ = std::chrono::system_clock::now();
  last_in_step_steady_ = Clock::now();
  first_offset_ = first_offset;
  must_restart_ = false;
  lock.unlock();

  const rdkafka::Handle consumer =
      rdkafka::make_reader(upstream->config, config_.topic, RD_KAFKA_OFFSET_BEGINNING,
                           {{"enable.partition.eof", "true"},
                            {"isolation.level", "read_committed"},
                            {"fetch.wait.max.ms", "200"}});
  bool caught_up = false;
  while (!stop.stop_requested() && !must_restart_ && upstream == admins_.upstream_of(config_.cluster)) {
    const rdkafka::Message message(rd_kafka_consumer_poll(consumer.get(), poll_ms));
    if (!message) continue;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      // There is one writer at a time, so the commit's marker comes next.
      if (take(*message) && caught_up) deliver(message->offset + 2);
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      caught_up = true;
      deliver(message->offset);
    } else {
      throw std::runtime_error(rd_kafka_message_errstr(message.get()));
    }
  }
}

bool StateReader::take(const rd_kafka_message_t& message) {
  const StateRecord record = record_of(message);
  replay_.take(record, message.offset);
  if (cache_ && record.value) to_cache_.records.insert_or_assign(record.key, *record.value);
  if (cache_ && !record.value) to_cache_.records.erase(record.key);
  std::optional<std::string> change_id = change_id_of(message);
  if (!change_id) return false;
  const std::lock_guard lock(mutex_);
  change_ids_.push_back(std::move(*change_id));
  if (change_ids_.size() > change_ids_kept) change_ids_.pop_front();
  return true;
}

void StateReader::deliver(int64_t position) {
  const std::lock_guard one_at_a_time(delivering_);
  const StateReplay::Result result = replay_.reach(position);
  if (!result.fault.empty()) return set_fault(result.fault);
  if (result.state) listener_(result.state);
  std::unique_lock lock(mutex_);
  if (std::exchange(is_cached_, false)) spdlog::info("the state topic has been read, in place of the cache");
  cache_fault_.clear();
  confirmed_at_ = Clock::now();
  lock.unlock();
  set_fault("");
  if (on_ready_) std::exchange(on_ready_, nullptr)();
  if (cache_ && result.state) {
    to_cache_.confirmed_at = std::chrono::system_clock::now();
    cache_->replace(to_cache_);
  }
  lock.lock();
  position_ = std::max(position_, position);
  changed_.notify_all();
}

/// False if the cluster is down, or the topic has no leader.
bool StateReader::can_be_read() {
  try {
    if (!admins_.borrow(config_.cluster)->topics_named({config_.topic}).empty())
      find_offsets(admins_, config_);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// Never while the topic can be read, however long that takes: the cache may hold what has been revoked
/// since.
void StateReader::start_from_cache(const std::stop_token& stop) {
  const auto has_seen_topic = [this] {
    const std::lock_guard lock(mutex_);
    return !topic_id_.empty();
  };
  while (!has_seen_topic() && can_be_read()) {
    if (!sleep_for(stop, 1s)) return;
  }
  const std::lock_guard one_at_a_time(delivering_);
  if (has_seen_topic() || stop.stop_requested()) return;
  try {
    const WallTime now = std::chrono::system_clock::now();
    const CachedState cached = read_state_cache(config_, admins_.upstream_of(config_.cluster)->config, now);
    listener_(std::make_shared<const State>(cached.replay()));
    spdlog::warn("cluster {} cannot be reached, so the state comes from the cache, and is {} s old",
                 config_.cluster,
                 std::chrono::floor<std::chrono::seconds>(now - cached.confirmed_at).count());
    const std::lock_guard lock(mutex_);
    if (topic_id_.empty()) topic_id_ = cached.topic_id;
    confirmed_at_ = Clock::now() - (now - cached.confirmed_at);
    is_cached_ = true;
  } catch (const std::runtime_error& error) {
    spdlog::error("{}", error.what());
    const std::lock_guard lock(mutex_);
    cache_fault_ = error.what();
    return;
  }
  set_fault("");
  std::exchange(on_ready_, nullptr)();
}

void StateReader::watch(const std::stop_token& stop) {
  if (cache_) start_from_cache(stop);
  while (sleep_for(stop, watch_interval)) {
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
  if (must_restart_ || !fault_.empty()) return;
  confirmed_at_ = last_in_step_steady_;
  if (cache_) cache_->confirm(now);
}

}  // namespace tenantry
