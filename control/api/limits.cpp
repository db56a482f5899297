// Routes for the default limits, and for tenants' own.
#include <fmt/core.h>

#include "base/units.h"
#include "config/sections/limit_values.h"
#include "config/sections/policy_keys.h"
#include "config/sections/tenants.h"
#include "control/api/handlers.h"
#include "control/inspect/limit_view.h"
#include "control/policy/tenant_bounds.h"
#include "tenancy/name_syntax.h"
#include "tenancy/topics/topic_settings.h"

namespace tenantry::api {
namespace {

/// What is no size stays, for the policy's readers to refuse.
void make_sizes_plain(Json& value) {
  if (value.is_structured()) {
    for (Json& member : value) make_sizes_plain(member);
  } else if (const auto bytes = value.is_string() ? parse_size(value.get<std::string>()) : std::nullopt) {
    value = *bytes;
  }
}

void prepare_quota(const Call& call, Json& quota) {
  for (const QuotaKey& key : quota_keys) {
    const auto value = quota.find(std::string(key.name));
    if (value == quota.end()) continue;
    if (key.has(QuotaKey::size)) make_sizes_plain(*value);
    if (key.has(QuotaKey::needs_usage) && value->is_number() && !call.effective->files->usage)
      bad_request(fmt::format(R"("{}" needs [usage], which measures it; add that table to the policy file)",
                              key.name));
  }
}

/// Stores the keys, or erases the record if they say nothing.
void put_or_erase(Draft& draft, const std::string& record, const std::string& object, bool exists) {
  if (object != "{}") {
    draft.put(record, object);
  } else if (exists) {
    draft.erase(record);
  }
}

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

}  // namespace

Json body_with_limits(const Call& call) {
  Json body = call.body;
  for (const char* key : {"quota", "tenant_quota"}) {
    if (body.contains(key)) prepare_quota(call, body[key]);
  }
  if (const auto bounds = body.find("topic_settings"); bounds != body.end()) {
    for (const auto& bound : bounds->items()) {
      if (is_size_setting(bound.key())) make_sizes_plain(bound.value());
    }
  }
  return body;
}

Json show_defaults(Call& call) {
  Json reply = defaults_keys().to_json(call.policy().spec());
  reply["live"] = Json::parse(call.effective->state->overlay->defaults.value_or("{}"));
  return reply;
}

Json change_defaults(Call& call) {
  call.require_platform_operator();
  call.allow_only({}, defaults_keys().names_without(only_in_files));
  const Json patch = body_with_limits(call);
  call.change_policy([&](Draft& draft) {
    const std::optional<std::string> record = draft.state().overlay->defaults;
    Json keys = Json::parse(record.value_or("{}"));
    // A live bound replaces the file's whole, so a patch to one of its members starts from the file's.
    const Json filed = write_bounds(draft.before().files->policy->spec().default_topic_settings);
    const Json touched = patch.value("topic_settings", Json());
    for (const auto& bound : filed.items()) {
      if (touched.contains(bound.key())) keys["topic_settings"].emplace(bound.key(), Json(bound.value()));
    }
    keys.merge_patch(patch);
    put_or_erase(draft, key::defaults(), defaults_keys().to_record(keys, {}), record.has_value());
  });
  return show_defaults(call);
}

Json reset_defaults(Call& call) {
  call.require_platform_operator();
  call.change_policy([](Draft& draft) {
    if (draft.state().overlay->defaults) draft.erase(key::defaults());
  });
  return show_defaults(call);
}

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
  return describe_tenant(call, name, found->second);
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

}  // namespace tenantry::api
