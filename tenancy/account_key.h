// What rates and connections are charged to: a client, a home or a tenant. It is plain text, so it outlasts a
// policy, and also names a client that no policy declares.
#pragma once

#include <compare>
#include <string>

#include "tenancy/fault.h"
#include "tenancy/policy.h"

namespace tenantry {

struct AccountKey {
  static AccountKey of_tenant(const std::string& name) { return {name}; }
  static AccountKey of_home(const std::string& id) { return {tenant_in(id), id}; }
  static AccountKey of_client(const Client& client) { return {client.tenant, client.home, client.login()}; }

  Scope scope() const {
    return !login.empty() ? Scope::client : !home.empty() ? Scope::space : Scope::tenant;
  }
  /// As a restriction names it.
  std::string target() const { return !login.empty() ? login : !home.empty() ? home : tenant + "/*"; }
  /// A client's home may be in another tenant than its own.
  Tenants about() const { return home.empty() ? Tenants{tenant} : Tenants{tenant, tenant_in(home)}; }
  auto operator<=>(const AccountKey&) const = default;

  std::string tenant;
  std::string home{};   // empty for a tenant
  std::string login{};  // empty but for a client
};

/// The effective one. It is empty for a home that has gone.
Quota quota_of(const Policy& policy, const AccountKey& key);

}  // namespace tenantry
