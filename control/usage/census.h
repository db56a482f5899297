// What each namespace and tenant holds on the clusters, from what their brokers last said. No I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/admin/log_dirs.h"
#include "telemetry/metrics.h"

namespace tenantry {

/// Each part is absent until the cluster has answered for it.
struct ClusterSurvey {
  /// A broker that is silent keeps its last figures, since it keeps its disks.
  void take(DiskUse use);

  std::optional<TextMap<int64_t>> partitions;  // by topic
  std::map<int32_t, TextMap<int64_t>> bytes;   // by broker and topic
  bool has_all_bytes = false;
  std::optional<std::map<std::string, std::optional<int64_t>>> lags;  // of every group
};
using ClusterSurveys = std::map<std::string, ClusterSurvey>;

struct Holding {
  int64_t stored_bytes = 0;  // only a part, unless `knows_storage`
  bool knows_storage = true;
  int64_t partitions = 0;
  std::optional<int64_t> groups = 0;  // on the cluster with the most
};

struct Census {
  static constexpr size_t most_lags = 2000;
  static constexpr size_t most_lags_of_namespace = 100;

  std::map<AccountKey, Holding> holdings;  // of every namespace, and its tenant
  std::vector<GroupLag> lags;              // the greatest
  size_t lags_left_out = 0;
  bool knows_storage = true;  // of every namespace
};

Census take_census(const Policy& policy, const ClusterSurveys& surveys);

}  // namespace tenantry
