// What topics take on the brokers' disks.
#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "cluster/admin/admin.h"

namespace tenantry {

/// Each of the cluster's brokers is in one of the three.
struct DiskUse {
  std::map<int32_t, TextMap<int64_t>> bytes;  // by broker and topic
  std::map<int32_t, std::string> refusals;
  std::map<int32_t, std::string> faults;  // of those that did not answer
};

/// Blocks, and throws as ClusterAdmin does.
DiskUse measure_disks(ClusterAdmin& cluster);

}  // namespace tenantry
