// Routes for the default limits.
#include <fmt/core.h>

#include "base/units.h"
#include "config/sections/limit_values.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"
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

void put_or_erase(Draft& draft, const std::string& record, const std::string& object, bool exists) {
  if (object != "{}") {
    draft.put(record, object);
  } else if (exists) {
    draft.erase(record);
  }
}

}  // namespace tenantry::api
