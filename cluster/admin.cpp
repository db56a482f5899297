// Reaching a cluster, and reading what it has. Changes are in admin_changes.cpp.
#include "cluster/admin.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/batches.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

/// After this long, a kept connection must show that its broker is still there, or a silent broker would be
/// given all the time that a busy one needs.
constexpr std::chrono::milliseconds trusted_for{100};
constexpr int64_t topic_resource = 2;
constexpr int64_t set_on_the_topic = 1;

bool exists(ErrorCode error, std::string_view topic) {
  if (error == ErrorCode::unknown_topic_or_partition || error == ErrorCode::invalid_topic_exception)
    return false;
  if (error != ErrorCode::none && error != ErrorCode::leader_not_available)
    require_no_error(error, "topic " + printable(topic));
  return true;
}

TopicFactsByName facts_in(const std::vector<Value>& topics) {
  TopicFactsByName found;
  for (const Value& topic : topics) {
    if (!exists(topic["ErrorCode"].error(), topic["Name"].text())) continue;
    const Value::List& partitions = topic["Partitions"].items();
    // A partition that is being moved has its old and new replicas, so the fewest is the true factor.
    size_t replicas = partitions.empty() ? 0 : SIZE_MAX;
    for (const Value& partition : partitions)
      replicas = std::min(replicas, partition["ReplicaNodes"].items().size());
    found.emplace(topic["Name"].text(),
                  TopicFacts{std::string(topic["TopicId"].text()), static_cast<int32_t>(partitions.size()),
                             static_cast<int32_t>(replicas)});
  }
  return found;
}

}  // namespace

void require_no_error(ErrorCode error, std::string_view subject) {
  if (error != ErrorCode::none)
    throw std::runtime_error(fmt::format("Kafka answers {} for {}", name_of(error), subject));
}

ClusterAdmin::ClusterAdmin(std::shared_ptr<const Upstream> upstream, BrokerClient::Abandoned abandoned)
    : upstream_(std::move(upstream)), abandoned_(std::move(abandoned)) {}

BrokerClient& ClusterAdmin::client_at(const HostPort& address) {
  auto link = links_.find(address.text());
  if (link == links_.end()) {
    link = links_.emplace(address.text(), Link{BrokerClient(upstream_, address, abandoned_)}).first;
  } else if (Clock::now() - link->second.used_at > trusted_for) {
    link->second.client.refresh_versions();
  }
  link->second.used_at = Clock::now();
  return link->second.client;
}

BrokerClient& ClusterAdmin::client_of(int32_t broker) {
  if (!brokers_.contains(broker)) broker_ids();
  const auto found = brokers_.find(broker);
  if (found == brokers_.end())
    throw std::runtime_error(fmt::format("broker {} is not in the cluster", broker));
  return client_at(found->second);
}

Value ClusterAdmin::ask_any(const std::function<Value(BrokerClient&)>& ask) {
  std::vector<HostPort> addresses;
  const auto add = [&](const HostPort& address) {
    if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(address);
  };
  if (last_source_) add(*last_source_);
  for (const HostPort& address : upstream_->config.bootstrap) add(address);
  for (const auto& [id, address] : brokers_) add(address);

  std::string faults;
  for (const HostPort& address : addresses) {
    try {
      Value reply = ask(client_at(address));
      last_source_ = address;
      return reply;
    } catch (const std::runtime_error& error) {
      faults.append(faults.empty() ? "" : "; ").append(error.what());
      if (abandoned_ && abandoned_()) break;
    }
  }
  throw std::runtime_error(faults);
}

Value ClusterAdmin::metadata(const Value& request) {
  Value reply = ask_any([&](BrokerClient& broker) {
    Value answer = broker.call(Api::metadata, request);
    require_no_error(answer["ErrorCode"].error(), "Metadata at broker " + broker.address().text());
    // Until it has heard from the controller, a broker would pass for an empty cluster.
    if (answer["Brokers"].items().empty())
      throw std::runtime_error(fmt::format("broker {}: it knows no brokers yet", broker.address().text()));
    return answer;
  });
  brokers_.clear();
  for (const Value& broker : reply["Brokers"].items())
    brokers_[static_cast<int32_t>(broker["NodeId"].number())] = address_in(broker);
  std::erase_if(links_, [&](const auto& link) {
    const HostPort& address = link.second.client.address();
    return address != last_source_ &&
           std::ranges::none_of(brokers_, [&](const auto& broker) { return broker.second == address; });
  });
  return reply;
}

Value ClusterAdmin::call(Api api, const Value& request) {
  if (api == Api::metadata) return metadata(request);
  return ask_any([&](BrokerClient& broker) { return broker.call(api, request); });
}

Value ClusterAdmin::call(int32_t broker, Api api, const Value& request, int16_t at_most) {
  return client_of(broker).call(api, request, at_most);
}

bool ClusterAdmin::speaks(int32_t broker, Api api) {
  return client_of(broker).speaks(api);
}

std::vector<int32_t> ClusterAdmin::broker_ids() {
  metadata(metadata_request(false));
  std::vector<int32_t> ids;
  ids.reserve(brokers_.size());
  for (const auto& [id, address] : brokers_) ids.push_back(id);
  return ids;
}

std::vector<Value> ClusterAdmin::describe_topics(const std::vector<std::string>& names) {
  std::vector<Value> topics;
  for (const std::span<const std::string> batch : batches_of(names)) {
    Value request = metadata_request(false);
    for (const std::string& name : batch) request["Topics"].append()["Name"].set(name);
    Value reply = metadata(request);
    for (Value& topic : reply["Topics"].edit_items()) {
      if (exists(topic["ErrorCode"].error(), topic["Name"].text())) topics.push_back(std::move(topic));
    }
  }
  return topics;
}

TopicFactsByName ClusterAdmin::all_topics() {
  return facts_in(metadata(metadata_request(true))["Topics"].items());
}

TopicFactsByName ClusterAdmin::topics_named(const std::vector<std::string>& names) {
  return facts_in(describe_topics(names));
}

std::map<std::string, TopicSettings> ClusterAdmin::settings_of(const std::vector<std::string>& names) {
  std::map<std::string, TopicSettings> found;
  if (!names.empty()) broker_ids();  // picks a broker that knows the cluster
  for (const std::span<const std::string> batch : batches_of(names)) {
    Value request = new_request(Api::describe_configs);
    for (const std::string& name : batch) {
      Value& resource = request["Resources"].append();
      resource["ResourceType"].set(topic_resource);
      resource["ResourceName"].set(name);
      resource["ConfigurationKeys"].set_null();
    }
    const Value reply = call(Api::describe_configs, request);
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
