// The topics of a cluster at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tenantry {

/// Those of a broker's settings that shape a new topic, by the broker's names for them. One that is null, or
/// that the service account may not read, is absent.
using BrokerSettings = std::map<std::string, std::string, std::less<>>;

struct TopicList {
  std::map<std::string, int32_t, std::less<>> partitions;  // by cluster name
  int32_t default_partitions = 1;
  BrokerSettings broker_settings;

  bool operator==(const TopicList&) const = default;
};

}  // namespace tenantry
