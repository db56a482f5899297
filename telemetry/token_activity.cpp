#include "telemetry/token_activity.h"

namespace tenantry {

TokenActivity::Hold TokenActivity::hold(Key key) {
  std::unique_lock lock(mutex_);
  Use& use = uses_[std::move(key)];
  ++use.holders;
  lock.unlock();  // the deleter runs at once if the hold cannot be allocated
  return {&use, [this](Use* held) {
            const std::lock_guard relock(mutex_);
            --held->holders;
            held->released_at = std::chrono::system_clock::now();
          }};
}

std::optional<WallTime> TokenActivity::last_use_of(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = uses_.find(key);
  return found != uses_.end() ? std::optional(found->second.last()) : std::nullopt;
}

std::map<TokenActivity::Key, WallTime> TokenActivity::last_uses() const {
  std::map<Key, WallTime> times;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, use] : uses_) times.emplace_hint(times.end(), key, use.last());
  return times;
}

void TokenActivity::forget(const Key& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = uses_.find(key); found != uses_.end() && found->second.holders == 0)
    uses_.erase(found);
}

}  // namespace tenantry
