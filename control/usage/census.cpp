#include "control/usage/census.h"

#include <algorithm>
#include <functional>

#include "tenancy/principal.h"

namespace tenantry {
namespace {

using BySpace = std::map<const Namespace*, int64_t>;

void sum_by_owner(const Policy& policy, const TextMap<int64_t>& by_topic, BySpace& sums) {
  for (const auto& [topic, amount] : by_topic)
    sums[policy.owner_of(Kind::topic, ClusterNameView(topic)).space] += amount;
}

void count_groups(const Policy& policy, const ClusterSurveys& surveys, Census& census) {
  for (const auto& [cluster, survey] : surveys) {
    if (!survey.lags) continue;
    std::map<AccountKey, int64_t> counts;
    for (const auto& [id, lag] : *survey.lags) {
      const Namespace* space = policy.owner_of(Kind::group, ClusterNameView(id)).space;
      if (space == nullptr) continue;
      ++counts[AccountKey::of_home(space->id())];
      ++counts[AccountKey::of_tenant(space->tenant)];
    }
    for (const auto& [account, count] : counts) {
      if (std::optional<int64_t>& most = census.holdings[account].groups) most = std::max(*most, count);
    }
  }
}

/// Tenants name their groups, so no one of them may fill the metrics.
void choose_lags(const Policy& policy, const ClusterSurveys& surveys, Census& census) {
  constexpr size_t longest_name = 256;
  std::map<std::pair<std::string, std::string>, int64_t> sums;
  for (const auto& [cluster, survey] : surveys) {
    if (!survey.lags) continue;
    for (const auto& [id, lag] : *survey.lags) {
      const Owner owner = policy.owner_of(Kind::group, ClusterNameView(id));
      if (owner.space != nullptr && lag)
        sums[{owner.space->id(), std::string(local_id_of(owner, ClusterNameView(id)))}] += *lag;
    }
  }
  std::vector<GroupLag> all;
  all.reserve(sums.size());
  for (const auto& [name, records] : sums) all.push_back({name.first, name.second, records});
  std::ranges::stable_sort(all, std::greater<>(), &GroupLag::records);
  TextMap<size_t> chosen;
  for (GroupLag& lag : all) {
    if (census.lags.size() < Census::most_lags && lag.group.size() <= longest_name &&
        chosen[lag.space]++ < Census::most_lags_of_namespace)
      census.lags.push_back(std::move(lag));
  }
  census.lags_left_out = sums.size() - census.lags.size();
}

}  // namespace

void ClusterSurvey::take(DiskUse use) {
  has_all_bytes = use.refusals.empty();
  for (const auto& [broker, fault] : use.faults) {
    if (!use.bytes.insert(bytes.extract(broker)).inserted) has_all_bytes = false;
  }
  bytes = std::move(use.bytes);
}

Census take_census(const Policy& policy, const ClusterSurveys& surveys) {
  BySpace bytes;
  BySpace partitions;
  for (const auto& [cluster, survey] : surveys) {
    if (survey.partitions) sum_by_owner(policy, *survey.partitions, partitions);
    for (const auto& [broker, topics] : survey.bytes) sum_by_owner(policy, topics, bytes);
  }
  Census census;
  for (const Namespace& space : policy.spec().namespaces) {
    for (const AccountKey& account : {AccountKey::of_home(space.id()), AccountKey::of_tenant(space.tenant)}) {
      Holding& holding = census.holdings[account];
      holding.stored_bytes += bytes[&space];
      holding.partitions += partitions[&space];
      for (const std::string& cluster : space.clusters) {
        const auto survey = surveys.find(cluster);
        if (survey == surveys.end() || !survey->second.has_all_bytes)
          census.knows_storage = holding.knows_storage = false;
        if (survey == surveys.end() || !survey->second.lags) holding.groups.reset();
      }
    }
  }
  count_groups(policy, surveys, census);
  choose_lags(policy, surveys, census);
  return census;
}

}  // namespace tenantry
