// Keeps an issuer's keys, and decides when to read them again.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tenancy/login/jwks.h"
#include "tenancy/login/jwt.h"

namespace tenantry {

/// Thread-safe. It reads at most once a second, and a failed read keeps the old keys.
class KeyCache {
 public:
  struct Snapshot {
    std::vector<SigningKey> keys;
    std::optional<WallTime> read_at;   // the last read that worked
    std::optional<WallTime> tried_at;  // the last read
    std::string fault;                 // why that one failed, or empty
  };

  KeyCache(JwtVerifier::KeySource source, std::chrono::seconds max_age);

  /// Reads keys that are too old again, but never waits for another thread's read.
  std::shared_ptr<const Snapshot> current(WallTime now);
  /// For a token whose key `seen` lacks. Joins a read that is under way, unless the issuer is slow or
  /// failing.
  std::shared_ptr<const Snapshot> newer_than(const std::shared_ptr<const Snapshot>& seen, WallTime now);

 private:
  /// Lets go of `lock` while it reads.
  void read_if_due(std::unique_lock<std::mutex>& lock, WallTime now);

  JwtVerifier::KeySource source_;
  std::chrono::seconds max_age_;
  std::mutex mutex_;
  std::condition_variable read_ended_;
  std::optional<std::chrono::steady_clock::time_point> reading_since_;
  std::shared_ptr<const Snapshot> latest_ = std::make_shared<Snapshot>();
};

}  // namespace tenantry
