#include "proxy/limits/login_limiter.h"

namespace tenantry {

bool LoginLimiter::may_answer(const std::string& address, std::string_view login, bool proved,
                              int64_t per_minute, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  const bool within_limit = by_address_.covers(address, minute / per_minute, now);
  if (within_limit && proved) return true;
  const std::string key = (address + ' ').append(login);
  const bool failed_lately = !by_login_.covers(key, minute, now);
  if (!within_limit && failed_lately) return false;
  if (proved) return true;
  by_address_.spend(address, minute / per_minute, now);
  by_login_.use_up(key, now);
  return within_limit;
}

bool LoginLimiter::may_guess(const std::string& address, int64_t per_minute, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  return by_address_.covers(address, minute / per_minute, now);
}

void LoginLimiter::count_guess(const std::string& address, int64_t per_minute, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  by_address_.spend(address, minute / per_minute, now);
}

}  // namespace tenantry
