#include "proxy/limits/quota_account.h"

#include <algorithm>

namespace tenantry {
namespace {

constexpr Clock::duration no_wait = Clock::duration::zero();

template <typename Visit>
void for_each_limited(const QuotaAccounts& accounts, const Principal& principal, QuotaType type,
                      Visit visit) {
  const std::array<const Quota*, scope_count> quotas = quotas_of(principal);
  for (size_t scope = 0; scope < scope_count; ++scope) {
    if (const std::optional<int64_t>& limit = quotas[scope]->*member_for(type)) {
      QuotaAccount& account = *accounts.by_scope[scope];
      visit(scope, account.rates[type], account.rate_for(type, *limit));
    }
  }
}

Clock::duration note_wait(QuotaAccount::Rate& use, Clock::duration wait) {
  if (wait > no_wait) use.has_held.store(true, std::memory_order_relaxed);
  return wait;
}

}  // namespace

TokenBucket::Rate QuotaAccount::rate_for(QuotaType type, int64_t limit) const {
  const auto whole = static_cast<double>(limit);
  const double part = whole * rates[type].share.load(std::memory_order_relaxed);
  if (is_per_minute(type)) return {part / 60, std::max(part, 1.0)};
  // A client starts with a run of requests. More bytes would let it run well over its rate for a moment.
  return {part, type == QuotaType::request ? whole : whole / 4};
}

bool QuotaAccount::is_at_rest(Clock::time_point now) const {
  return std::ranges::all_of(quota_types, [&](QuotaType type) { return rates[type].bucket.is_at_rest(now); });
}

std::array<const Quota*, scope_count> quotas_of(const Principal& principal) {
  return {&principal.client_quota(), &principal.home_quota(), &principal.tenant_quota()};
}

QuotaAccounts::Places QuotaAccounts::take_places(QuotaType type) const {
  Places places{};
  std::ranges::transform(by_scope, places.begin(),
                         [&](const auto& account) { return account->rates[type].bucket.spent(); });
  return places;
}

Clock::duration QuotaAccounts::try_spend(const Principal& principal, QuotaType type, int64_t tokens,
                                         const Places& places, Clock::time_point now) const {
  std::array<TokenBucket*, scope_count> charged{};
  Clock::duration wait = no_wait;
  for_each_limited(*this, principal, type,
                   [&](size_t scope, QuotaAccount::Rate& use, TokenBucket::Rate rate) {
                     if (wait > no_wait) return;
                     wait = note_wait(use, use.bucket.try_spend(tokens, places[scope], rate, now));
                     if (wait == no_wait) charged[scope] = &use.bucket;
                   });
  if (wait == no_wait) return wait;
  for (TokenBucket* bucket : charged) {
    if (bucket != nullptr) bucket->give_back(tokens);
  }
  return wait;
}

void QuotaAccounts::spend(const Principal& principal, QuotaType type, int64_t tokens,
                          Clock::time_point now) const {
  for_each_limited(*this, principal, type,
                   [&](size_t /*scope*/, QuotaAccount::Rate& use, TokenBucket::Rate rate) {
                     use.bucket.spend(tokens, rate, now);
                   });
}

void QuotaAccounts::jump_line(const Principal& principal, QuotaType type, Clock::time_point now) const {
  constexpr double most_bursts_owed = 5;
  for_each_limited(*this, principal, type,
                   [&](size_t /*scope*/, QuotaAccount::Rate& use, TokenBucket::Rate rate) {
                     use.bucket.spend(1, rate, now);
                     use.bucket.forgive_beyond(most_bursts_owed * rate.burst);
                   });
}

Clock::duration QuotaAccounts::delay(const Principal& principal, QuotaType type, Clock::time_point now,
                                     int64_t more) const {
  Clock::duration longest = no_wait;
  for_each_limited(*this, principal, type,
                   [&](size_t /*scope*/, QuotaAccount::Rate& use, TokenBucket::Rate rate) {
                     longest = std::max(longest, note_wait(use, use.bucket.delay(rate, now, more)));
                   });
  return longest;
}

int64_t QuotaAccounts::largest_fetch(const Principal& principal, bool is_contended) const {
  double most = INT32_MAX;
  for_each_limited(*this, principal, QuotaType::fetch,
                   [&](size_t scope, QuotaAccount::Rate& /*use*/, TokenBucket::Rate rate) {
                     const int64_t sharers = is_contended ? by_scope[scope]->connections.load() : 1;
                     most =
                         std::min(most, rate.per_second / static_cast<double>(std::max<int64_t>(sharers, 1)));
                   });
  return std::max<int64_t>(static_cast<int64_t>(most), 1);
}

}  // namespace tenantry
