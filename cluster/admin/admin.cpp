// Reaching a cluster, and reading what it has. Changes are in admin_changes.cpp.
#include "cluster/admin/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "cluster/connection/batches.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

constexpr int64_t set_on_the_topic = 1;

bool exists(ErrorCode error, std::string_view topic) {
  if (error == ErrorCode::unknown_topic_or_partition || error == ErrorCode::invalid_topic_exception)
    return false;
  if (error != ErrorCode::none && error != ErrorCode::leader_not_available)
    require_no_error(error, "topic " + printable(topic));
  return true;
}

void add_facts(const Value& topic, TopicFactsByName& found) {
  if (!exists(topic["ErrorCode"].error(), topic["Name"].text())) return;
  const Value::List& partitions = topic["Partitions"].items();
  // A partition that is being moved has its old and new replicas, so the fewest is the true factor.
  size_t replicas = partitions.empty() ? 0 : SIZE_MAX;
  for (const Value& partition : partitions)
    replicas = std::min(replicas, partition["ReplicaNodes"].items().size());
  found.emplace(topic["Name"].text(),
                TopicFacts{std::string(topic["TopicId"].text()), static_cast<int32_t>(partitions.size()),
                           static_cast<int32_t>(replicas)});
}

}  // namespace

void require_no_error(ErrorCode error, std::string_view subject) {
  if (error != ErrorCode::none)
    throw std::runtime_error(fmt::format("Kafka answers {} for {}", name_of(error), subject));
}

ClusterAdmin::ClusterAdmin(std::shared_ptr<const Upstream> upstream, BrokerClient::Abandoned abandoned)
    : upstream_(std::move(upstream)), abandoned_(std::move(abandoned)) {}

const HostPort& ClusterAdmin::address_of(int32_t broker) {
  if (!brokers_.contains(broker)) broker_ids();
  const auto found = brokers_.find(broker);
  if (found == brokers_.end())
    throw std::runtime_error(fmt::format("broker {} is not in the cluster", broker));
  return found->second;
}

BrokerCall ClusterAdmin::start(const std::vector<HostPort>& addresses, BrokerRequest request) {
  request.patient = false;
  return {upstream_, pool_, addresses, std::move(request)};
}

BrokerReply ClusterAdmin::ask_any(BrokerRequest request) {
  std::vector<HostPort> addresses = upstream_->config.bootstrap;
  if (last_source_) addresses.insert(addresses.begin(), *last_source_);
  for (const auto& [id, address] : brokers_) addresses.push_back(address);
  upstream_->round_trips.sort_by_health(addresses);
  BrokerReply reply = run_call(start(addresses, std::move(request)), abandoned_);
  last_source_ = reply.address;
  return reply;
}

BrokerReply ClusterAdmin::metadata(const Value& request) {
  BrokerReply reply = ask_any(metadata_call(request));
  brokers_.clear();
  std::vector<HostPort> in_use{reply.address};
  for (const Value& broker : (*reply.body)["Brokers"].items())
    brokers_[static_cast<int32_t>(broker["NodeId"].number())] = in_use.emplace_back(address_in(broker));
  controller_ = static_cast<int32_t>((*reply.body)["ControllerId"].number());
  pool_.keep_only(in_use);
  return reply;
}

Value ClusterAdmin::call(Api api, const Value& request) {
  if (api != Api::metadata) return *ask_any({.api = api, .body = request}).body;
  BrokerReply reply = metadata(request);
  if (!request["Topics"].is_null()) return std::move(*reply.body);
  return read_reply(reply.frame, *reply.dialect, Reader(reply.frame).number<int32_t>());
}

Value ClusterAdmin::call(int32_t broker, Api api, const Value& request, int16_t at_most) {
  return *run_call(start({address_of(broker)}, {.api = api, .body = request, .at_most = at_most}), abandoned_)
              .body;
}

Value ClusterAdmin::call_once(int32_t broker, Api api, const Value& request, int16_t at_most) {
  BrokerRequest once{.api = api, .body = request, .at_most = at_most, .repeatable = false};
  return *run_call(start({address_of(broker)}, std::move(once)), abandoned_).body;
}

