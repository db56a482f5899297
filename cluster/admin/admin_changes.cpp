// Creating, deleting and growing topics, and changing their settings.
#include <algorithm>
#include <list>
#include <set>
#include <thread>
#include <utility>

#include "cluster/admin/admin.h"
#include "cluster/connection/batches.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// So that the broker gives up before we do.
constexpr int64_t change_timeout_ms = std::chrono::milliseconds(answer_limit - 1s).count();
constexpr auto propagation_limit = 2s;
/// For one broker to say whether it shows a change.
constexpr auto showing_limit = 800ms;
constexpr auto election_limit = 5s;
/// A controller refuses a request that makes over 10,000 records: one for each topic, partition and setting.
constexpr size_t records_per_request = 5000;

TopicOutcome outcome_in(const Value& result) {
  TopicOutcome outcome{.error = result["ErrorCode"].error(),
                       .message = std::string(result["ErrorMessage"].text())};
  // Neither is a verdict on the topic, and after the first the change may yet be made.
  if (outcome.error == ErrorCode::request_timed_out || outcome.error == ErrorCode::not_controller)
    throw std::runtime_error("Kafka's controller does not answer");
  if (outcome.error == ErrorCode::throttling_quota_exceeded)
    throw std::runtime_error("Kafka throttles the account's changes to topics for now");
  if (outcome.error != ErrorCode::none && outcome.message.empty())
    outcome.message = "Kafka answers " + name_of(outcome.error);
  return outcome;
}

/// Replies come in any order.
std::map<std::string_view, const Value*> index_by(std::string_view field, const Value& results) {
  std::map<std::string_view, const Value*> index;
  for (const Value& result : results.items()) index[result[field].text()] = &result;
  return index;
}

const Value& result_for(const std::map<std::string_view, const Value*>& index, std::string_view key) {
  const auto found = index.find(key);
  if (found == index.end()) throw std::runtime_error("Kafka's reply leaves out a topic");
  return *found->second;
}

/// As many as fit one request. It stops before a repeated name, since Kafka would refuse both.
std::span<const NewTopic> first_batch(std::span<const NewTopic> topics) {
  constexpr int32_t guess_at_default_partitions = 50;
  std::set<std::string_view> names;
  size_t records = 0;
  for (const NewTopic& topic : topics) {
    records += 1 + topic.settings.size() +
               static_cast<size_t>(topic.partitions > 0 ? topic.partitions : guess_at_default_partitions);
    if (!names.empty() && (records > records_per_request || names.size() == entries_per_request)) break;
    if (!names.insert(topic.name).second) break;
  }
  return topics.first(names.size());
}

Value creation_request(std::span<const NewTopic> topics, bool dry_run) {
  Value request = new_request(Api::create_topics);
  request["TimeoutMs"].set(change_timeout_ms);
  request["ValidateOnly"].set(int64_t{dry_run});
  for (const NewTopic& topic : topics) {
    Value& entry = request["Topics"].append();
    entry["Name"].set(topic.name);
    entry["NumPartitions"].set(int64_t{topic.partitions});
    entry["ReplicationFactor"].set(int64_t{std::min<int32_t>(topic.replication_factor, INT16_MAX)});
    for (const auto& [name, value] : topic.settings) {
      Value& setting = entry["Configs"].append();
      setting["Name"].set(name);
      setting["Value"].set(value);
    }
  }
  return request;
}

}  // namespace

/// Under KRaft any broker passes a change on, and the controller that Metadata names is a random one, which
/// may be silent. Under ZooKeeper only the controller takes it, and the others refuse it untouched.
Value ClusterAdmin::change(Api api, const Value& request, std::string_view results) {
  const BrokerRequest once{.api = api, .body = request, .repeatable = false};
  const auto is_misdirected = [&](const Value& reply) {
    const Value::List& entries = reply[results].items();
    return !entries.empty() && std::ranges::all_of(entries, [](const Value& entry) {
      return entry["ErrorCode"].error() == ErrorCode::not_controller;
    });
  };
  broker_ids();  // finds a broker that knows the cluster
  Value reply = *ask_any(once).body;
  for (const Clock::time_point deadline = Clock::now() + election_limit; is_misdirected(reply);) {
    if (brokers_.contains(controller_)) {
      BrokerReply answer = run_call(start({brokers_.at(controller_)}, once), abandoned_);
      last_source_ = answer.address;
      reply = std::move(*answer.body);
    }
    if (!is_misdirected(reply) || Clock::now() >= deadline || (abandoned_ && abandoned_())) break;
    std::this_thread::sleep_for(100ms);
    broker_ids();
  }
  return reply;
}

/// Brokers learn of changes in order, so a broker that shows the last of a batch shows them all. One that is
/// down or silent is not waited for: the change is made, and it catches up before it serves again.
void ClusterAdmin::await_topic(const std::string& name, const std::function<bool(const Value&)>& is_shown) {
  Value request = metadata_request(false);
  request["Topics"].append()["Name"].set(name);
  std::vector<HostPort> behind;
  behind.reserve(brokers_.size());
  for (const auto& [id, address] : brokers_) behind.push_back(address);
  // The nearest broker's pace, so that a far one does not slow changes for the others' clients.
  Clock::duration round_trip = answer_limit;
  for (const HostPort& address : behind)
    round_trip = std::min(round_trip, upstream_->round_trips.of(address).value_or(0s));
  const Clock::time_point deadline = Clock::now() + propagation_limit + round_trip;
  for (; !behind.empty() && Clock::now() < deadline; std::this_thread::sleep_for(5ms)) {
    const std::vector<HostPort> asked = std::exchange(behind, {});
    std::list<BrokerCall> owned;
    std::vector<BrokerCall*> calls;
    calls.reserve(asked.size());
    for (const HostPort& address : asked)
      calls.push_back(&owned.emplace_back(start({address}, metadata_call(request))));
    const Clock::time_point give_up_at = Clock::now() + showing_limit + 3 * round_trip;
    const auto note = [&](size_t index) {
      if (!calls[index]->faults().empty()) return true;
      const BrokerReply reply = calls[index]->take();
      if (std::ranges::none_of((*reply.body)["Topics"].items(), is_shown)) behind.push_back(asked[index]);
      return true;
    };
    try {
      run_calls(
          calls, [&] { return Clock::now() >= give_up_at || (abandoned_ && abandoned_()); }, note);
    } catch (const std::runtime_error&) {
      if (abandoned_ && abandoned_()) return;
    }
  }
}

