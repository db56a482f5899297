// What the connections of a client, a home or a tenant use of its rates and its connections. No call takes a
// lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "base/token_bucket.h"
#include "tenancy/account_key.h"
#include "tenancy/principal.h"

namespace tenantry {

/// The quotas that are rates.
enum class QuotaType : uint8_t { produce, fetch, request, partition_change, producer_id };
inline constexpr std::array quota_types{QuotaType::produce, QuotaType::fetch, QuotaType::request,
                                        QuotaType::partition_change, QuotaType::producer_id};

template <typename T>
class ByQuotaType {
 public:
  T& operator[](QuotaType type) { return values_[static_cast<size_t>(type)]; }
  const T& operator[](QuotaType type) const { return values_[static_cast<size_t>(type)]; }
  bool operator==(const ByQuotaType&) const = default;

 private:
  std::array<T, quota_types.size()> values_{};
};

constexpr bool is_per_minute(QuotaType type) {
  return type >= QuotaType::partition_change;
}

constexpr std::optional<int64_t> Quota::*member_for(QuotaType type) {
  switch (type) {
    case QuotaType::produce: return &Quota::produce_bytes_per_second;
    case QuotaType::fetch: return &Quota::fetch_bytes_per_second;
    case QuotaType::request: return &Quota::requests_per_second;
    case QuotaType::partition_change: return &Quota::partition_changes_per_minute;
    default: return &Quota::producer_ids_per_minute;
  }
}

struct QuotaAccount {
  struct Rate {
    TokenBucket bucket;
    std::atomic<float> share = 1;        // the part of the quota that this replica may use
    std::atomic<bool> has_held = false;  // a client has had to wait since the last report
    int64_t reported = 0;                // of what the bucket has spent; the reporter's own
  };

  explicit QuotaAccount(AccountKey whose = {}) : key(std::move(whose)) {}

  /// What a quota of `limit` comes to on this replica.
  TokenBucket::Rate rate_for(QuotaType type, int64_t limit) const;
  bool is_at_rest(Clock::time_point now) const;

  ByQuotaType<Rate> rates;
  std::atomic<int64_t> connections = 0;
  std::atomic<int64_t> connections_elsewhere = 0;
  const AccountKey key;
};

inline constexpr size_t scope_count = 3;
/// A principal's, by `Scope`.
std::array<const Quota*, scope_count> quotas_of(const Principal& principal);

/// A connection's accounts. Each call goes to those that have a quota of its type, and gives the longest
/// wait.
struct QuotaAccounts {
  using Places = std::array<TokenBucket::Place, scope_count>;
  static constexpr Places end_of_line{TokenBucket::end_of_line, TokenBucket::end_of_line,
                                      TokenBucket::end_of_line};

  Places take_places(QuotaType type) const;
  /// Spends from all of them, or from none.
  Clock::duration try_spend(const Principal& principal, QuotaType type, int64_t tokens, const Places& places,
                            Clock::time_point now) const;
  /// Negative tokens are given back.
  void spend(const Principal& principal, QuotaType type, int64_t tokens, Clock::time_point now) const;
  /// For one that may wait no longer. Such debt is bounded, or it would outlast its cause for ever.
  void jump_line(const Principal& principal, QuotaType type, Clock::time_point now) const;
  Clock::duration delay(const Principal& principal, QuotaType type, Clock::time_point now,
                        int64_t more = 0) const;
  /// A second's worth of the tightest fetch quota; if `is_contended`, one connection's part of that.
  int64_t largest_fetch(const Principal& principal, bool is_contended) const;

  std::array<std::shared_ptr<QuotaAccount>, scope_count> by_scope;
};

}  // namespace tenantry
