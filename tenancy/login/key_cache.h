// Keeps an issuer's keys, and decides when to read them again.
#pragma once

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
  /// For a token whose key `seen` lacks. Waits for a read that is under way, rather than starting another.
  std::shared_ptr<const Snapshot> newer_than(const std::shared_ptr<const Snapshot>& seen, WallTime now);

 private:
  std::shared_ptr<const Snapshot> latest();
  std::shared_ptr<const Snapshot> read_if_due(const std::shared_ptr<const Snapshot>& seen, WallTime now);

  JwtVerifier::KeySource source_;
  std::chrono::seconds max_age_;
  std::mutex reading_;  // held across a read
  std::mutex latest_mutex_;
  std::shared_ptr<const Snapshot> latest_ = std::make_shared<Snapshot>();
};

}  // namespace tenantry
