#include "tenancy/limit_layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tenancy/policy.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

const Quota* own_quota_of(const SharedSpec& spec, const std::string& tenant) {
  const auto found = spec.tenants.find(tenant);
  return found == spec.tenants.end() ? nullptr : &found->second.quota;
}

}  // namespace

LimitLayers::LimitLayers(const SharedSpec& spec, Scope scope, std::string tenant, std::string target,
                         const Quota* own, bool is_subject)
    : scope_(scope),
      tenant_(std::move(tenant)),
      target_(std::move(target)),
      own_(own),
      defaults_(scope == Scope::client  ? nullptr
                : scope == Scope::space ? &spec.default_quota
                                        : &spec.default_tenant_quota) {
  // Clients of two tenants can spell one login.
  for (auto [next, end] = spec.restrictions.equal_range(target_); next != end; ++next) {
    if (next->second.tenant == tenant_ || (is_subject && next->second.tenant.empty()))
      restrictions_.push_back(&next->second);
  }
}

LimitLayers::LimitLayers(const SharedSpec& spec, const std::string& tenant)
    : LimitLayers(spec, Scope::tenant, tenant, tenant + "/*", own_quota_of(spec, tenant)) {}

LimitLayers::LimitLayers(const SharedSpec& spec, const Namespace& space)
    : LimitLayers(spec, Scope::space, space.tenant, space.id(), &space.quota) {}

LimitLayers::LimitLayers(const SharedSpec& spec, const Client& client, const Quota& of_team)
    : LimitLayers(spec, Scope::client, client.tenant, client.login(), &client.quota,
                  !client.subject.empty()) {
  of_team_ = of_team;
}

LimitLayers::LimitLayers(const Policy& policy, const Client& client)
    : LimitLayers(policy.spec(), client,
                  policy.teams() != nullptr ? policy.teams()->quota_of(client) : Quota{}) {}

const Restriction* LimitLayers::find(std::string_view key, bool by_tenant) const {
  const auto found = std::ranges::find_if(
      restrictions_, [&](const Restriction* one) { return one->key == key && one->by_tenant == by_tenant; });
  return found == restrictions_.end() ? nullptr : *found;
}

Limit LimitLayers::platform_limit(const QuotaKey& key) const {
  if (const Restriction* throttle = find(key.name, false)) return {throttle->value, Limit::Source::throttle};
  Limit declared;
  if (own_ != nullptr && own_->*key.member) {
    declared = {own_->*key.member, Limit::Source::own};
  } else if (defaults_ != nullptr) {
    declared.value = defaults_->*key.member;
  }
  if (declared.value == unlimited) declared.value.reset();
  return declared;
}

Limit LimitLayers::limit(const QuotaKey& key) const {
  Limit given = platform_limit(key);
  if (const std::optional<int64_t>& asked = of_team_.*key.member;
      asked && *asked < given.value.value_or(INT64_MAX))
    given = {asked, Limit::Source::team};
  const Restriction* throttle = find(key.name, true);
  if (throttle == nullptr || given.value.value_or(INT64_MAX) <= throttle->value) return given;
  return {throttle->value, Limit::Source::throttle};
}

Quota LimitLayers::effective_quota() const {
  Quota quota;
  for (const QuotaKey& key : quota_keys) quota.*key.member = limit(key).value;
  return quota;
}

const Restriction* LimitLayers::suspension() const {
  const Restriction* imposed = find({}, false);
  return imposed != nullptr ? imposed : find({}, true);
}

bool LimitLayers::is_restricted_by_platform() const {
  return !std::ranges::all_of(restrictions_, &Restriction::by_tenant);
}

EffectiveLimits effective_limits_of(const SharedSpec& spec, const Namespace& space) {
  const LimitLayers own(spec, space);
  const LimitLayers tenant(spec, space.tenant);
  EffectiveLimits limits{own.effective_quota(), tenant.effective_quota(), space.topic_settings,
                         own.suspension() != nullptr || tenant.suspension() != nullptr};
  limits.topic_settings.insert(spec.default_topic_settings.begin(), spec.default_topic_settings.end());
  std::erase_if(limits.topic_settings, [](const auto& entry) { return entry.second.is_unlimited(); });
  return limits;
}

const Restriction* find_suspension(const SharedSpec& spec, const Client& client, const Namespace& home) {
  if (spec.restrictions.empty()) return nullptr;
  for (const LimitLayers& layers : {LimitLayers(spec, client), LimitLayers(spec, client.tenant),
                                    LimitLayers(spec, home), LimitLayers(spec, home.tenant)}) {
    if (const Restriction* suspension = layers.suspension()) return suspension;
  }
  return nullptr;
}

bool is_target_text(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string describe_suspension(const Restriction& suspension) {
  const std::string& target = suspension.target;
  const Scope scope = target.ends_with('*')                   ? Scope::tenant
                      : target.find('/') != std::string::npos ? Scope::space
                                                              : Scope::client;
  return fmt::format("{} {} is suspended{}{}", name_of(scope),
                     scope == Scope::tenant ? suspension.tenant : target,
                     suspension.reason.empty() ? "" : ": ", suspension.reason);
}

}  // namespace tenantry
