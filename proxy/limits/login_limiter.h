// Rations guesses at tokens, without letting one client's failures lock out others at its address.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/rate_limiter.h"

namespace tenantry {

/// An address may fail `per_minute` times a minute. Beyond that, only a login that has not failed from there
/// in the last minute gets a try, whose failure the address must pay for too. Thread-safe.
class LoginLimiter {
 public:
  /// Whether the client may learn how its login went. `login` is empty for one that does not exist.
  bool may_answer(const std::string& address, std::string_view login, bool proved, int64_t per_minute,
                  Clock::time_point now);

  /// For tokens that come with no login.
  bool may_guess(const std::string& address, int64_t per_minute, Clock::time_point now);
  void count_guess(const std::string& address, int64_t per_minute, Clock::time_point now);

 private:
  static constexpr Clock::duration minute = std::chrono::minutes(1);

  std::mutex mutex_;
  RateLimiters by_address_{minute};
  RateLimiters by_login_{minute};  // one failure takes the whole minute
};

}  // namespace tenantry
