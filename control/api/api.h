// The admin API: who is asking, whether the role allows it, and which handler answers.
#pragma once

#include <map>
#include <mutex>

#include "control/http.h"
#include "control/parts.h"

namespace tenantry {

/// Thread-safe.
class AdminApi {
 public:
  explicit AdminApi(const Parts& parts) : parts_(parts) {}

  /// Blocks, and does not throw.
  HttpReply serve(const HttpRequest& request);

 private:
  const Operator& authenticate(const Config& config, const HttpRequest& request) const;
  HttpReply dispatch(const std::shared_ptr<const World>& world, const Operator& who,
                     const HttpRequest& request);
  /// Counts a request as under way until the result is dropped.
  std::shared_ptr<void> enter(const Operator& who);

  const Parts parts_;
  std::mutex mutex_;
  std::map<std::string, int> under_way_;  // by the tenant of those who are tied to one
};

}  // namespace tenantry
