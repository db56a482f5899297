#include "control/usage/demand_topic.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/thread.h"
#include "control/state/own_topic.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr int poll_ms = 50;
constexpr int goodbye_ms = 250;
/// Then it starts afresh, which also makes a deleted topic again.
constexpr Clock::duration longest_silence = 10s;
/// Brokers take a moment to learn of a new topic, or of a new leader.
constexpr Clock::duration usual_trouble = 5s;

}  // namespace

std::string demand_topic_of(const StateConfig& state) {
  const std::string name = "_tenantry.demand";
  return state.topic == StateConfig{}.topic ? name : (name + '.' + state.topic).substr(0, max_topic_length);
}

DemandTopic::DemandTopic(const StateConfig& state, const StateStore& store, AdminPool& admins,
                         DemandTracker& tracker)
    : cluster_(state.cluster),
      topic_(demand_topic_of(state)),
      store_(store),
      admins_(admins),
      tracker_(tracker),
      thread_(start_service_thread("demand-topic", [this](const std::stop_token& stop) { run(stop); })) {}

void DemandTopic::send(std::string record) {
  const std::lock_guard lock(mutex_);
  constexpr size_t most_unsent = 4;
  if (unsent_.size() == most_unsent) unsent_.pop_front();
  unsent_.push_back(std::move(record));
}

void DemandTopic::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      exchange(stop);
    } catch (const std::runtime_error& error) {
      if (!has_warned_ && Clock::now() - echoed_at_ >= usual_trouble && !stop.stop_requested()) {
        spdlog::warn("cannot exchange demand through the topic {} on cluster {}: {}", topic_, cluster_,
                     error.what());
        has_warned_ = true;
      }
      sleep_for(stop, has_warned_ ? 1s : 200ms);
    }
  }
}

void DemandTopic::create_if_absent() {
  const AdminPool::Loan cluster = admins_.borrow(cluster_);
  if (!cluster->topics_named({topic_}).empty()) return;
  create_own_topic(*cluster, "the demand topic",
                   {topic_, 1, wanted_replicas(*cluster), {{"cleanup.policy", "delete"}}},
                   {{"min.insync.replicas", "1"},
                    {"segment.bytes", "16777216"},
                    {"segment.ms", "600000"},
                    {"retention.bytes", "16777216"},
                    {"retention.ms", "600000"}});
}

void DemandTopic::exchange(const std::stop_token& stop) {
  const std::shared_ptr<const Upstream> upstream = admins_.upstream_of(cluster_);
  create_if_absent();
  const rdkafka::Handle consumer =
      rdkafka::make_reader(upstream->config, topic_, RD_KAFKA_OFFSET_END, {{"fetch.wait.max.ms", "500"}});
  const rdkafka::Handle producer = rdkafka::make_client(RD_KAFKA_PRODUCER, upstream->config,
                                                        {{"acks", "1"},
                                                         {"retries", "0"},
                                                         {"linger.ms", "0"},
                                                         {"message.timeout.ms", "3000"},
                                                         {"compression.type", "lz4"}});
  const Clock::time_point opened_at = Clock::now();
  while (!stop.stop_requested()) {
    if (upstream != admins_.upstream_of(cluster_)) return;
    std::unique_lock lock(mutex_);
    const std::deque<std::string> records = std::exchange(unsent_, {});
    lock.unlock();
    for (const std::string& record : records) rdkafka::produce(producer.get(), topic_, tracker_.id(), record);
    rd_kafka_poll(producer.get(), 0);
    const rdkafka::Message message(rd_kafka_consumer_poll(consumer.get(), poll_ms));
    if (message && message->err != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw std::runtime_error(rd_kafka_message_errstr(message.get()));
    if (message && deliver(*message)) {
      echoed_at_ = Clock::now();
      if (std::exchange(has_warned_, false)) spdlog::info("demand is exchanged through {} again", topic_);
    }
    if (Clock::now() - std::max(echoed_at_, opened_at) >= longest_silence)
      throw std::runtime_error("this replica's reports do not come back; may the service account write it?");
  }
  rdkafka::produce(producer.get(), topic_, tracker_.id(), std::nullopt);
  rd_kafka_flush(producer.get(), goodbye_ms);
}

bool DemandTopic::deliver(const rd_kafka_message_t& message) {
  std::string replica;
  if (message.key != nullptr) replica.assign(static_cast<const char*>(message.key), message.key_len);
  std::optional<std::string_view> record;
  if (message.payload != nullptr) record.emplace(static_cast<const char*>(message.payload), message.len);
  try {
    tracker_.take(replica, record, *store_.effective()->config, Clock::now());
  } catch (const std::runtime_error& error) {
    if (Clock::now() >= next_warning_) {
      spdlog::warn("the record at offset {} of {} is damaged, and is passed over: {}", message.offset, topic_,
                   error.what());
      next_warning_ = Clock::now() + 10s;
    }
  }
  return replica == tracker_.id();
}

}  // namespace tenantry
