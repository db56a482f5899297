#include "tenancy/login/key_cache.h"

namespace tenantry {
namespace {

constexpr std::chrono::seconds min_read_gap{1};
// Any stranger can name an unknown key, so waiting out a silent issuer would tie up every login thread.
constexpr std::chrono::seconds slow_read{1};

// In either direction, so that a clock that is set back does not stop the reads.
bool is_within(std::chrono::seconds gap, std::optional<WallTime> then, WallTime now) {
  return then && std::chrono::abs(now - *then) < gap;
}

}  // namespace

KeyCache::KeyCache(JwtVerifier::KeySource source, std::chrono::seconds max_age)
    : source_(std::move(source)), max_age_(max_age) {}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::current(WallTime now) {
  std::unique_lock lock(mutex_);
  if (!reading_since_ && !is_within(max_age_, latest_->read_at, now)) read_if_due(lock, now);
  return latest_;
}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::newer_than(const std::shared_ptr<const Snapshot>& seen,
                                                               WallTime now) {
  std::unique_lock lock(mutex_);
  const auto is_newer = [&] { return latest_ != seen; };
  if (is_newer()) return latest_;
  if (!reading_since_) {
    read_if_due(lock, now);
  } else if (!seen->tried_at) {
    read_ended_.wait(lock, is_newer);  // every token needs the first read
  } else if (seen->fault.empty()) {
    read_ended_.wait_until(lock, *reading_since_ + slow_read, is_newer);
  }
  return latest_;
}

void KeyCache::read_if_due(std::unique_lock<std::mutex>& lock, WallTime now) {
  if (is_within(min_read_gap, latest_->tried_at, now)) return;
  auto next = std::make_shared<Snapshot>(*latest_);
  next->tried_at = now;
  reading_since_ = std::chrono::steady_clock::now();
  lock.unlock();
  try {
    next->keys = parse_jwks(source_());
    next->read_at = now;
    next->fault.clear();
  } catch (const std::exception& fault) {
    next->fault = fault.what();
  }
  lock.lock();
  latest_ = std::move(next);
  reading_since_.reset();
  read_ended_.notify_all();
}

}  // namespace tenantry
