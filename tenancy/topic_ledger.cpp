#include "tenancy/topic_ledger.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

/// Ample for a new topic to show in every broker's metadata.
constexpr std::chrono::seconds claim_lifetime{15};

Refusal over_quota(std::string_view what, int64_t wanted, int64_t quota) {
  const std::string why =
      fmt::format("The namespace would have {} {}, and its quota is {}.", wanted, what, quota);
  return {ErrorCode::policy_violation, why, why};
}

}  // namespace

std::optional<Refusal> TopicLedger::admit(const Policy& policy, const TopicList& existing,
                                          const Growth& growth, Clock::time_point now) {
  const Namespace& space = *growth.topic.space;
  std::map<std::string_view, int64_t> owned;
  const auto count = [&](std::string_view name, int64_t partitions) {
    if (policy.owner_of(Kind::topic, name).space == &space) owned[name] = std::max(owned[name], partitions);
  };
  // Names are sorted, so only those under the prefix, an adopted name or a pin need a look.
  const auto count_under = [&](std::string_view stem) {
    for (auto topic = existing.partitions.lower_bound(stem);
         topic != existing.partitions.end() && topic->first.starts_with(stem); ++topic) {
      count(topic->first, topic->second);
    }
  };
  count_under(space.prefix);
  for (const NamePattern& pattern : space.adopted(Kind::topic)) count_under(pattern.text);
  for (const auto& [local_name, cluster_name] : space.pins) count_under(cluster_name);

  const std::lock_guard lock(mutex_);
  std::erase_if(claims_, [&](const auto& claim) {
    const auto made = existing.partitions.find(claim.first);
    return claim.second.lapses <= now ||
           (made != existing.partitions.end() && made->second >= claim.second.partitions);
  });
  for (const auto& [name, claim] : claims_) count(name, claim.partitions);

  const auto [entry, is_new] = owned.try_emplace(growth.topic.cluster_name, 0);
  if (entry->second >= growth.partitions) return std::nullopt;
  entry->second = growth.partitions;
  int64_t partitions = 0;
  for (const auto& topic : owned) partitions += topic.second;
  if (is_new && space.quota.topics && std::ssize(owned) > *space.quota.topics) {
    return over_quota("topics", std::ssize(owned), *space.quota.topics);
  }
  if (space.quota.partitions && partitions > *space.quota.partitions) {
    return over_quota("partitions", partitions, *space.quota.partitions);
  }
  if (!growth.dry_run) claims_[growth.topic.cluster_name] = {growth.partitions, now + claim_lifetime};
  return std::nullopt;
}

void TopicLedger::release(std::string_view cluster_name) {
  const std::lock_guard lock(mutex_);
  if (const auto claim = claims_.find(cluster_name); claim != claims_.end()) claims_.erase(claim);
}

}  // namespace tenantry
