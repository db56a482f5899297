#include "control/usage/quota_shares.h"

#include <algorithm>
#include <numeric>

namespace tenantry {
namespace {

/// Use comes a second at a time from each replica, and not always on time, so this saves up for two.
TokenBucket::Rate fleet_rate(int64_t limit) {
  return {static_cast<double>(limit), 2 * static_cast<double>(limit)};
}

/// A replica that holds clients back wants more than it uses. How much more is unknown, and a bounded guess
/// strands little when it has held only one large batch.
double demand_in(const AccountUse& use, QuotaType type, int64_t limit) {
  constexpr double growth = 1.5;
  return use.rates[type] * (use.is_held[type] ? growth : 1) / static_cast<double>(limit);
}

/// The max-min fair part of one, for a replica that wants all that it can get.
double fair_share_beside(std::vector<double> demands) {
  std::ranges::sort(demands);
  double left = 1;
  auto sharers = static_cast<double>(demands.size() + 1);
  for (const double demand : demands) {
    if (demand >= left / sharers) break;
    left -= demand;
    sharers -= 1;
  }
  return left / sharers;
}

void stop_sharing(QuotaAccount& account) {
  for (const QuotaType type : quota_types) account.rates[type].share = 1;
  account.connections_elsewhere = 0;
}

}  // namespace

void QuotaShares::charge(const DemandReport& report, bool is_own, const Policy& policy,
                         Clock::time_point now) {
  for (const auto& [key, demand] : report.accounts) {
    const Quota quota = quota_of(policy, key);
    auto found = shared_.find(key);
    if (found == shared_.end()) {
      if (!has_shared_quota(quota)) continue;
      std::shared_ptr<QuotaAccount> account = quotas_.quota_account_of(key, now);
      found = shared_.try_emplace(key).first;
      found->second.account = std::move(account);
    }
    Shared& shared = found->second;
    shared.quota = quota;
    for (const QuotaType type : quota_types) {
      const std::optional<int64_t>& limit = quota.*member_for(type);
      if (!limit || demand.used[type] == 0) continue;
      if (!is_per_minute(type)) {
        shared.fleet_use[type].spend(demand.used[type], fleet_rate(*limit), now);
        // It only says whether the fleet is over its rate. The replicas' own buckets collect the debt.
        shared.fleet_use[type].forgive_beyond(static_cast<double>(*limit));
      } else if (!is_own) {
        shared.account->rates[type].bucket.owe(demand.used[type], shared.account->rate_for(type, *limit),
                                               now);
      }
    }
  }
}

double QuotaShares::share_of_rate(Shared& shared, QuotaType type, const std::vector<AccountUse>& uses,
                                  bool has_echo, Clock::time_point now) {
  const int64_t limit = *(shared.quota.*member_for(type));
  std::vector<double> others;
  others.reserve(uses.size());
  for (size_t index = 1; index < uses.size(); ++index) others.push_back(demand_in(uses[index], type, limit));
  const double fair = fair_share_beside(others);
  if (has_echo) {
    const double own = demand_in(uses.front(), type, limit);
    const double unused = 1 - std::accumulate(others.begin(), others.end(), own);
    const auto replicas = static_cast<double>(uses.size());
    // Clients that turn up during an outage must get on, however slowly.
    const double least = 0.1 / replicas;
    shared.kept[type] = std::max(unused >= 0 ? own + unused / replicas : std::min(own, fair), least);
  }
  const bool is_at_limit =
      std::ranges::any_of(uses, [&](const AccountUse& use) { return use.is_held[type]; }) ||
      shared.fleet_use[type].delay(fleet_rate(limit), now) > Clock::duration::zero();
  return is_at_limit ? fair : 1;
}

void QuotaShares::divide(const Fleet& fleet, bool has_echo, Clock::time_point now) {
  const std::vector<const ReplicaDemand*> replicas = fleet.replicas();
  const bool is_cut_off = fleet.is_cut_off(now);
  const double even = 1 / static_cast<double>(replicas.size());
  std::vector<AccountUse> uses(replicas.size());
  for (auto entry = shared_.begin(); entry != shared_.end();) {
    const AccountKey& key = entry->first;
    Shared& shared = entry->second;
    if (std::ranges::none_of(replicas, [&](const ReplicaDemand* replica) { return replica->has(key); })) {
      stop_sharing(*shared.account);
      entry = shared_.erase(entry);
      continue;
    }
    std::ranges::transform(replicas, uses.begin(),
                           [&](const ReplicaDemand* one) { return one->use_of(key); });
    int64_t elsewhere = 0;
    for (size_t index = 1; index < uses.size(); ++index) elsewhere += uses[index].connections;
    shared.account->connections_elsewhere = elsewhere;
    for (const QuotaType type : quota_types) {
      double share = 1;
      if (is_cut_off) {
        share = shared.kept[type] > 0 ? shared.kept[type] : even;
      } else if (!is_per_minute(type) && shared.quota.*member_for(type)) {
        share = share_of_rate(shared, type, uses, has_echo, now);
      }
      shared.account->rates[type].share = static_cast<float>(share);
    }
    ++entry;
  }
}

void QuotaShares::clear() {
  for (const auto& [key, shared] : shared_) stop_sharing(*shared.account);
  shared_.clear();
}

}  // namespace tenantry