std::map<int32_t, std::string> ClusterAdmin::call_each(
    Api api, const std::map<int32_t, Value>& requests,
    const std::function<bool(int32_t, const Value&)>& take) {
  if (std::ranges::any_of(requests, [&](const auto& request) { return !brokers_.contains(request.first); }))
    broker_ids();
  const Clock::time_point recent = Clock::now() - std::chrono::milliseconds(500);
  std::erase_if(recent_faults_, [&](const auto& fault) { return fault.second.first < recent; });
  std::map<int32_t, std::string> faults;
  std::list<BrokerCall> owned;
  std::vector<BrokerCall*> calls;
  std::vector<int32_t> ids;
  for (const auto& [broker, request] : requests) {
    if (!brokers_.contains(broker)) {
      faults.emplace(broker, fmt::format("broker {} is not in the cluster", broker));
    } else if (const auto known = recent_faults_.find(broker); known != recent_faults_.end()) {
      faults.emplace(broker, known->second.second);
    } else {
      calls.push_back(&owned.emplace_back(start({brokers_.at(broker)}, {.api = api, .body = request})));
      ids.push_back(broker);
    }
  }
  const Clock::time_point began = Clock::now();
  run_calls(calls, abandoned_, [&](size_t index) {
    BrokerReply reply;
    try {
      reply = calls[index]->take();
    } catch (const std::runtime_error& error) {
      faults.emplace(ids[index], error.what());
      if (Clock::now() - began >= silence_limit) recent_faults_[ids[index]] = {Clock::now(), error.what()};
      return true;
    }
    return take(ids[index], *reply.body);
  });
  return faults;
}

bool ClusterAdmin::speaks(int32_t broker, Api api) {
  return has_version(run_call(start({address_of(broker)}, {}), abandoned_).versions->ranges, api);
}

bool ClusterAdmin::speaks(Api api) {
  return has_version(ask_any({}).versions->ranges, api);
}

std::vector<int32_t> ClusterAdmin::broker_ids() {
  metadata(metadata_request(false));
  std::vector<int32_t> ids;
  ids.reserve(brokers_.size());
  for (const auto& [id, address] : brokers_) ids.push_back(id);
  return ids;
}

int32_t ClusterAdmin::answering_broker() {
  broker_ids();
  std::vector<HostPort> addresses;
  for (const auto& [id, address] : brokers_)
    addresses.insert(address == last_source_ ? addresses.begin() : addresses.end(), address);
  upstream_->round_trips.sort_by_health(addresses);
  const HostPort found = run_call(start(addresses, {.pings = true}), abandoned_).address;
  return std::ranges::find_if(brokers_, [&](const auto& broker) { return broker.second == found; })->first;
}

std::vector<Value> ClusterAdmin::describe_topics(const std::vector<std::string>& names) {
  std::vector<Value> topics;
  for (const std::span<const std::string> batch : batches_of(names)) {
    Value request = metadata_request(false);
    for (const std::string& name : batch) request["Topics"].append()["Name"].set(name);
    Value reply = call(Api::metadata, request);
    for (Value& topic : reply["Topics"].edit_items()) {
      if (exists(topic["ErrorCode"].error(), topic["Name"].text())) topics.push_back(std::move(topic));
    }
  }
  return topics;
}

TopicFactsByName ClusterAdmin::all_topics() {
  TopicFactsByName found;
  for_each_topic(metadata(metadata_request(true)), [&](const Value& topic) { add_facts(topic, found); });
  return found;
}

TopicFactsByName ClusterAdmin::topics_named(const std::vector<std::string>& names) {
  TopicFactsByName found;
  for (const std::span<const std::string> batch : batches_of(names)) {
    for (const Value& topic : describe_topics({batch.begin(), batch.end()})) add_facts(topic, found);
  }
  return found;
}

Value ClusterAdmin::describe_settings(std::span<const std::string> names) {
  Value request = new_request(Api::describe_configs);
  for (const std::string& name : names) {
    Value& resource = request["Resources"].append();
    resource["ResourceType"].set(topic_config_resource);
    resource["ResourceName"].set(name);
    resource["ConfigurationKeys"].set_null();
  }
  return call(Api::describe_configs, request);
}

std::map<std::string, TopicSetting> ClusterAdmin::all_settings_of(const std::string& name) {
  broker_ids();  // picks a broker that knows the cluster
  const Value reply = describe_settings({&name, 1});
  std::map<std::string, TopicSetting> settings;
  for (const Value& result : reply["Results"].items()) {
    if (!exists(result["ErrorCode"].error(), name)) continue;
    for (const Value& entry : result["Configs"].items()) {
      TopicSetting& setting = settings[std::string(entry["Name"].text())];
      if (!entry["Value"].is_null()) setting.value = entry["Value"].text();
      setting.is_own = entry["ConfigSource"].number() == set_on_the_topic;
    }
  }
  return settings;
}

std::map<std::string, TopicSettings> ClusterAdmin::settings_of(const std::vector<std::string>& names) {
  std::map<std::string, TopicSettings> found;
  if (!names.empty()) broker_ids();  // picks a broker that knows the cluster
  for (const std::span<const std::string> batch : batches_of(names)) {
    const Value reply = describe_settings(batch);
    for (const Value& result : reply["Results"].items()) {
      if (!exists(result["ErrorCode"].error(), result["ResourceName"].text())) continue;
      TopicSettings& settings = found[std::string(result["ResourceName"].text())];
      for (const Value& setting : result["Configs"].items()) {
        if (setting["ConfigSource"].number() == set_on_the_topic && !setting["Value"].is_null())
          settings.emplace(setting["Name"].text(), setting["Value"].text());
      }
    }
  }
  return found;
}

}  // namespace tenantry
