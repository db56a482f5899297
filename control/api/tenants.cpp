// Routes for tenants.
#include <fmt/core.h>

#include <thread>

#include "config/sections/policy_keys.h"
#include "config/sections/tenants.h"
#include "control/api/handlers.h"
#include "control/inspect/limit_view.h"
#include "control/policy/leftovers.h"
#include "control/policy/offboarding.h"
#include "control/policy/purge.h"
#include "control/policy/tenant_bounds.h"
#include "tenancy/name_syntax.h"

namespace tenantry::api {
namespace {

Json describe_tenant(const Call& call, const std::string& name, const TenantSize& size) {
  const SharedSpec& spec = call.policy().spec();
  const auto declared = spec.tenants.find(name);
  const Tenant tenant = declared != spec.tenants.end() ? declared->second : Tenant{};
  Json reply = tenant_keys().to_json(tenant, {{"name", name}});
  reply["declared_in"] = or_null(tenant.declared_in);
  reply["usage"] = {{"namespaces", size.namespaces}, {"clients", size.clients}};
  reply.update(limits_of_tenant(spec, name));
  return reply;
}

TenantSizes sizes_in(const Policy& policy) {
  return count_by_tenant(policy.spec(), policy.clients_and_users());
}

void add_leftovers(const EffectiveConfig& effective, const std::string& tenant, Json& reply) {
  for (const Leftover& leftover : leftovers_of(effective, tenant))
    reply[std::string(kind_keys.at(static_cast<size_t>(leftover.kind)))].push_back(leftover.cluster_name);
}

Json warn_of_remains(const Call& call, const std::string& tenant, bool purges) {
  Json warnings = Json::array();
  for (const Operator& user : call.effective->files->operators) {
    if (user.tenant == tenant) {
      warnings.push_back(fmt::format(
          "operator {} is in the policy files, and can make the tenant again until it is taken out",
          printable(user.name)));
    }
  }
  for (const Namespace& space : call.policy().spec().namespaces) {
    if (space.tenant == tenant && space.prefix.empty())
      warnings.push_back(
          fmt::format("namespace {} has no prefix; its names stay, and no purge will find them", space.id()));
  }
  if (!purges)
    warnings.push_back(
        "its topics, groups and subjects stay until a purge, and a namespace of the same name would get "
        "them");
  return warnings;
}

/// Access ends first, since that needs only the state's cluster.
void offboard(Call& call, const std::string& tenant, bool purges, const StateStore::Edit& erase,
              Json& reply) {
  const bool had_clients = !reply.at("namespaces").empty();
  call.change_policy([&](Draft& draft) {
    require_removable(draft.before(), tenant, purges);
    end_access(draft, tenant);
  });
  try {
    // Another replica's clients could otherwise make a topic after the clusters have been asked.
    if (had_clients) std::this_thread::sleep_for(std::chrono::seconds(1));
    call.change_policy(erase, ChangeTerms{.release = true, .offboards = true});
    add_leftovers(*call.effective, tenant, reply);
    if (purges) purge_leftovers(call.store, call.admins, tenant);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "tenant {} has lost all access, but is not gone yet, so run this again: {}", tenant, error.what()));
  }
}

}  // namespace

Json list_tenants(Call& call) {
  const TenantSizes sizes = sizes_in(call.policy());
  std::vector<Row> rows;
  for (const auto& entry : sizes) {
    if (call.sees_tenant(entry.first))
      rows.push_back({entry.first, [&] { return describe_tenant(call, entry.first, entry.second); }});
  }
  return call.page(std::move(rows));
}

Json show_tenant(Call& call) {
  const std::string& name = call.arguments[0];
  call.require_access_to(name);
  const TenantSizes sizes = sizes_in(call.policy());
  const auto found = sizes.find(name);
  if (found == sizes.end())
    throw ApiError(Status::not_found, "there is no tenant " + printable(name), {tenant_in(name)});
  Json reply = describe_tenant(call, name, found->second);
  reply.update(holdings_of(*call.effective, name, call.who.tenant));
  reply["topics"] = Json::array();
  for (const auto& [cluster_name, record] : call.effective->state->topics) {
    if (record.active && tenant_in(record.space) == name)
      reply["topics"].push_back(record.space + '/' + record.name);
  }
  return reply;
}

Json change_tenant(Call& call) {
  const std::string& name = call.arguments[0];
  call.require_access_to(name);
  if (call.is_tenant_scoped()) forbid(call.who.tenant, "set its tenant's keys");
  if (!is_valid_part(name))
    bad_request(fmt::format("{} is not a tenant's name; use {}", printable(name), part_rule));
  call.allow_only({}, tenant_keys().names_without(only_in_files));
  const Json patch = body_with_limits(call);
  call.change_policy([&](Draft& draft) {
    const auto& filed = draft.before().files->policy->spec().tenants;
    if (const auto found = filed.find(name); found != filed.end())
      require_live(found->second.declared_in, "tenant " + name, name);
    const std::string* record = draft.state().overlay->tenants.get(name);
    const Json keys = patched(record != nullptr ? *record : "{}", patch);
    put_or_erase(draft, key::tenant(name), tenant_keys().to_record(keys, {}), record != nullptr);
  });
  return describe_tenant(call, name, sizes_in(call.policy())[name]);
}

Json delete_tenant(Call& call) {
  const std::string& name = call.arguments[0];
  call.require_access_to(name);
  if (call.is_tenant_scoped()) forbid(call.who.tenant, "delete its tenant");
  const bool purges = call.flag_parameter("purge");
  const bool is_dry_run = call.is_dry_run();
  call.effective = call.store.latest();
  Json reply{{"id", name}, {"dry_run", is_dry_run}, {"purge", purges}};
  const Json holdings = holdings_of(*call.effective, name);
  const bool has_objects = sizes_in(call.policy()).contains(name) || !holdings.at("acls").empty();
  if (!is_valid_part(name) || (!has_objects && leftovers_of(*call.effective, name).empty()))
    throw ApiError(Status::not_found, "there is no tenant " + printable(name));
  reply.update(holdings);
  for (const char* key : {"topics", "groups", "subjects"}) reply[key] = Json::array();
  reply["warnings"] = warn_of_remains(call, name, purges);

  const auto erase = [&](Draft& draft) {
    require_removable(draft.before(), name, purges);
    end_access(draft, name);
    erase_tenant(draft, name);
  };
  if (is_dry_run) {
    add_leftovers(*call.try_change(erase, {.release = true, .offboards = true}).after, name, reply);
  } else {
    offboard(call, name, purges, erase, reply);
  }
  return reply;
}

}  // namespace tenantry::api
