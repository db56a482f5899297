// The topics of a cluster at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tenancy/names.h"

namespace tenantry {

/// Those of a broker's settings that shape a new topic, by the broker's names for them. One that is null, or
/// that the service account may not read, is absent.
using BrokerSettings = std::map<std::string, std::string, std::less<>>;

struct TopicList {
  std::map<std::string, int32_t, std::less<>> partitions;  // by cluster name
  int32_t default_partitions = 1;
  BrokerSettings broker_settings;

  bool has(ClusterNameView topic) const { return partitions.contains(topic.text()); }
  bool operator==(const TopicList&) const = default;
};

}  // namespace tenantry
