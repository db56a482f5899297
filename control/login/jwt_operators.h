// Operators who show an issuer's JWT, and whom its rules give a role.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "control/login/issuer_calls.h"
#include "proxy/services/control_plane.h"
#include "tenancy/login/issuers.h"

namespace tenantry {

/// A refusal is an ApiError. Thread-safe, but for `wait_for_check`, which is for the admin port's own thread.
class JwtOperators {
 public:
  explicit JwtOperators(DataPlane& data_plane) : data_plane_(data_plane) {}

  /// Whether the token is one for this class to judge.
  bool takes(std::string_view token) const;
  /// Null unless the token has passed `check` within the last minute, under the issuers in force.
  std::shared_ptr<const JwtClaims> find(std::string_view token) const;
  /// Runs `check` on another thread, and has the request served again if it passes.
  HttpWait wait_for_check(std::string_view token, const std::string& address);
  /// Lets `find` know the first of the tokens that is an operator's, and gives it. It audits a refusal, and
  /// may wait for the issuer's keys.
  const std::string& check(const std::vector<std::string>& tokens, const std::string& address);
  /// By the rules in force now.
  Operator operator_for(const JwtClaims& claims) const;

 private:
  struct Checked {
    std::shared_ptr<const JwtClaims> claims;
    std::weak_ptr<const Issuers> by;
    Clock::time_point lapses;
  };

  void remember(std::string_view token, JwtClaims claims, const std::shared_ptr<const Issuers>& issuers);

  DataPlane& data_plane_;
  mutable std::mutex mutex_;
  std::map<TokenDigest, Checked> checked_;
  IssuerCalls calls_{"operator-jwt"};  // last, since its jobs use the rest
};

}  // namespace tenantry
