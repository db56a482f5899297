#include "ontology/cluster_relay.h"

#include <spdlog/spdlog.h>

#include <random>

#include "base/thread.h"
#include "cluster/admin/groups.h"
#include "cluster/bounded_topics.h"
#include "ontology/relay_session.h"
#include "protocol/frame.h"

namespace tenantry::relay {
namespace {

using namespace std::chrono_literals;

constexpr auto check_interval = 5s;
constexpr auto retry_interval = 1s;
/// For the transaction that is under way when we are told to stop.
constexpr auto finishing_time = 1s;

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

/// Says each cause once, however often it recurs.
class WarningFilter {
 public:
  explicit WarningFilter(std::string_view subject) : subject_(subject) {}

  /// It allocates nothing that could throw, since a lack of memory may be the cause.
  void warn(const Plan& plan, std::string_view cause) {
    const size_t hash = std::hash<std::string_view>{}(cause);
    if (std::exchange(last_, hash) != hash)
      spdlog::warn("cluster {}: {}: {}", plan.cluster.name, subject_, cause);
  }
  void clear() { last_ = 0; }

 private:
  std::string_view subject_;
  size_t last_ = 0;
};

/// The coordinator of each open transaction of the group's other relays, as far as brokers say within 2 s.
std::map<std::string, int32_t> open_transactions(ClusterAdmin& cluster, const std::string& group,
                                                 const std::string& own_id, const std::stop_token& stop) {
  Value listing = new_request(Api::list_transactions);
  listing["StateFilters"].append().set("Ongoing");
  std::map<int32_t, Value> requests;
  for (const int32_t broker : cluster.broker_ids()) requests.emplace(broker, listing);
  std::map<std::string, int32_t> coordinators;
  const auto take = [&](int32_t broker, const Value& reply) {
    for (const Value& entry : reply["TransactionStates"].items()) {
      const std::string_view id = entry["TransactionalId"].text();
      if (id.starts_with(group + '.') && id.size() == own_id.size() && id != own_id)
        coordinators.emplace(id, broker);
    }
    return true;
  };
  const Clock::time_point deadline = Clock::now() + silence_limit;
  ClusterAdmin bounded(cluster.upstream(), [&] { return stop.stop_requested() || Clock::now() >= deadline; });
  try {
    bounded.call_each(Api::list_transactions, requests, take);
  } catch (const std::runtime_error& error) {
    spdlog::debug("cluster {}: not every broker lists its transactions: {}", cluster.upstream()->config.name,
                  error.what());
  }
  return coordinators;
}

/// A killed replica's open transaction holds back its readers, and whoever takes over, until Kafka times it
/// out. Starting a producer under its id aborts it now.
void abort_orphans(ClusterAdmin& cluster, const std::string& group, const std::string& own_id,
                   const std::stop_token& stop) {
  std::map<std::string, int32_t> coordinators = open_transactions(cluster, group, own_id, stop);
  if (coordinators.empty()) return;
  const GroupFacts facts = describe_group(cluster, group).value_or(GroupFacts{});
  for (const GroupMember& member : facts.members) coordinators.erase(member.client_id);
  for (const auto& [id, broker] : coordinators) {
    Value start = new_request(Api::init_producer_id);
    start["TransactionalId"].set(id);
    start["TransactionTimeoutMs"].set(int64_t{transaction_timeout_ms});
    // The answer is "try again", since the abort has only begun. Should it fail, the timeout remains.
    cluster.call(broker, Api::init_producer_id, start);
    spdlog::info("cluster {}: aborting the transaction of {}, a relay that has gone",
                 cluster.upstream()->config.name, printable(id));
  }
}

Routes ready_routes(const Plan& plan, const std::map<std::string, std::string>& topics) {
  if (!topics.contains(checkpoint_topic)) return {};
  Routes routes = plan.routes;
  std::erase_if(routes, [&](const auto& route) {
    return !topics.contains(route.first) || !topics.contains(route.second.notification_topic) ||
           !topics.contains(route.second.error_topic);
  });
  for (auto& [input, route] : routes) route.input_id = topics.at(input);
  return routes;
}

}  // namespace

ClusterRelay::ClusterRelay(Relays::Made made)
    : made_(std::move(made)),
      replica_(random_name()),
      topic_thread_(start_service_thread("relay-topics",
                                         [this](const std::stop_token& stop) { maintain_topics(stop); })),
      relay_thread_(
          start_service_thread("relay", [this](const std::stop_token& stop) { relay_forever(stop); })) {}

void ClusterRelay::follow(Plan plan) {
  const std::scoped_lock lock(mutex_);
  if (plan == *state_.plan) return;
  state_.plan = std::make_shared<const Plan>(std::move(plan));
  wake_.notify_all();
}

void ClusterRelay::request_stop() {
  topic_thread_.request_stop();
  relay_thread_.request_stop();
}

ClusterRelay::State ClusterRelay::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void ClusterRelay::maintain_topics(const std::stop_token& stop) {
  WarningFilter warnings("cannot keep the ontologies' topics");
  std::optional<ClusterAdmin> cluster;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const std::shared_ptr<const Plan> plan = state_.plan;
    const bool has_rebalanced = std::exchange(has_rebalanced_, false);
    lock.unlock();
    auto interval = check_interval;
    try {
      if (plan->topics.empty() || (cluster && cluster->upstream()->config != plan->cluster)) cluster.reset();
      if (!plan->topics.empty()) {
        if (!cluster)
          cluster.emplace(std::make_shared<const Upstream>(plan->cluster),
                          [&] { return stop.stop_requested(); });
        if (has_rebalanced) abort_orphans(*cluster, plan->group, plan->group + '.' + replica_, stop);
        make_topics(*cluster, *plan);
        if (plan->topics.contains(checkpoint_topic))
          copier_.copy_missing(*cluster, plan->group, [&] { return stop.stop_requested(); });
      }
      warnings.clear();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) warnings.warn(*plan, error.what());
      interval = retry_interval;
    }
    lock.lock();
    wake_.wait_for(lock, stop, interval, [&] { return state_.plan != plan || has_rebalanced_; });
  }
}

