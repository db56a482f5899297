// When each token was last in use on this replica.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/time.h"
#include "tenancy/token.h"

namespace tenantry {

/// Thread-safe. A token is in use for as long as a connection that logged in with it stays open.
class TokenActivity {
 public:
  /// The client's full login, and its token's digest.
  using Key = std::pair<std::string, TokenDigest>;
  using Hold = std::shared_ptr<void>;

  /// It must be dropped before this is.
  Hold hold(Key key);
  std::optional<WallTime> last_use_of(const Key& key) const;
  std::map<Key, WallTime> last_uses() const;
  /// Does nothing while it is held.
  void forget(const Key& key);

 private:
  struct Use {
    WallTime last() const { return holders > 0 ? std::chrono::system_clock::now() : released_at; }

    size_t holders = 0;
    WallTime released_at;
  };

  mutable std::mutex mutex_;
  std::map<Key, Use> uses_;
};

}  // namespace tenantry
