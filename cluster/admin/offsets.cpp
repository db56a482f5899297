#include "cluster/admin/offsets.h"

#include <set>
#include <thread>

#include "protocol/frame.h"

namespace tenantry {
namespace {

std::map<int32_t, Value> requests_by_leader(const std::vector<Value>& topics, int64_t time,
                                            Isolation isolation) {
  Value blank = new_request(Api::list_offsets);
  blank["ReplicaId"].set(int64_t{-1});
  blank["IsolationLevel"].set(static_cast<int64_t>(isolation));
  std::map<int32_t, Value> requests;
  for (const Value& topic : topics) {
    for (const Value& partition : topic["Partitions"].items()) {
      const auto leader = static_cast<int32_t>(partition["LeaderId"].number());
      if (leader < 0) continue;
      Value& entries = requests.try_emplace(leader, blank).first->second["Topics"];
      if (entries.items().empty() || entries.items().back()["Name"].text() != topic["Name"].text())
        entries.append()["Name"].set(topic["Name"].text());
      Value& entry = entries.edit_items().back()["Partitions"].append();
      entry["PartitionIndex"].set(partition["PartitionIndex"].number());
      entry["Timestamp"].set(time);
    }
  }
  return requests;
}

/// False if a partition had an error.
bool read_offsets(const Value& reply, Offsets& offsets) {
  bool complete = true;
  for (const Value& topic : reply["Topics"].items()) {
    for (const Value& partition : topic["Partitions"].items()) {
      if (partition["ErrorCode"].error() != ErrorCode::none) {
        complete = false;
        continue;
      }
      offsets[{std::string(topic["Name"].text()), partition["PartitionIndex"].number()}] =
          partition["Offset"].number();
    }
  }
  return complete;
}

}  // namespace

Offsets list_offsets(ClusterAdmin& cluster, const std::vector<Value>& topics, int64_t time,
                     Isolation isolation) {
  using namespace std::chrono_literals;
  // A new partition's leader takes a moment to open it.
  const Clock::time_point deadline = Clock::now() + 1s;
  Offsets offsets;
  std::map<int32_t, Value> requests = requests_by_leader(topics, time, isolation);
  while (!requests.empty()) {
    std::set<int32_t> incomplete;
    // Faults are passed over, since Kafka names a dead broker as leader until its lease ends.
    cluster.call_each(Api::list_offsets, requests, [&](int32_t leader, const Value& reply) {
      if (!read_offsets(reply, offsets)) incomplete.insert(leader);
      return true;
    });
    if (incomplete.empty() || Clock::now() >= deadline) break;
    std::erase_if(requests, [&](const auto& request) { return !incomplete.contains(request.first); });
    std::this_thread::sleep_for(50ms);
  }
  return offsets;
}

}  // namespace tenantry
