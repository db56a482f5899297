#include "control/relay_session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <span>

namespace tenantry::relay {
namespace {

constexpr int wait_slice_ms = 100;
constexpr std::chrono::seconds leaving_time{1};

rdkafka::Settings consumer_settings(const std::string& group, const std::string& id) {
  return {{"group.id", group},
          {"client.id", id},
          {"enable.auto.commit", "false"},
          {"isolation.level", "read_committed"},
          {"auto.offset.reset", "earliest"},
          // The default, by ranges, would give every topic of one partition to the same replica.
          {"partition.assignment.strategy", "roundrobin"},
          {"session.timeout.ms", "6000"},  // the least that a broker allows by default
          {"heartbeat.interval.ms", "300"},
          {"max.poll.interval.ms", "60000"},
          {"topic.metadata.refresh.interval.ms", "2000"},
          {"metadata.max.age.ms", "60000"},
          {"fetch.wait.max.ms", "100"},
          {"fetch.error.backoff.ms", "100"},
          {"fetch.max.bytes", "8388608"},
          {"queued.max.messages.kbytes", "32768"}};
}

void ask_for_rebalances(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_ERROR);
}

rdkafka::Partitions list_of(const std::string& topic, const std::set<int32_t>& partitions) {
  rdkafka::Partitions list(rd_kafka_topic_partition_list_new(0));
  for (const int32_t partition : partitions)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
  return list;
}

void require(rd_kafka_resp_err_t error, std::string_view step) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw std::runtime_error(fmt::format("cannot {}: {}", step, rd_kafka_err2str(error)));
}

}  // namespace

Session::Session(const Plan& plan, const std::string& id, std::function<bool()> abandoned)
    : cluster_(plan.cluster.name),
      abandoned_(std::move(abandoned)),
      writer_(plan.cluster, id, abandoned_),
      consumer_(rdkafka::make_client(RD_KAFKA_CONSUMER, plan.cluster, consumer_settings(plan.group, id),
                                     ask_for_rebalances)),
      events_(rd_kafka_queue_get_consumer(consumer_.get()), rd_kafka_queue_destroy) {
  rd_kafka_poll_set_consumer(consumer_.get());
}

Session::~Session() {
  lanes_.clear();
  leave();
  // What is left in a deleted partition's queue would keep librdkafka 2.0.2 from ever stopping.
  for (const auto& [partition, queue] : partition_queues_) {
    rd_kafka_queue_forward(queue.get(), nullptr);
    while (const Event left{rd_kafka_queue_poll(queue.get(), 0), rd_kafka_event_destroy}) continue;
  }
}

void Session::leave() {
  const Queue closing(rd_kafka_queue_new(consumer_.get()), rd_kafka_queue_destroy);
  if (rdkafka::Error(rd_kafka_consumer_close_queue(consumer_.get(), closing.get()))) return;
  const auto deadline = Lane::Clock::now() + leaving_time;
  while (rd_kafka_consumer_closed(consumer_.get()) == 0 && Lane::Clock::now() < deadline) {
    const Event event(rd_kafka_queue_poll(closing.get(), 10), rd_kafka_event_destroy);
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE)
      rd_kafka_assign(consumer_.get(), nullptr);
  }
}

void Session::follow(const Routes& routes) {
  const bool same_topics = std::ranges::equal(
      routes, routes_, [](const auto& one, const auto& other) { return one.first == other.first; });
  std::erase_if(routes_, [&](const auto& old) {
    return !routes.contains(old.first) || routes.at(old.first) != old.second.route;
  });
  const rdkafka::Partitions topics(rd_kafka_topic_partition_list_new(0));
  for (const auto& [input, route] : routes) {
    rd_kafka_topic_partition_list_add(topics.get(), input.c_str(), RD_KAFKA_PARTITION_UA);
    if (routes_.contains(input)) continue;
    routes_[input] = {route,
                      route.schema.empty() ? nullptr : std::make_shared<const RecordSchema>(route.schema)};
  }
  if (!same_topics) require(rd_kafka_subscribe(consumer_.get(), topics.get()), "subscribe");
}

/// A lane without a route keeps its records until the rebalance, in case the route comes back before it.
Session::Lanes Session::due_lanes() {
  Lanes due;
  for (auto& [topic, lane] : lanes_) {
    const auto route = routes_.find(topic);
    if (route != routes_.end() && lane.is_due()) due.emplace_back(&lane, &route->second);
  }
  return due;
}

