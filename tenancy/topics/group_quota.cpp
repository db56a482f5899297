#include "tenancy/topics/group_quota.h"

#include <fmt/core.h>

namespace tenantry {
namespace {

/// Ample for a coordinator to make the group and list it.
constexpr std::chrono::seconds group_claim_lifetime{5};
/// For this long, a group that has been deleted can be made again without being counted.
constexpr std::chrono::seconds list_lifetime{10};

}  // namespace

void GroupQuota::take_list(std::optional<Ids> ids, Clock::time_point asked_at) {
  const std::lock_guard lock(mutex_);
  asked_at_ = asked_at;
  is_current_ = ids.has_value();
  if (!ids) return;
  std::erase_if(claims_,
                [&](const auto& claim) { return claim.second <= asked_at || ids->contains(claim.first); });
  listed_.swap(ids);
}

bool GroupQuota::knows(ClusterNameView id, Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  if (const auto claim = claims_.find(id.text()); claim != claims_.end()) return now < claim->second;
  return listed_ && now - asked_at_ < list_lifetime && listed_->contains(id.text());
}

std::optional<Refusal> GroupQuota::check_room(const Policy& policy, const Namespace& home) const {
  int64_t of_home = 0;
  int64_t of_tenant = 0;
  const auto count = [&](const std::string& id) {
    const Namespace* owner = policy.owner_of(Kind::group, ClusterNameView(id)).space;
    if (owner == &home) ++of_home;
    if (owner != nullptr && owner->tenant == home.tenant) ++of_tenant;
  };
  for (const std::string& id : *listed_) count(id);
  for (const auto& [id, lapses] : claims_) count(id);
  const std::optional<int64_t> own = home.effective.quota.groups;
  const std::optional<int64_t> shared = home.effective.tenant_quota.groups;
  const bool is_full = own && of_home >= *own;
  if (!is_full && (!shared || of_tenant < *shared)) return std::nullopt;
  const std::string why =
      fmt::format("The {} would exceed its quota of {} groups; delete one that is unused.",
                  is_full ? "namespace" : "namespace's tenant", is_full ? *own : *shared);
  return Refusal{ErrorCode::policy_violation, why, why};
}

std::optional<Refusal> GroupQuota::admit(const Policy& policy, const Namespace& home, ClusterNameView id,
                                         Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (listed_ && listed_->contains(id.text())) return std::nullopt;
  if (!claims_.contains(id.text())) {
    std::optional<Refusal> refusal = listed_ ? check_room(policy, home) : std::nullopt;
    // The group may exist for all that an old list says, so the client is told to try again.
    if (!listed_ || (refusal && !is_current_)) {
      const std::string why = "The groups cannot be counted against their quota now.";
      return Refusal{ErrorCode::coordinator_not_available, why, why};
    }
    if (refusal) return refusal;
  }
  claims_[std::string(id.text())] = now + group_claim_lifetime;
  return std::nullopt;
}

}  // namespace tenantry
