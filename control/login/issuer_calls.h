// Threads for strangers' requests that may wait for an OAuth issuer, apart from those that serve operators.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/job_pool.h"
#include "http/message.h"

namespace tenantry {

/// For the admin port's own thread. Its threads start with the first call.
class IssuerCalls {
 public:
  explicit IssuerCalls(const char* thread_name) : thread_name_(thread_name) {}

  /// Addresses take turns. An ApiError becomes the reply, and any other error one with status 503.
  HttpWait wait_for(const std::string& address, std::function<WaitOutcome()> call);
  /// Tells a call when it is no longer wanted.
  std::function<bool()> abandoned() const;

 private:
  const char* thread_name_;
  std::optional<JobPool> pool_;
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();  // last, so that calls give up first
};

}  // namespace tenantry
