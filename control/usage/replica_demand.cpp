#include "control/usage/replica_demand.h"

#include <algorithm>
#include <utility>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// Long enough to smooth out large batches.
constexpr std::chrono::milliseconds rate_window = 5s;
/// A client that is told to wait comes back within 2 s, and its report within one more.
constexpr std::chrono::milliseconds held_memory = 3s;

}  // namespace

void ReplicaDemand::add(DemandReport report) {
  spans_.push_back({now_, now_ + std::max(report.span, 1ms), std::move(report.topics)});
  now_ = spans_.back().end;
  for (const auto& [key, demand] : report.accounts) {
    const auto account = accounts_.try_emplace(key).first;
    Totals& totals = account->second;
    Entry of_second{account, {}, now_};
    Entry of_minute = of_second;
    for (const QuotaType type : quota_types) {
      (is_per_minute(type) ? of_minute : of_second).used[type] = demand.used[type];
      if (demand.was_held[type]) totals.held_until[type] = now_ + held_memory;
    }
    const auto keep = [&](std::deque<Entry>& entries, const Entry& entry) {
      entries.push_back(entry);
      ++totals.entries;
      for (const QuotaType type : quota_types) totals.used[type] += entry.used[type];
    };
    keep(by_second_, of_second);
    if (of_minute.used != ByQuotaType<int64_t>{}) keep(by_minute_, of_minute);
    totals.connections = demand.connections;
    totals.reported_at = now_;
  }
  while (spans_.front().end <= now_ - rate_window) spans_.pop_front();
  expire(by_second_, rate_window);
  expire(by_minute_, 1min);
}

void ReplicaDemand::expire(std::deque<Entry>& entries, Time window) {
  for (; !entries.empty() && entries.front().end <= now_ - window; entries.pop_front()) {
    const Entry& entry = entries.front();
    Totals& totals = entry.account->second;
    for (const QuotaType type : quota_types) totals.used[type] -= entry.used[type];
    if (--totals.entries == 0) accounts_.erase(entry.account);
  }
}

AccountUse ReplicaDemand::use_in(const Totals& totals) const {
  AccountUse use;
  for (const QuotaType type : quota_types) {
    const auto used = static_cast<double>(std::max<int64_t>(totals.used[type], 0));
    use.rates[type] = is_per_minute(type) ? used : used / seconds();
    use.is_held[type] = now_ < totals.held_until[type];
  }
  if (totals.reported_at == now_) use.connections = totals.connections;
  return use;
}

AccountUse ReplicaDemand::use_of(const AccountKey& key) const {
  const auto found = accounts_.find(key);
  return found != accounts_.end() ? use_in(found->second) : AccountUse{};
}

void ReplicaDemand::sum_accounts(std::map<AccountKey, AccountUse>& sums) const {
  for (const auto& [key, totals] : accounts_) {
    const AccountUse use = use_in(totals);
    AccountUse& sum = sums[key];
    for (const QuotaType type : quota_types) {
      sum.rates[type] += use.rates[type];
      sum.is_held[type] = sum.is_held[type] || use.is_held[type];
    }
    sum.connections += use.connections;
  }
}

void ReplicaDemand::sum_topics(std::map<std::string, TopicUse>& sums) const {
  for (const Span& span : spans_) {
    for (const auto& [name, bytes] : span.topics.topics()) {
      TopicUse& sum = sums[name];
      sum.produced += static_cast<double>(bytes.produced) / seconds();
      sum.fetched += static_cast<double>(bytes.fetched) / seconds();
    }
  }
}

}  // namespace tenantry
