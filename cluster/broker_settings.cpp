#include "cluster/broker_settings.h"

#include <charconv>
#include <string>

#include "protocol/frame.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry {

Value broker_settings_request(int32_t broker) {
  constexpr int64_t broker_resource = 4;
  Value request = new_request(Api::describe_configs);
  Value& resource = request["Resources"].append();
  resource["ResourceType"].set(broker_resource);
  resource["ResourceName"].set(std::to_string(broker));
  for (const std::string_view name : broker_setting_names()) resource["ConfigurationKeys"].append().set(name);
  return request;
}

BrokerSettings read_broker_settings(const Value& reply) {
  BrokerSettings settings;
  for (const Value& result : reply["Results"].items()) {
    for (const Value& setting : result["Configs"].items()) {
      if (!setting["Value"].is_null()) settings.emplace(setting["Name"].text(), setting["Value"].text());
    }
  }
  return settings;
}

int32_t default_partitions_in(const BrokerSettings& settings) {
  int32_t partitions = 1;
  if (const auto found = settings.find("num.partitions"); found != settings.end())
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), partitions);
  return partitions;
}

}  // namespace tenantry
