#include "cluster/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/groups.h"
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

std::string_view noun_for(Kind kind) {
  return kind == Kind::topic ? "topic" : kind == Kind::group ? "group" : "transactional id";
}

}  // namespace

ClusterNames survey_cluster(const ClusterConfig& cluster) {
  ClusterAdmin admin(std::make_shared<const Upstream>(cluster));
  ClusterNames found;
  auto& [topics, groups, transactions] = found.names;
  for (const auto& [name, facts] : admin.all_topics()) topics.push_back(name);
  for (const GroupSummary& group : list_groups(admin)) groups.push_back(group.id);
  transactions = transactional_ids(admin);
  for (std::vector<std::string>& names : found.names) {
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
  }
  return found;
}

bool ownership_may_differ(const Policy& before, const Policy& after) {
  const std::vector<Namespace>& spaces = before.spec().namespaces;
  return before.spec().unowned != after.spec().unowned || spaces.size() != after.spec().namespaces.size() ||
         std::ranges::any_of(spaces, [&](const Namespace& old) {
           const Namespace* now = after.find_namespace(old.id());
           return now == nullptr || now->prefix != old.prefix || now->app_id != old.app_id ||
                  now->adopt != old.adopt || now->pins != old.pins;
         });
}

std::vector<std::string> find_handovers(const Policy& before, const Policy& after,
                                        const ClusterNames& existing) {
  std::vector<std::string> handovers;
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* from = before.owner_of(kind, name).space;
      const Namespace* to = after.owner_of(kind, name).space;
      if (from == nullptr || (to != nullptr && to->id() == from->id())) continue;
      // Ids cannot always be deleted, and they expire, so a namespace may leave them behind.
      if (to == nullptr && kind != Kind::topic) continue;
      handovers.push_back(fmt::format("{} {} would pass from namespace {} to {}", noun_for(kind),
                                      printable(name), from->id(),
                                      to == nullptr ? "nobody" : "namespace " + to->id()));
    }
  }
  return handovers;
}

}  // namespace tenantry
