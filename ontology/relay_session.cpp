#include "ontology/relay_session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <span>

#include "base/thread.h"

namespace tenantry::relay {
namespace {

using namespace std::chrono_literals;

constexpr Fetcher::Limits fetch_limits{.largest_record = size_t{32} << 20U, .held_bytes = size_t{48} << 20U};
/// Of all queues together, so of one transaction.
constexpr size_t most_waiting_bytes = size_t{16} << 20U;
constexpr std::chrono::seconds leaving_time{1};

rdkafka::Settings consumer_settings(const std::string& group, const std::string& id) {
  return {{"group.id", group},
          {"client.id", id},
          {"enable.auto.commit", "false"},
          // The default, by ranges, would give every topic of one partition to the same replica.
          {"partition.assignment.strategy", "roundrobin"},
          {"session.timeout.ms", "6000"},  // the least that a broker allows by default
          {"heartbeat.interval.ms", "300"},
          {"max.poll.interval.ms", "60000"},
          {"topic.metadata.refresh.interval.ms", "2000"},
          {"metadata.max.age.ms", "60000"}};
}

void ask_for_rebalances(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_ERROR);
}

void require(rd_kafka_resp_err_t error, std::string_view step) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw std::runtime_error(fmt::format("cannot {}: {}", step, rd_kafka_err2str(error)));
}

}  // namespace

RelaySession::RelaySession(const Plan& plan, const std::string& id, std::function<bool()> abandoned)
    : upstream_(std::make_shared<const Upstream>(plan.cluster)),
      group_(plan.group),
      abandoned_(std::move(abandoned)),
      writer_(plan.cluster, id, abandoned_),
      consumer_(rdkafka::make_client(RD_KAFKA_CONSUMER, plan.cluster, consumer_settings(plan.group, id),
                                     ask_for_rebalances)),
      events_(rd_kafka_queue_get_consumer(consumer_.get()), rd_kafka_queue_destroy),
      fetcher_(upstream_, fetch_limits) {
  rd_kafka_poll_set_consumer(consumer_.get());
}

RelaySession::~RelaySession() {
  leave();
}

void RelaySession::leave() {
  const EventQueue closing(rd_kafka_queue_new(consumer_.get()), rd_kafka_queue_destroy);
  if (rdkafka::Error(rd_kafka_consumer_close_queue(consumer_.get(), closing.get()))) return;
  const auto deadline = InputQueue::Clock::now() + leaving_time;
  while (rd_kafka_consumer_closed(consumer_.get()) == 0 && InputQueue::Clock::now() < deadline) {
    const Event event(rd_kafka_queue_poll(closing.get(), 10), rd_kafka_event_destroy);
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE)
      rd_kafka_assign(consumer_.get(), nullptr);
  }
}

void RelaySession::follow(const Routes& routes) {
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
                      route.schema.empty() ? nullptr : std::make_shared<const JsonSchema>(route.schema)};
  }
  if (!same_topics) require(rd_kafka_subscribe(consumer_.get(), topics.get()), "subscribe");
}

/// A queue without a route keeps its records until the rebalance, in case the route comes back before it.
RelaySession::DueQueues RelaySession::due_queues() {
  DueQueues due;
  for (auto& [topic, queue] : queues_) {
    const auto route = routes_.find(topic);
    if (route != routes_.end() && !queue.is_empty()) due.emplace_back(&queue, &route->second);
  }
  return due;
}

void RelaySession::turn() {
  while (const Event event{rd_kafka_queue_poll(events_.get(), 0), rd_kafka_event_destroy}) handle(*event);
  position_partitions();
  read(due_queues().empty());
  DueQueues together;
  for (const auto& due : due_queues()) {
    if (abandoned_()) return;
    if (due.first->goes_alone()) {
      write({due});
    } else {
      together.push_back(due);
    }
  }
  if (!together.empty()) write(together);
}

void RelaySession::warn_of_retry(const std::string& problem) {
  const bool is_news = Clock::now() >= quiet_until_;
  if (is_news) quiet_until_ = Clock::now() + 30s;
  spdlog::log(is_news ? spdlog::level::warn : spdlog::level::debug, "cluster {}: the relay tries again: {}",
              upstream_->config.name, printable(problem));
}

