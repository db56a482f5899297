// Tells which of a worker's connections must be checked against a new config. No I/O.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "config/model/config.h"

namespace tenantry {

class ChangeFilter {
 public:
  using Logins = std::set<std::string, std::less<>>;

  /// A connection that is skipped keeps its old policy, and with it the clients that have changed since. So
  /// all are checked whenever this many logins have changed.
  static constexpr size_t most_changes_kept = 1'000;

  /// The logins, aliases included, that the step from `before` to `after` touches; nothing if it may touch
  /// any.
  std::optional<Logins> touched_by(const Config& before, const Config& after) noexcept;

 private:
  size_t changes_kept_ = 0;
};

}  // namespace tenantry
