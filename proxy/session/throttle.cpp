#include "proxy/session/throttle.h"

#include <algorithm>
#include <limits>
#include <random>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// How soon a held request feels a new quota.
constexpr Clock::duration longest_nap = 250ms;
/// A client that is told to wait cannot be called back when the quota is raised, so the proxy holds the rest.
constexpr Clock::duration longest_advice = 2s;
/// Well within the 30 s after which clients take a request for lost.
constexpr Clock::duration longest_hold = 10s;
/// A reply with no records.
constexpr size_t bare_reply = 1024;

}  // namespace

Throttle::Until Throttle::retry_after(Clock::duration wait, bool is_first_try) {
  if (wait == Clock::duration::zero()) return std::nullopt;
  // Those who wait for the same moment would always come in the same order, and the last would starve.
  thread_local std::minstd_rand random;
  const std::chrono::microseconds jitter(is_first_try ? 0 : random() % 10'000);
  return held_until_ = host_.now() + std::min(wait, longest_nap) + jitter;
}

Throttle::Until Throttle::wait_in_line(TokenBucket& bucket, int64_t rate, size_t bytes) {
  const bool is_first_try = !waiting_;
  if (is_first_try) waiting_ = {bucket.take_place(), host_.now()};
  const Until until = retry_after(
      bucket.try_spend(static_cast<int64_t>(bytes), waiting_->place, rate, host_.now()), is_first_try);
  if (!until) waiting_.reset();
  return until;
}

void Throttle::count(TokenBucket& bucket, int64_t rate) {
  if (const Clock::duration delay = bucket.delay(rate, host_.now()); delay > 0s) host_.count_throttle(delay);
}

Throttle::Until Throttle::hold_write_at(int64_t rate, size_t bytes) {
  TokenBucket& bucket = host_.account().produced;
  const Until until = wait_in_line(bucket, rate, bytes);
  if (!until) count(bucket, rate);
  return until;
}

Throttle::Until Throttle::hold_fetch(const Quota& quota, std::optional<int64_t>& most_bytes) {
  const std::optional<int64_t> rate = quota.fetch_bytes_per_second;
  if (!rate) {
    leave_line();
    return std::nullopt;
  }
  HomeAccount& account = host_.account();
  // While the quota binds, a second's worth is shared out, so that no reply waits long behind the others.
  const int64_t sharers = waiting_ ? std::max<int64_t>(account.connections, 1) : 1;
  const Until until = wait_in_line(account.fetched, *rate, 0);
  if (!until) most_bytes = std::max<int64_t>(*rate / sharers, 1);
  return until;
}

Throttle::Until Throttle::hold_fetched(const Quota& quota, size_t bytes) {
  const std::optional<int64_t> rate = quota.fetch_bytes_per_second;
  if (!rate) return std::nullopt;
  TokenBucket& bucket = host_.account().fetched;
  const auto size = static_cast<int64_t>(bytes);
  if (bytes <= bare_reply) {
    bucket.spend(size, *rate, host_.now());
  } else if (const Until until = retry_after(bucket.try_spend(size, 0, *rate, host_.now()), false)) {
    return until;
  }
  count(bucket, *rate);
  return std::nullopt;
}

bool Throttle::is_overdue() const {
  return waiting_ && host_.now() - waiting_->since >= longest_hold;
}

int32_t Throttle::advice_ms(const Quota& quota, Action action) const {
  const bool writes = action == Action::produce;
  const std::optional<int64_t>& rate = writes ? quota.produce_bytes_per_second : quota.fetch_bytes_per_second;
  if (!rate) return 0;
  HomeAccount& account = host_.account();
  const Clock::duration delay = (writes ? account.produced : account.fetched).delay(*rate, host_.now());
  return static_cast<int32_t>(
      std::chrono::ceil<std::chrono::milliseconds>(std::min(delay, longest_advice)).count());
}

}  // namespace tenantry