void Session::turn() {
  read(due_lanes().empty());
  Lanes together;
  for (const auto& due : due_lanes()) {
    if (abandoned_()) return;
    if (due.first->goes_alone()) {
      write({due});
    } else {
      together.push_back(due);
    }
  }
  if (!together.empty()) write(together);
  for (const auto& [topic, lane] : lanes_) {
    if (lane.is_empty()) resume(topic);
  }
}

void Session::read(bool may_wait) {
  for (size_t count = 0, bytes = 0; count < Lane::batch_records && bytes < Lane::batch_bytes; ++count) {
    Event event(rd_kafka_queue_poll(events_.get(), may_wait && count == 0 ? wait_slice_ms : 0),
                rd_kafka_event_destroy);
    if (!event) return;
    bytes += handle(std::move(event));
  }
}

/// Gives the bytes that it has kept.
size_t Session::handle(Event event) {
  const rd_kafka_event_type_t type = rd_kafka_event_type(event.get());
  if (type == RD_KAFKA_EVENT_REBALANCE) rebalance(*event);
  if (type == RD_KAFKA_EVENT_ERROR) {
    const std::string complaint = printable(rd_kafka_event_error_string(event.get()));
    if (rd_kafka_event_error_is_fatal(event.get()) != 0) throw std::runtime_error(complaint);
    // librdkafka's own codes are negative, and are about connections, which the broker watch reports.
    const bool is_news =
        rd_kafka_event_error(event.get()) > 0 && std::exchange(last_complaint_, complaint) != complaint;
    spdlog::log(is_news ? spdlog::level::warn : spdlog::level::debug, "cluster {}: the relay's consumer: {}",
                cluster_, complaint);
  }
  if (type != RD_KAFKA_EVENT_FETCH || !member_) return 0;

  const rd_kafka_message_t* message = rd_kafka_event_message_next(event.get());
  const std::string topic = rd_kafka_topic_name(message->rkt);
  Lane& lane = lanes_[topic];
  lane.add(std::move(event), message);
  if (lane.is_full() && paused_[topic].insert(message->partition).second)
    require(rd_kafka_pause_partitions(consumer_.get(), list_of(topic, {message->partition}).get()), "pause");
  return message->key_len + message->len;
}

void Session::resume(const std::string& topic) {
  if (const auto paused = paused_.extract(topic))
    require(rd_kafka_resume_partitions(consumer_.get(), list_of(topic, paused.mapped()).get()), "resume");
}

void Session::rebalance(rd_kafka_event_t& event) {
  for (const auto& [topic, lane] : lanes_) resume(topic);
  lanes_.clear();
  member_.reset();
  const bool assigns = rd_kafka_event_error(&event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  // Taken now, since a consumer that has been expelled has none, and Kafka checks nothing in a commit
  // without.
  if (assigns) member_.reset(rd_kafka_consumer_group_metadata(consumer_.get()));
  require(rd_kafka_assign(consumer_.get(), assigns ? rd_kafka_event_topic_partition_list(&event) : nullptr),
          "take its partitions");
  if (assigns && rd_kafka_assignment_lost(consumer_.get()) != 0)
    throw std::runtime_error("its group has expelled it");
  if (!assigns) return;
  was_assigned_ = true;
  const rd_kafka_topic_partition_list_t& given = *rd_kafka_event_topic_partition_list(&event);
  for (const rd_kafka_topic_partition_t& one : std::span(given.elems, static_cast<size_t>(given.cnt))) {
    Queue queue(rd_kafka_queue_get_partition(consumer_.get(), one.topic, one.partition),
                rd_kafka_queue_destroy);
    if (queue) partition_queues_.try_emplace({one.topic, one.partition}, std::move(queue));
  }
}

void Session::write(const Lanes& lanes) {
  std::vector<Outgoing> batch;
  for (const auto& [lane, route] : lanes) lane->offer(*route, batch);
  const std::optional<Failure> failure = writer_.write(batch, *member_);
  for (const auto& [lane, route] : lanes) {
    if (!failure) {
      lane->committed();
    } else if (lanes.size() > 1) {
      lane->failed_with_others();
    } else {
      lane->failed_alone(*failure);
    }
  }
}

}  // namespace tenantry::relay
