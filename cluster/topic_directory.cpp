#include "cluster/topic_directory.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr int16_t metadata_by_id_version = 12;
/// A full listing also forgets the ids of deleted topics.
constexpr auto relist_interval = 5min;
/// The rest between rounds bounds the load on brokers, whatever clients ask.
constexpr auto least_rest = 10ms;
constexpr auto most_rest = 250ms;

/// One, as in Kafka, if the service account may not read the setting.
int32_t default_partitions(BrokerClient& client, int32_t broker) {
  if (!client.speaks(Api::describe_configs)) return 1;
  constexpr int64_t broker_resource = 4;
  Value request = new_request(Api::describe_configs);
  Value& resource = request["Resources"].append();
  resource["ResourceType"].set(broker_resource);
  resource["ResourceName"].set(std::to_string(broker));
  resource["ConfigurationKeys"].append().set("num.partitions");
  const Value reply = client.call(Api::describe_configs, request);
  int32_t partitions = 1;
  for (const Value& result : reply["Results"].items()) {
    for (const Value& setting : result["Configs"].items()) {
      const std::string_view text = setting["Value"].text();
      if (setting["Name"].text() == "num.partitions")
        std::from_chars(text.data(), text.data() + text.size(), partitions);
    }
  }
  return partitions;
}

}  // namespace

TopicDirectory::TopicDirectory(const BrokerWatch& brokers)
    : brokers_(brokers), thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<std::string> TopicDirectory::name_of(std::string_view id) const {
  const std::shared_lock lock(names_mutex_);
  const auto found = names_.find(id);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

void TopicDirectory::learn(std::string_view id, std::string_view name) {
  if (is_zero_id(id) || name.empty() || name_of(id)) return;
  const std::lock_guard lock(names_mutex_);
  names_.emplace(id, name);
}

std::shared_ptr<const TopicList> TopicDirectory::topics(Clock::time_point since) const {
  const std::lock_guard lock(mutex_);
  return topics_asked_at_ >= std::max(since, topics_expired_at_) ? topics_ : nullptr;
}

void TopicDirectory::expire_topics() {
  const std::lock_guard lock(mutex_);
  topics_expired_at_ = Clock::now();
}

void TopicDirectory::ask(Question question) {
  const std::lock_guard lock(mutex_);
  waiting_[question.broker].push_back(std::move(question));
  wake_.notify_one();
}

void TopicDirectory::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Clock::time_point relist_at = Clock::now() + relist_interval;
  while (!stop.stop_requested()) {
    wake_.wait_until(lock, stop, relist_at, [this] { return !waiting_.empty(); });
    const Clock::time_point start = Clock::now();
    if (start >= relist_at) {
      waiting_[-1].push_back({.topic_list = true});
      relist_at = start + relist_interval;
    }
    const std::map<int32_t, std::vector<Question>> round = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& [broker, questions] : round) {
      if (stop.stop_requested()) return;
      const Answer result = answer(broker, questions);
      for (const Question& question : questions) {
        if (question.done) question.done(result);
      }
    }
    lock.lock();
    wake_.wait_for(lock, stop, std::clamp<Clock::duration>(Clock::now() - start, least_rest, most_rest),
                   [] { return false; });
  }
}

TopicDirectory::Answer TopicDirectory::answer(int32_t broker, const std::vector<Question>& questions) {
  try {
    const std::shared_ptr<const ClusterView> view = brokers_.view();
    if (!view) return {nullptr, "the cluster has not been reached"};
    auto chosen = view->brokers.find(broker);
    if (chosen == view->brokers.end() || !chosen->second.reachable) {
      chosen = std::ranges::find_if(view->brokers, [](const auto& known) { return known.second.reachable; });
    }
    // The view lags behind a cluster that has just come back, and whoever asks has reached this broker.
    if (chosen == view->brokers.end()) chosen = view->brokers.find(broker);
    if (chosen == view->brokers.end()) return {nullptr, "no broker can be reached"};

    const std::shared_ptr<const Upstream> upstream = brokers_.upstream();
    std::erase_if(clients_, [&](const auto& client) {
      const auto known = view->brokers.find(client.first);
      return client.second.upstream() != upstream || known == view->brokers.end() ||
             known->second.address != client.second.address();
    });
    BrokerClient& client =
        clients_.try_emplace(chosen->first, upstream, chosen->second.address).first->second;
    if (std::ranges::any_of(questions, &Question::topic_list) ||
        !client.speaks(Api::metadata, metadata_by_id_version)) {
      return {list_topics(client, chosen->first), {}};
    }
    look_up(client, questions);
    return {};
  } catch (const std::runtime_error& error) {
    return {nullptr, error.what()};
  }
}

std::shared_ptr<const TopicList> TopicDirectory::list_topics(BrokerClient& client, int32_t broker) {
  const Clock::time_point asked_at = Clock::now();
  const Value reply = client.call(Api::metadata, metadata_request(true));
  auto list = std::make_shared<TopicList>();
  TextMap<std::string> names;
  for (const Value& topic : reply["Topics"].items()) {
    list->partitions.emplace(topic["Name"].text(), static_cast<int32_t>(topic["Partitions"].items().size()));
    if (!is_zero_id(topic["TopicId"].text())) names.emplace(topic["TopicId"].text(), topic["Name"].text());
  }
  {
    const std::lock_guard lock(names_mutex_);
    names_.swap(names);
  }
  list->default_partitions = default_partitions(client, broker);

  const std::lock_guard lock(mutex_);
  // An unchanged list keeps its address, which tells pattern subscribers that there is nothing to match anew.
  if (!topics_ || *topics_ != *list) topics_ = std::move(list);
  topics_asked_at_ = asked_at;
  return topics_;
}

void TopicDirectory::look_up(BrokerClient& client, const std::vector<Question>& questions) {
  std::set<std::string_view> ids;
  for (const Question& question : questions) ids.insert(question.ids.begin(), question.ids.end());
  Value request = metadata_request(false);
  for (const std::string_view id : ids) {
    Value& topic = request["Topics"].append();
    topic["TopicId"].set(id);
    topic["Name"].set_null();
  }
  const Value reply = client.call(Api::metadata, request);
  for (const Value& topic : reply["Topics"].items()) learn(topic["TopicId"].text(), topic["Name"].text());
}

}  // namespace tenantry
