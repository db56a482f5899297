// The OAuth issuers that the proxy trusts, and who a JWT of theirs is.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tenancy/login/issuer_trust.h"
#include "tenancy/login/jwt.h"
#include "tenancy/policy.h"

namespace re2 {
class RE2;
}

namespace tenantry {

/// Why a rule's `match` cannot be used, or lacks a group that `result` refers to.
std::optional<std::string> find_match_fault(const std::string& match, std::string_view result);
/// A rule's `home` or `tenant`, with the groups filled in. `groups[0]` is the whole value.
std::string expand_groups(std::string_view result, const std::vector<std::string>& groups);

/// The most that the issuer's rules could give a client in this home. A group is taken to match any text.
Rights most_rights_by_rule(const IssuerTrust& trust, const Namespace& home);

struct JwtOperator {
  std::string name;
  std::string role;
  std::string tenant;  // empty for every tenant
};

/// Immutable, and thread-safe.
class Issuer {
 public:
  /// The rules must have passed `find_match_fault`.
  Issuer(std::string name, IssuerTrust trust, std::shared_ptr<JwtVerifier> verifier);

  const std::string& name() const { return name_; }
  const IssuerTrust& trust() const { return trust_; }
  const std::shared_ptr<JwtVerifier>& verifier() const { return verifier_; }

  // Each follows the first rule of its kind that matches. It gives nothing if none does, and the reason if
  // that rule's result will not do.
  std::optional<std::variant<Client, std::string>> client_by_rule(const JwtClaims& claims,
                                                                  const Policy& policy) const;
  std::optional<std::variant<JwtOperator, std::string>> operator_by_rule(const JwtClaims& claims) const;

 private:
  struct Match {
    const ClaimRule* rule;
    std::vector<std::string> groups;
  };
  std::optional<Match> first_match(const JwtClaims& claims, bool for_operator) const;

  std::string name_;
  IssuerTrust trust_;
  std::shared_ptr<JwtVerifier> verifier_;
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;  // one for each rule
};

struct Issuers {
  enum class Audience : uint8_t { kafka, kafka_or_console };

  const Issuer* find(std::string_view name) const;
  /// It may wait for the issuer's keys.
  JwtVerdict verify(std::string_view token, WallTime now, Audience audience = Audience::kafka) const;
  /// Down if any issuer's keys are.
  KeyStatus key_status() const;

  std::vector<Issuer> all;  // at least one
};

}  // namespace tenantry
