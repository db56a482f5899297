// Where the limits of a tenant, a namespace or a client come from: the defaults, its own keys, and what
// operators have imposed on it. The data path reads the result from its Principal instead.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tenancy/model.h"

namespace tenantry {

class Policy;

struct Limit {
  enum class Source : uint8_t { defaults, own, throttle, team };

  std::optional<int64_t> value;  // absent for no limit
  Source source = Source::defaults;
};

/// It points into the spec and the object.
class LimitLayers {
 public:
  LimitLayers(const SharedSpec& spec, const std::string& tenant);
  LimitLayers(const SharedSpec& spec, const Namespace& space);
  /// `of_team` is what the admins of its home have set for it.
  LimitLayers(const SharedSpec& spec, const Client& client, const Quota& of_team = {});
  LimitLayers(const Policy& policy, const Client& client);
  /// For the logins that OAuth rules make of a subject, in one tenant or, with none, in all.
  static LimitLayers of_subject(const SharedSpec& spec, std::string tenant, std::string subject) {
    return {spec, Scope::client, std::move(tenant), std::move(subject), nullptr, true};
  }

  Scope scope() const { return scope_; }
  const std::string& tenant() const { return tenant_; }
  /// As a restriction names it.
  const std::string& target() const { return target_; }
  /// Those on this target itself.
  const std::vector<const Restriction*>& restrictions() const { return restrictions_; }

  /// The platform's throttle, else its own value, else the default.
  Limit platform_limit(const QuotaKey& key) const;
  /// The lowest of that, the tenant's own throttle and what the team has set.
  Limit limit(const QuotaKey& key) const;
  Quota effective_quota() const;
  /// The platform's, else the tenant's own, else null.
  const Restriction* suspension() const;
  bool is_restricted_by_platform() const;

 private:
  LimitLayers(const SharedSpec& spec, Scope scope, std::string tenant, std::string target, const Quota* own,
              bool is_subject = false);
  const Restriction* find(std::string_view key, bool by_tenant) const;

  Scope scope_;
  std::string tenant_;
  std::string target_;
  const Quota* own_;       // null for none
  const Quota* defaults_;  // likewise
  Quota of_team_;
  std::vector<const Restriction*> restrictions_;
};

EffectiveLimits effective_limits_of(const SharedSpec& spec, const Namespace& space);

/// The suspension that keeps a client out: its own, its home's, or that of the tenant of either. Null for
/// none.
const Restriction* find_suspension(const SharedSpec& spec, const Client& client, const Namespace& home);
/// Printable ASCII, with no space.
bool is_target_text(std::string_view text);
/// Such as `namespace acme/prod is suspended: unpaid`.
std::string describe_suspension(const Restriction& suspension);

}  // namespace tenantry