void RelaySession::handle(rd_kafka_event_t& event) {
  if (rd_kafka_event_type(&event) == RD_KAFKA_EVENT_REBALANCE) rebalance(event);
  if (rd_kafka_event_type(&event) != RD_KAFKA_EVENT_ERROR) return;
  const std::string problem = rd_kafka_event_error_string(&event);
  if (rd_kafka_event_error_is_fatal(&event) != 0) throw std::runtime_error(printable(problem));
  // librdkafka's own codes are negative, and are about connections, which the broker watch reports.
  if (rd_kafka_event_error(&event) > 0) warn_of_retry(problem);
}

void RelaySession::rebalance(rd_kafka_event_t& event) {
  queues_.clear();
  fetcher_.forget_all();
  unpositioned_.clear();
  offset_lookup_.reset();
  member_.reset();
  const bool assigns = rd_kafka_event_error(&event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  // Taken now, since a consumer that has been expelled has none, and Kafka checks nothing in a commit
  // without.
  if (assigns) member_.reset(rd_kafka_consumer_group_metadata(consumer_.get()));
  const rdkafka::Partitions none(rd_kafka_topic_partition_list_new(0));
  require(rd_kafka_assign(consumer_.get(), assigns ? none.get() : nullptr), "take its partitions");
  if (!assigns) return;
  if (rd_kafka_assignment_lost(consumer_.get()) != 0) throw std::runtime_error("its group has expelled it");
  was_assigned_ = true;
  const rd_kafka_topic_partition_list_t& given = *rd_kafka_event_topic_partition_list(&event);
  for (const rd_kafka_topic_partition_t& one : std::span(given.elems, static_cast<size_t>(given.cnt)))
    unpositioned_.emplace(one.topic, one.partition);
}

void RelaySession::position_partitions() {
  if (offset_lookup_ && offset_lookup_->positions.wait_for(0s) == std::future_status::ready) {
    const size_t before = unpositioned_.size();
    try {
      for (const auto& [place, offset] : offset_lookup_->positions.get()) {
        fetcher_.seek(place, offset_lookup_->wanted.at(place), offset);
        unpositioned_.erase(place);
      }
    } catch (const std::runtime_error& error) {
      warn_of_retry(error.what());
    }
    offset_lookup_.reset();
    if (unpositioned_.size() == before) lookup_at_ = Clock::now() + 250ms;
  }
  if (offset_lookup_ || Clock::now() < lookup_at_) return;
  PartitionIds wanted;
  for (const TopicPartition& place : unpositioned_) {
    if (const auto route = routes_.find(place.first); route != routes_.end())
      wanted[place] = route->second.route.input_id;
  }
  if (wanted.empty()) return;
  offset_lookup_ = std::make_unique<OffsetLookup>();
  OffsetLookup& lookup = *offset_lookup_;
  lookup.wanted = std::move(wanted);
  lookup.positions = std::async(std::launch::async, [&lookup, upstream = upstream_, group = group_] {
    name_this_thread("relay-offsets");
    const auto abandoned = [&] { return lookup.is_abandoned.load(); };
    ClusterAdmin cluster(upstream, abandoned);
    return find_positions(cluster, group, lookup.wanted, abandoned);
  });
}

void RelaySession::read(bool may_wait) {
  size_t waiting = 0;
  for (const auto& [topic, queue] : queues_) waiting += queue.memory();
  const auto queue_of = [&](const TopicPartition& place) -> InputQueue& {
    return queues_.try_emplace(place.first, place.first).first->second;
  };
  const auto wants = [&](const TopicPartition& place) {
    return waiting < most_waiting_bytes && routes_.contains(place.first) && queue_of(place).has_room();
  };
  const auto take = [&](const TopicPartition& place, FetchedRecord record) {
    waiting += record.memory();
    queue_of(place).add(place.second, std::move(record));
  };
  fetcher_.poll(!may_wait ? 0ms : offset_lookup_ ? 10ms : 100ms, {wants, take});
  if (const std::string problem = fetcher_.take_error(); !problem.empty()) warn_of_retry(problem);
}

void RelaySession::write(const DueQueues& queues) {
  std::vector<Outgoing> batch;
  for (const auto& [queue, route] : queues) queue->offer(*route, batch);
  const std::optional<Failure> failure = writer_.write(batch, *member_);
  for (const auto& [queue, route] : queues) {
    if (!failure) {
      queue->committed();
    } else if (queues.size() > 1) {
      queue->failed_with_others();
    } else {
      for (const auto& [partition, offset] : queue->failed_alone(*failure))
        fetcher_.seek({route->route.input_topic, partition}, route->route.input_id, offset);
    }
  }
}

}  // namespace tenantry::relay