std::vector<TopicOutcome> ClusterAdmin::create_topics(const std::vector<NewTopic>& topics, bool dry_run) {
  std::vector<TopicOutcome> outcomes;
  std::string last_made;
  while (outcomes.size() < topics.size()) {
    const std::span<const NewTopic> batch = first_batch(std::span(topics).subspan(outcomes.size()));
    const Value reply = change(Api::create_topics, creation_request(batch, dry_run), "Topics");
    const auto results = index_by("Name", reply["Topics"]);
    for (const NewTopic& topic : batch) {
      const Value& result = result_for(results, topic.name);
      TopicOutcome& outcome = outcomes.emplace_back(outcome_in(result));
      if (outcome.error != ErrorCode::none) continue;
      outcome.facts.partitions =
          std::max(static_cast<int32_t>(result["NumPartitions"].number()), topic.partitions);
      outcome.facts.replication_factor =
          std::max(static_cast<int32_t>(result["ReplicationFactor"].number()), topic.replication_factor);
      if (dry_run) continue;
      outcome.facts.id = result["TopicId"].text();
      last_made = topic.name;
    }
  }
  if (!last_made.empty())
    await_topic(last_made, [](const Value& topic) { return !topic["Partitions"].items().empty(); });
  return outcomes;
}

std::vector<TopicOutcome> ClusterAdmin::delete_topics(const std::vector<std::string>& ids) {
  std::vector<TopicOutcome> outcomes;
  std::string last_name;
  std::string last_id;
  for (const std::span<const std::string> batch : batches_of(ids)) {
    Value request = new_request(Api::delete_topics);
    request["TimeoutMs"].set(change_timeout_ms);
    for (const std::string& id : std::set(batch.begin(), batch.end()))
      request["Topics"].append()["TopicId"].set(id);
    const Value reply = change(Api::delete_topics, request, "Responses");
    const auto results = index_by("TopicId", reply["Responses"]);
    for (const std::string& id : batch) {
      const Value& result = result_for(results, id);
      if (outcomes.emplace_back(outcome_in(result)).error != ErrorCode::none) continue;
      last_name = result["Name"].text();
      last_id = id;
    }
  }
  if (!last_name.empty())
    await_topic(last_name, [&](const Value& topic) { return topic["TopicId"].text() != last_id; });
  return outcomes;
}

TopicOutcome ClusterAdmin::grow_topic(const std::string& name, int32_t partitions, bool dry_run) {
  Value request = new_request(Api::create_partitions);
  request["TimeoutMs"].set(change_timeout_ms);
  request["ValidateOnly"].set(int64_t{dry_run});
  Value& entry = request["Topics"].append();
  entry["Name"].set(name);
  entry["Count"].set(int64_t{partitions});
  entry["Assignments"].set_null();
  const Value reply = change(Api::create_partitions, request, "Results");
  TopicOutcome outcome = outcome_in(result_for(index_by("Name", reply["Results"]), name));
  if (outcome.error == ErrorCode::none && !dry_run) {
    await_topic(name,
                [&](const Value& topic) { return std::ssize(topic["Partitions"].items()) >= partitions; });
  }
  return outcome;
}

TopicOutcome ClusterAdmin::change_settings(const std::string& name, const SettingChanges& changes,
                                           bool dry_run) {
  constexpr int64_t set = 0;
  constexpr int64_t remove = 1;
  Value request = new_request(Api::incremental_alter_configs);
  request["ValidateOnly"].set(int64_t{dry_run});
  Value& resource = request["Resources"].append();
  resource["ResourceType"].set(topic_config_resource);
  resource["ResourceName"].set(name);
  for (const auto& [key, value] : changes) {
    Value& entry = resource["Configs"].append();
    entry["Name"].set(key);
    entry["ConfigOperation"].set(value ? set : remove);
    value ? entry["Value"].set(*value) : entry["Value"].set_null();
  }
  const auto before = dry_run ? std::map<std::string, TopicSetting>() : all_settings_of(name);
  const Value reply = change(Api::incremental_alter_configs, request, "Responses");
  TopicOutcome outcome = outcome_in(result_for(index_by("ResourceName", reply["Responses"]), name));
  // Kafka may show a value in another spelling, so any difference counts.
  const auto is_shown = [&] {
    std::map<std::string, TopicSetting> now = all_settings_of(name);
    return now != before || std::ranges::all_of(changes, [&](const auto& wanted) {
             const TopicSetting& setting = now[wanted.first];
             return wanted.second ? setting.is_own && setting.value == wanted.second : !setting.is_own;
           });
  };
  for (const Clock::time_point deadline = Clock::now() + propagation_limit;
       outcome.error == ErrorCode::none && !dry_run && Clock::now() < deadline && !is_shown();)
    std::this_thread::sleep_for(10ms);
  return outcome;
}

}  // namespace tenantry
