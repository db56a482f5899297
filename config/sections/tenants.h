// [tenant.T], and the quotas on how many namespaces and clients a tenant has.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "config/document/includes.h"
#include "config/sections/namespaces.h"

namespace tenantry {

/// The table's key is the tenant's name.
Tenant read_tenant(const Setting& table, Namespaces& spaces);

struct TenantSize {
  int64_t namespaces = 0;
  int64_t clients = 0;
};
using TenantSizes = std::map<std::string, TenantSize>;

/// Of every tenant that has a table, a namespace or a client.
template <typename Clients>
TenantSizes count_by_tenant(const SharedSpec& spec, const Clients& clients) {
  TenantSizes sizes;
  for (const auto& [name, tenant] : spec.tenants) sizes.try_emplace(name);
  for (const Namespace& space : spec.namespaces) ++sizes[space.tenant].namespaces;
  for (const Client& client : clients) ++sizes[client.tenant].clients;
  return sizes;
}

/// Reports each tenant of which the files alone declare more than its quota allows.
void check_tenant_counts(const Documents& documents, const PolicySpec& spec);

}  // namespace tenantry
