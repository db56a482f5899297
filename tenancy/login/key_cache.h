// Keeps an issuer's keys, and decides when to read them again.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tenancy/login/jwks.h"
#include "tenancy/login/jwt.h"

namespace tenantry {

/// Thread-safe. It reads at most once a second, on a thread of its own, and a failed read keeps the old keys.
class KeyCache {
 public:
  struct Snapshot {
    std::vector<SigningKey> keys;
    std::string fault;  // why the last read failed, or empty
  };

  KeyCache(JwtVerifier::KeySource source, std::chrono::seconds max_age);

  /// Reads keys that are too old again. Only the caller that starts the read waits for it, and briefly.
  std::shared_ptr<const Snapshot> current(WallTime now);
  /// For a token whose key `seen` lacks. One caller waits out a read, and the others only a quick one. The
  /// result has a fault if the read has not ended.
  std::shared_ptr<const Snapshot> newer_than(const std::shared_ptr<const Snapshot>& seen, WallTime now);
  KeyStatus status() const;

 private:
  using Steady = std::chrono::steady_clock;
  /// By both clocks: the wall clock can be set back, and the steady one stands still while a host sleeps.
  struct Moment {
    bool is_within(std::chrono::seconds gap, WallTime now) const;

    WallTime wall;
    Steady::time_point steady;
  };

  bool start_read(WallTime now);
  void read(Moment began) noexcept;

  JwtVerifier::KeySource source_;
  std::chrono::seconds max_age_;
  mutable std::mutex mutex_;
  std::condition_variable read_ended_;
  std::shared_ptr<const Snapshot> latest_ = std::make_shared<Snapshot>();
  std::optional<Moment> read_at_;   // the last read that worked
  std::optional<Moment> tried_at_;  // the last read
  KeyStatus status_;
  bool is_reading_ = false;
  bool is_awaited_ = false;
  std::jthread reader_;
};

}  // namespace tenantry
