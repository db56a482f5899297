#include "tenancy/login/key_cache.h"

namespace tenantry {
namespace {

constexpr std::chrono::seconds min_read_gap{1};

// In either direction, so that a clock that is set back does not stop the reads.
bool is_within(std::chrono::seconds gap, std::optional<WallTime> then, WallTime now) {
  return then && std::chrono::abs(now - *then) < gap;
}

}  // namespace

KeyCache::KeyCache(JwtVerifier::KeySource source, std::chrono::seconds max_age)
    : source_(std::move(source)), max_age_(max_age) {}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::current(WallTime now) {
  auto seen = latest();
  if (is_within(max_age_, seen->read_at, now)) return seen;
  const std::unique_lock lock(reading_, std::try_to_lock);
  return lock ? read_if_due(seen, now) : seen;
}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::newer_than(const std::shared_ptr<const Snapshot>& seen,
                                                               WallTime now) {
  const std::scoped_lock lock(reading_);
  return read_if_due(seen, now);
}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::latest() {
  const std::scoped_lock lock(latest_mutex_);
  return latest_;
}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::read_if_due(const std::shared_ptr<const Snapshot>& seen,
                                                                WallTime now) {
  auto last = latest();
  if (last != seen || is_within(min_read_gap, last->tried_at, now)) return last;

  auto next = std::make_shared<Snapshot>(*last);
  next->tried_at = now;
  try {
    next->keys = parse_jwks(source_());
    next->read_at = now;
    next->fault.clear();
  } catch (const std::runtime_error& fault) {
    next->fault = fault.what();
  }
  const std::scoped_lock lock(latest_mutex_);
  latest_ = next;
  return next;
}

}  // namespace tenantry
