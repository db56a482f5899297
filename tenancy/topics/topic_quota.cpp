#include "tenancy/topics/topic_quota.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {
namespace {

/// Ample for a new topic to show in every broker's metadata.
constexpr std::chrono::seconds claim_lifetime{15};

Refusal over_quota(std::string_view what, int64_t wanted, int64_t quota) {
  const std::string why =
      fmt::format("The namespace would have {} {}, and its quota is {}.", wanted, what, quota);
  return {ErrorCode::policy_violation, why, why};
}

/// It gives no count, which would tell a guest of the tenant's other namespaces.
Refusal over_tenant_quota(std::string_view what, int64_t quota) {
  const std::string why = fmt::format("The namespace's tenant would exceed its quota of {} {}.", quota, what);
  return {ErrorCode::policy_violation, why, why};
}

}  // namespace

TopicQuota::Tally TopicQuota::count_alone(const Policy& policy, const Namespace& space,
                                          const TopicList& existing) const {
  Tally tally{&existing, claims_made_};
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
  return tally;
}

TopicQuota::Tally TopicQuota::count(const Policy& policy, const Namespace& space, const TopicList& existing,
                                    Clock::time_point now) {
  std::erase_if(claims_, [&](const auto& claim) {
    const auto made = existing.partitions.find(claim.first);
    return claim.second.lapses <= now ||
           (made != existing.partitions.end() && made->second >= claim.second.partitions);
  });
  Tally tally = count_alone(policy, space, existing);
  if (!limits_topics(space.effective.tenant_quota)) return tally;
  for (const Namespace& other : policy.spec().namespaces) {
    if (other.tenant != space.tenant || &other == &space) continue;
    const Tally theirs = count_alone(policy, other, existing);
    tally.other_topics += std::ssize(theirs.topics);
    tally.other_partitions += theirs.partitions;
  }
  return tally;
}

std::optional<Refusal> TopicQuota::admit(const Policy& policy, const TopicList& existing,
                                         const Growth& growth, Clock::time_point now, Tally& tally) {
  const Namespace& space = *growth.topic.space;
  const std::string& name = growth.topic.cluster_name.text();
  const std::lock_guard lock(mutex_);
  if (tally.existing != &existing || tally.claims_seen != claims_made_)
    tally = count(policy, space, existing, now);

  const auto known = tally.topics.find(name);
  const bool is_new = known == tally.topics.end();
  const int64_t more = growth.partitions - (is_new ? 0 : known->second);
  if (more <= 0) return std::nullopt;
  const Quota& own = space.effective.quota;
  const Quota& shared = space.effective.tenant_quota;
  if (is_new && own.topics && std::ssize(tally.topics) >= *own.topics)
    return over_quota("topics", std::ssize(tally.topics) + 1, *own.topics);
  if (own.partitions && tally.partitions + more > *own.partitions)
    return over_quota("partitions", tally.partitions + more, *own.partitions);
  if (is_new && shared.topics && std::ssize(tally.topics) + tally.other_topics >= *shared.topics)
    return over_tenant_quota("topics", *shared.topics);
  if (shared.partitions && tally.partitions + tally.other_partitions + more > *shared.partitions)
    return over_tenant_quota("partitions", *shared.partitions);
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
