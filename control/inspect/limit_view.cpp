#include "control/inspect/limit_view.h"

#include <algorithm>
#include <vector>

#include "config/sections/limit_values.h"
#include "tenancy/fault.h"
#include "tenancy/policy.h"

namespace tenantry {
namespace {

/// From the narrowest scope.
using Scopes = std::vector<LimitLayers>;

std::string rfc3339(int64_t milliseconds) {
  return to_rfc3339(std::chrono::sys_seconds(std::chrono::seconds(milliseconds / 1000)));
}

Scopes readable(Scopes scopes, std::string_view reader) {
  std::erase_if(scopes, [&](const LimitLayers& one) { return !may_read(reader, {one.tenant()}); });
  return scopes;
}

std::string_view source_of(const LimitLayers& layers, const Limit& limit) {
  if (limit.source == Limit::Source::own) return name_of(layers.scope());
  if (limit.source == Limit::Source::team) return "team";
  return limit.source == Limit::Source::throttle ? "throttle" : "defaults";
}

/// The lowest binds, and of equal ones the narrowest.
void add_limits(const Scopes& scopes, const QuotaKey& key, Json& limits) {
  const auto lowest = std::ranges::min_element(
      scopes, {}, [&](const LimitLayers& one) { return one.limit(key).value.value_or(INT64_MAX); });
  for (const LimitLayers& layers : scopes) {
    const Limit limit = layers.limit(key);
    if (!limit.value) continue;
    limits.push_back({{"key", key.name},
                      {"value", *limit.value},
                      {"scope", name_of(layers.scope())},
                      {"target", layers.target()},
                      {"source", source_of(layers, limit)},
                      {"binds", &layers == &*lowest}});
  }
}

/// `of_topics` are the scopes of the quotas on topics, and `scopes` those of the others.
Json view_of(const Scopes& scopes, const Scopes& of_topics, Scope widest_key) {
  Json limits = Json::array();
  for (const QuotaKey& key : quota_keys) {
    if (key.narrowest <= widest_key)
      add_limits(key.has(QuotaKey::on_topics) ? of_topics : scopes, key, limits);
  }
  Json restrictions = Json::array();
  for (const LimitLayers& layers : scopes) {
    for (const Restriction* one : layers.restrictions()) restrictions.push_back(describe_restriction(*one));
  }
  return {{"limits", std::move(limits)}, {"restrictions", std::move(restrictions)}};
}

Scopes scopes_of(const SharedSpec& spec, const Namespace& space) {
  return {LimitLayers(spec, space), LimitLayers(spec, space.tenant)};
}

Scopes scopes_of(const Policy& policy, const Client& client, const Namespace& home) {
  return {LimitLayers(policy, client), LimitLayers(policy.spec(), home),
          LimitLayers(policy.spec(), home.tenant)};
}

Json bounds_with_sources(const Namespace& space) {
  Json bounds = write_bounds(space.effective.topic_settings);
  for (const auto& [name, bound] : space.effective.topic_settings)
    bounds[name]["source"] = space.topic_settings.contains(name) ? "namespace" : "defaults";
  return bounds;
}

}  // namespace

Json describe_restriction(const Restriction& restriction) {
  const bool suspends = restriction.is_suspension();
  return {{"target", restriction.target},
          {"kind", suspends ? "suspension" : "throttle"},
          {"key", or_null(restriction.key)},
          {"value", suspends ? Json() : Json(restriction.value)},
          {"by", restriction.by_tenant ? "tenant" : "platform"},
          {"reason", or_null(restriction.reason)},
          {"since", rfc3339(restriction.since)},
          {"until", restriction.until ? Json(rfc3339(*restriction.until)) : Json()}};
}

Json limits_of_tenant(const SharedSpec& spec, const std::string& tenant) {
  const Scopes scopes{LimitLayers(spec, tenant)};
  return view_of(scopes, scopes, Scope::tenant);
}

Json limits_of_namespace(const SharedSpec& spec, const Namespace& space) {
  const Scopes scopes = scopes_of(spec, space);
  Json view = view_of(scopes, scopes, Scope::space);
  view["bounds"] = bounds_with_sources(space);
  return view;
}

Json limits_of_client(const Policy& policy, const Client& client, const Namespace& home,
                      std::string_view reader) {
  Json view = view_of(readable(scopes_of(policy, client, home), reader), {}, Scope::client);
  // Its own tenant's quotas do not reach it in another tenant's home, but a suspension does.
  const Restriction* suspension = LimitLayers(policy.spec(), client.tenant).suspension();
  if (client.tenant != home.tenant && suspension != nullptr)
    view["restrictions"].push_back(describe_restriction(*suspension));
  return view;
}

Json limits_of_use(const Policy& policy, const Client& client, const Namespace& home, const Namespace& space,
                   std::string_view reader) {
  Json view = view_of(readable(scopes_of(policy, client, home), reader),
                      readable(scopes_of(policy.spec(), space), reader), Scope::space);
  if (may_read(reader, {space.tenant})) view["bounds"] = bounds_with_sources(space);
  return view;
}

}  // namespace tenantry
