// The topics of a cluster at one moment.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace tenantry {

using Clock = std::chrono::steady_clock;

struct TopicList {
  std::map<std::string, int32_t, std::less<>> partitions;  // by cluster name
  int32_t default_partitions = 1;

  bool operator==(const TopicList&) const = default;
};

}  // namespace tenantry
