#include "cluster/admin/log_dirs.h"

#include <algorithm>

#include "protocol/frame.h"

namespace tenantry {

DiskUse measure_disks(ClusterAdmin& cluster) {
  DiskUse use;
  Value request = new_request(Api::describe_log_dirs);
  request["Topics"].set_null();
  std::map<int32_t, Value> requests;
  const bool is_offered = cluster.speaks(Api::describe_log_dirs);
  for (const int32_t broker : cluster.broker_ids()) {
    if (is_offered) {
      requests.emplace(broker, request);
    } else {
      use.refusals.emplace(broker, "the cluster does not offer DescribeLogDirs");
    }
  }
  use.faults = cluster.call_each(Api::describe_log_dirs, requests, [&](int32_t broker, const Value& reply) {
    const Value::List& directories = reply["Results"].items();
    const auto is_usable = [](const Value& entry) { return entry["ErrorCode"].error() == ErrorCode::none; };
    // Before v3 a refusal is an empty reply.
    if (!is_usable(reply) || std::ranges::none_of(directories, is_usable)) {
      use.refusals.emplace(broker,
                           "DescribeLogDirs gets " +
                               (is_usable(reply) ? "no directory" : name_of(reply["ErrorCode"].error())));
      return true;
    }
    TextMap<int64_t>& topics = use.bytes[broker];
    for (const Value& directory : directories) {
      for (const Value& topic : directory["Topics"].items()) {
        int64_t& bytes = topics[std::string(topic["Name"].text())];
        for (const Value& partition : topic["Partitions"].items())
          bytes += std::max<int64_t>(partition["PartitionSize"].number(), 0);
      }
    }
    return true;
  });
  return use;
}

}  // namespace tenantry
