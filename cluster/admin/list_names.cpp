#include "cluster/admin/list_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/admin/groups.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

std::vector<std::string> transactional_ids(ClusterAdmin& cluster) {
  std::vector<std::string> ids;
  for (const int32_t broker : cluster.broker_ids()) {
    if (!cluster.speaks(broker, Api::list_transactions)) continue;
    const Value reply = cluster.call(broker, Api::list_transactions, new_request(Api::list_transactions));
    require_no_error(reply["ErrorCode"].error(), fmt::format("ListTransactions at broker {}", broker));
    for (const Value& entry : reply["TransactionStates"].items())
      ids.emplace_back(entry["TransactionalId"].text());
  }
  return ids;
}

}  // namespace

ExistingNames survey_cluster(const ClusterConfig& cluster) {
  ClusterAdmin admin(std::make_shared<const Upstream>(cluster));
  return survey_cluster(admin);
}

ExistingNames survey_cluster(ClusterAdmin& admin) {
  ExistingNames found;
  auto& [topics, groups, transactions, subjects] = found.names;
  for (const auto& [name, facts] : admin.all_topics()) topics.push_back(name);
  for (const GroupSummary& group : list_groups(admin)) groups.push_back(group.id);
  transactions = transactional_ids(admin);
  for (std::vector<std::string>& names : found.names) {
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
  }
  return found;
}

}  // namespace tenantry