void ClusterRelay::ensure_checkpoint_topic(ClusterAdmin& cluster, TopicIds& ids, std::string& refusal) {
  if (ids.contains(checkpoint_topic)) return;
  copier_.note_new_topic();
  const TopicOutcome outcome = create_checkpoint_topic(cluster);
  if (outcome.error == ErrorCode::none) {
    ids[checkpoint_topic] = outcome.facts.id;
  } else if (outcome.error != ErrorCode::topic_already_exists) {
    refusal = fmt::format("Kafka refuses {}, without which no relay runs: {}", checkpoint_topic,
                          printable(outcome.message));
  }
}

void ClusterRelay::make_topics(ClusterAdmin& cluster, const Plan& plan) {
  TopicIds ids;
  for (const auto& [name, facts] : cluster.topics_named({plan.topics.begin(), plan.topics.end()}))
    ids[name] = facts.id;
  std::vector<NewTopic> missing;
  BoundedTopics bounded(cluster);
  for (const std::string& name : plan.topics) {
    if (ids.contains(name) || name == checkpoint_topic) continue;
    NewTopic& topic = missing.emplace_back(NewTopic{name});
    if (plan.bounds.contains(name))
      topic = bounded.complete(topic, {.effective = {.topic_settings = plan.bounds.at(name)}});
  }
  const std::vector<TopicOutcome> outcomes = cluster.create_topics(missing);
  std::string refusal;
  std::vector<std::string> made_by_others;
  for (size_t index = 0; index < missing.size(); ++index) {
    const std::string& name = missing[index].name;
    if (outcomes[index].error == ErrorCode::none) {
      ids[name] = outcomes[index].facts.id;
      made_(plan.cluster.name, name);
    } else if (outcomes[index].error == ErrorCode::topic_already_exists) {
      made_by_others.push_back(name);
    } else {
      refusal = fmt::format("Kafka refuses {}: {}", name, printable(outcomes[index].message));
    }
  }
  for (const auto& [name, facts] : cluster.topics_named(made_by_others)) ids[name] = facts.id;
  if (plan.topics.contains(checkpoint_topic)) ensure_checkpoint_topic(cluster, ids, refusal);
  const bool is_complete = ids.size() == plan.topics.size();
  {
    const std::scoped_lock lock(mutex_);
    if (ids != *state_.topics) state_.topics = std::make_shared<const TopicIds>(std::move(ids));
  }
  wake_.notify_all();
  if (!is_complete) throw std::runtime_error(refusal.empty() ? "a broker does not show them yet" : refusal);
}

void ClusterRelay::relay_forever(const std::stop_token& stop) {
  WarningFilter warnings("the relay starts again");
  while (!stop.stop_requested()) {
    const State before = state();
    const Clock::time_point start = Clock::now();
    try {
      relay_while_unchanged(stop);
    } catch (const std::exception& error) {
      if (Clock::now() - start > 1min) warnings.clear();
      if (!stop.stop_requested()) warnings.warn(*before.plan, error.what());
    }
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, stop, retry_interval, [&] { return state_ != before; });
  }
}

/// Returns when there is nothing to relay, or when it needs new clients.
void ClusterRelay::relay_while_unchanged(const std::stop_token& stop) {
  const std::shared_ptr<const Plan> first = state().plan;
  std::optional<Clock::time_point> give_up_at;
  const auto abandoned = [&] {
    if (stop.stop_requested() && !give_up_at) give_up_at = Clock::now() + finishing_time;
    return give_up_at && Clock::now() >= *give_up_at;
  };
  std::optional<RelaySession> session;
  TopicIds known_ids;
  for (State followed; !stop.stop_requested();) {
    if (const State now = state(); now != followed) {
      followed = now;
      const Routes routes = ready_routes(*now.plan, *now.topics);
      if (routes.empty() || now.plan->cluster != first->cluster || now.plan->group != first->group) return;
      // librdkafka knows no topic ids, so it would keep its sequences in a topic that was deleted and made
      // again.
      for (const auto& [name, id] : *now.topics) {
        if (known_ids.try_emplace(name, id).first->second != id) return;
      }
      if (!session) session.emplace(*now.plan, now.plan->group + '.' + replica_, abandoned);
      session->follow(routes);
      continue;
    }
    session->turn();
    if (session->was_assigned()) {
      const std::scoped_lock lock(mutex_);
      has_rebalanced_ = true;
      wake_.notify_all();
    }
  }
}

}  // namespace tenantry::relay
