#include "tenancy/login/key_cache.h"

#include <utility>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto min_read_gap = 1s;
/// Any stranger can name an unknown key, so waiting out a silent issuer would tie up every login thread.
constexpr auto quick_read = 1s;
/// Just over the time that the source gives a silent issuer, so that the cause is known.
constexpr auto slow_read = 5500ms;

}  // namespace

bool KeyCache::Moment::is_within(std::chrono::seconds gap, WallTime now) const {
  return std::chrono::abs(now - wall) < gap && Steady::now() - steady < gap;
}

KeyCache::KeyCache(JwtVerifier::KeySource source, std::chrono::seconds max_age)
    : source_(std::move(source)), max_age_(max_age) {}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::current(WallTime now) {
  std::unique_lock lock(mutex_);
  const bool is_stale = read_at_ && !read_at_->is_within(max_age_, now);
  if (is_stale && start_read(now)) read_ended_.wait_for(lock, quick_read, [this] { return !is_reading_; });
  return latest_;
}

std::shared_ptr<const KeyCache::Snapshot> KeyCache::newer_than(const std::shared_ptr<const Snapshot>& seen,
                                                               WallTime now) {
  std::unique_lock lock(mutex_);
  if (latest_ != seen || (!is_reading_ && !start_read(now))) return latest_;
  const auto has_ended = [&] { return latest_ != seen || !is_reading_; };
  // Until the first read ends no token can pass, so there is nobody to hold up.
  const bool is_first = !read_at_ && status_.is_up;
  if (!std::exchange(is_awaited_, true) || is_first) {
    read_ended_.wait_until(lock, tried_at_->steady + slow_read, has_ended);
  } else if (status_.is_up) {
    read_ended_.wait_until(lock, tried_at_->steady + quick_read, has_ended);
  }
  if (latest_ != seen || !seen->fault.empty()) return latest_;
  return std::make_shared<const Snapshot>(Snapshot{seen->keys, "the issuer has not answered yet"});
}

KeyStatus KeyCache::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

bool KeyCache::start_read(WallTime now) {
  if (is_reading_ || (tried_at_ && tried_at_->is_within(min_read_gap, now))) return false;
  const Moment began{now, Steady::now()};
  reader_ = std::jthread([this, began] { read(began); });
  tried_at_ = began;
  is_reading_ = true;
  is_awaited_ = false;
  return true;
}

void KeyCache::read(Moment began) noexcept {
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    auto next = std::make_shared<Snapshot>();
    std::string cause;
    bool keeps_keys = false;
    try {
      next->keys = parse_jwks(source_());
    } catch (const std::exception& fault) {
      const auto* named = dynamic_cast<const KeySourceError*>(&fault);
      cause = named != nullptr ? named->cause : "document";
      next->fault = fault.what();
      keeps_keys = dynamic_cast<const NoSigningKey*>(&fault) == nullptr;
    }
    lock.lock();
    if (keeps_keys) next->keys = latest_->keys;
    latest_ = std::move(next);
    status_.is_up = cause.empty();
    if (status_.is_up) {
      read_at_ = began;
    } else {
      ++status_.failed_reads[cause];
    }
  } catch (const std::exception&) {
    // Out of memory. The next token that needs a key starts another read.
    if (!lock) lock.lock();
  }
  is_reading_ = false;
  read_ended_.notify_all();
}

}  // namespace tenantry
