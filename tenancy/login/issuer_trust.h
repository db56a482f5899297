// Whom an OAuth issuer's JWTs may stand for. Plain data.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/rights.h"

namespace tenantry {

/// A subject names its client in every log line and usage record.
inline constexpr size_t longest_subject = 256;

/// Makes a client or an operator of a JWT that names no declared client. In `home` and `tenant`, `$1` to `$9`
/// stand for the groups of `match`, and `$0` for the whole value.
struct ClaimRule {
  std::string claim;  // a name, or a dotted path
  std::string match;  // RE2, against a whole value
  std::string home;   // a client's; empty in a rule for operators
  Rights rights = Rights::all();
  std::string role;    // an operator's; empty in a rule for clients
  std::string tenant;  // an operator's; empty for every tenant

  bool operator==(const ClaimRule&) const = default;
};

struct IssuerTrust {
  std::vector<std::string>
      tenants;  // those that it may name; empty for all, and the platform's operators too
  std::vector<ClaimRule> rules;
  std::string console_client_id;  // empty if operators do not sign in to the console with it

  bool may_name(std::string_view tenant) const {
    return tenants.empty() || std::ranges::find(tenants, tenant) != tenants.end();
  }
  bool makes_clients() const {
    return std::ranges::any_of(rules, [](const ClaimRule& rule) { return rule.role.empty(); });
  }
  bool names_operators() const {
    return std::ranges::any_of(rules, [](const ClaimRule& rule) { return !rule.role.empty(); });
  }
  bool operator==(const IssuerTrust&) const = default;
};

}  // namespace tenantry
