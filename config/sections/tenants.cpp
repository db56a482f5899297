#include "config/sections/tenants.h"

#include <fmt/core.h>

#include "config/sections/policy_keys.h"
#include "tenancy/limit_layers.h"
#include "tenancy/name_syntax.h"

namespace tenantry {

Tenant read_tenant(const Setting& table, Namespaces& spaces) {
  if (!is_valid_part(table.key()))
    table.fault_in_key(fmt::format("{} is not a tenant's name; use {}", printable(table.key()), part_rule));
  Tenant tenant{.declared_in = table.file_name()};
  tenant_keys().read(table, "tenant " + printable(table.key()), tenant, spaces);
  return tenant;
}

void check_tenant_counts(const Documents& documents, const PolicySpec& spec) {
  Report& report = documents.report();
  for (const auto& entry : count_by_tenant(spec, spec.clients)) {
    const std::string& tenant = entry.first;
    const Quota quota = LimitLayers(spec, tenant).effective_quota();
    const auto place_of = [&](std::string_view key) {
      for (const Setting& tables : documents.repeated("tenant")) {
        if (const Setting own = tables[tenant]["quota"][key]) return own.place();
      }
      const Setting inherited = documents.first("defaults")["tenant_quota"][key];
      return inherited ? inherited.place() : documents.start();
    };
    const auto check = [&](std::string_view key, int64_t count, std::optional<int64_t> most) {
      if (!most || count <= *most) return;
      report.fault(place_of(key),
                   fmt::format("tenant {} has {} {}, and its quota is {}; raise it, or remove some",
                               printable(tenant), count, key, *most));
    };
    check("namespaces", entry.second.namespaces, quota.namespaces);
    check("clients", entry.second.clients, quota.clients);
    if (entry.second.namespaces + entry.second.clients > 0 || documents.first("state")) continue;
    for (const Setting& tables : documents.repeated("tenant")) {
      if (const Setting table = tables[tenant])
        report.warn(table.key_place(),
                    fmt::format("tenant {} has no namespace and no client", printable(tenant)));
    }
  }
}

}  // namespace tenantry
