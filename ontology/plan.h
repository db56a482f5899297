// What the relay of one cluster is to do.
#pragma once

#include <map>
#include <set>
#include <string>

#include "config/model/config.h"

namespace tenantry::relay {

struct Route {
  std::string input_topic;
  std::string notification_topic;
  std::string error_topic;
  std::string schema;      // empty for none
  std::string input_id{};  // once the topic is known to exist

  bool operator==(const Route&) const = default;
};
using Routes = std::map<std::string, Route>;  // by input topic

struct Plan {
  ClusterConfig cluster;
  std::string group;
  std::set<std::string> topics;
  std::map<std::string, SettingBounds> bounds;  // by topic, where it has any
  Routes routes;

  bool operator==(const Plan&) const = default;
};

}  // namespace tenantry::relay
