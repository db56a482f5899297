#include "tenancy/topics/topic_quota.h"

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

void TopicQuota::count(const Policy& policy, const Namespace& space, const TopicList& existing,
                       Clock::time_point now, Tally& tally) {
  std::erase_if(claims_, [&](const auto& claim) {
    const auto made = existing.partitions.find(claim.first);
    return claim.second.lapses <= now ||
           (made != existing.partitions.end() && made->second >= claim.second.partitions);
  });
  tally = {&existing, claims_made_};
  const auto add = [&](const std::string& name, int64_t partitions) {
    if (policy.owner_of(Kind::topic, ClusterNameView(name)).space != &space) return;
    int64_t& counted = tally.topics[name];
    tally.partitions += std::max(counted, partitions) - counted;
    counted = std::max(counted, partitions);
  };
  // Names are sorted, so only those under the prefix, an adopted name or a pin need a look.
  const auto add_under = [&](std::string_view stem) {
    for (auto topic = existing.partitions.lower_bound(stem);
         topic != existing.partitions.end() && topic->first.starts_with(stem); ++topic) {
      add(topic->first, topic->second);
    }
  };
  add_under(space.prefix);
  for (const NamePattern& pattern : space.adopted(Kind::topic)) add_under(pattern.text);
  for (const auto& [local_name, cluster_name] : space.pins) add_under(cluster_name);
  for (const auto& [name, claim] : claims_) add(name, claim.partitions);
}

std::optional<Refusal> TopicQuota::admit(const Policy& policy, const TopicList& existing,
                                         const Growth& growth, Clock::time_point now, Tally& tally) {
  const Namespace& space = *growth.topic.space;
  const std::string& name = growth.topic.cluster_name.text();
  const std::lock_guard lock(mutex_);
  if (tally.existing != &existing || tally.claims_seen != claims_made_)
    count(policy, space, existing, now, tally);

  const auto known = tally.topics.find(name);
  const bool is_new = known == tally.topics.end();
  const int64_t more = growth.partitions - (is_new ? 0 : known->second);
  if (more <= 0) return std::nullopt;
  if (is_new && space.quota.topics && std::ssize(tally.topics) >= *space.quota.topics)
    return over_quota("topics", std::ssize(tally.topics) + 1, *space.quota.topics);
  if (space.quota.partitions && tally.partitions + more > *space.quota.partitions)
    return over_quota("partitions", tally.partitions + more, *space.quota.partitions);
  if (growth.dry_run) return std::nullopt;
  claims_[name] = {growth.partitions, now + claim_lifetime};
  ++claims_made_;
  tally.topics[name] = growth.partitions;
  tally.partitions += more;
  tally.claims_seen = claims_made_;
  return std::nullopt;
}

void TopicQuota::release(ClusterNameView cluster_name) {
  const std::lock_guard lock(mutex_);
  if (const auto claim = claims_.find(cluster_name.text()); claim != claims_.end()) claims_.erase(claim);
}

}  // namespace tenantry
