// Carries out the calls with which teams' admins change their ACLs, users and quotas.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/job_pool.h"
#include "base/rate_limiter.h"
#include "control/state/state_store.h"
#include "telemetry/audit_log.h"
#include "tenancy/rules/lookup.h"

namespace tenantry {

/// Thread-safe. Homes take turns on one thread, which starts with the first call.
class TeamAdmin {
 public:
  using Done = std::function<void(std::shared_ptr<const Value> reply)>;

  TeamAdmin(StateStore& store, AuditLog& audit_log);

  /// `done` gets the reply once the change is in force here. A call is dropped if its caller goes while it
  /// waits.
  void submit(const TeamCall& call, std::string address, std::weak_ptr<const void> caller, const Done& done);
  void stop();

 private:
  Value carry_out(const TeamCall& call, const std::string& address);

  StateStore& store_;
  AuditLog& audit_log_;
  RateLimiters rates_;  // by home, on the pool's thread
  std::mutex mutex_;
  bool stopped_ = false;
  std::optional<JobPool> pool_;
};

}  // namespace tenantry
