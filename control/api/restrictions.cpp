// Routes that suspend, throttle and resume a tenant, a namespace or a client.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/units.h"
#include "config/document/json_document.h"
#include "config/sections/limit_values.h"
#include "control/api/handlers.h"
#include "control/inspect/limit_view.h"
#include "control/policy/tenant_bounds.h"

namespace tenantry::api {
namespace {

using std::chrono::milliseconds;

bool names_client(const std::string& target) {
  return target.find('/') == std::string::npos;
}

/// The body's target, if the operator's role and tenant allow it.
std::string target_in(const Call& call) {
  std::string target = call.required_text("target");
  if (names_client(target)) {
    if (call.who.role < OperatorRole::admin)
      throw ApiError(Status::forbidden, "this needs the role admin when its target is a client", no_tenant());
  } else if (!parse_namespace_pattern(target)) {
    bad_request(fmt::format(R"({} is no target; write "tenant/*", "tenant/namespace" or a login)",
                            printable(target)));
  } else {
    call.require_access_to(target);
  }
  return target;
}

/// Nothing lists the subjects that rules let in, so any word may be one.
bool may_be_subject(const Call& call, const Policy& policy, const std::string& login) {
  const Client* client = policy.find_client(login);
  if ((client != nullptr && call.sees_tenant(client->tenant)) || !is_target_text(login) ||
      login.ends_with('*') || login.size() > longest_subject)
    return false;
  return std::ranges::any_of(call.effective->files->oauth, [&](const OAuthConfig& issuer) {
    return issuer.trust.makes_clients() &&
           (!call.is_tenant_scoped() || issuer.trust.may_name(call.who.tenant));
  });
}

/// Throws unless the target exists.
LimitLayers find_target(const Call& call, const Draft& draft, const std::string& target) {
  const Policy& policy = *draft.before().declared;
  if (const Client* user = draft.before().policy().find_user(target);
      user != nullptr && call.sees_tenant(user->tenant))
    return {policy.spec(), *user};
  if (names_client(target) && may_be_subject(call, policy, target))
    return LimitLayers::of_subject(policy.spec(), call.who.tenant, target);
  if (names_client(target)) return {policy.spec(), call.client_to_change(draft, target)};
  if (!target.ends_with('*')) return {policy.spec(), namespace_in(policy, target)};
  const std::string tenant = tenant_in(target);
  if (!policy.has_namespace({tenant}) && !policy.spec().tenants.contains(tenant) &&
      std::ranges::none_of(policy.clients(), [&](const Client& client) { return client.tenant == tenant; }))
    throw ApiError(Status::not_found, "there is no tenant " + printable(tenant), {tenant});
  return {policy.spec(), tenant};
}

/// It reaches clients' logs, and must fit the audit log's line.
std::string reason_in(const Call& call) {
  constexpr size_t longest = 500;
  std::string reason = call.text_in_body("reason").value_or("");
  if (reason.size() > longest ||
      std::ranges::any_of(reason, [](unsigned char c) { return c < ' ' || c == 0x7F; }))
    bad_request(fmt::format(R"("reason" must be one line of at most {} bytes)", longest));
  return reason;
}

std::optional<milliseconds> length_in(const Call& call) {
  const Json given = call.body.value("for", Json());
  if (given.is_null()) return std::nullopt;
  const std::string text = given.is_string() ? given.get<std::string>() : text_of(given);
  const std::optional<std::chrono::seconds> length = parse_duration(text);
  if (!length || length->count() == 0 || *length > longest_throttle) {
    bad_request(fmt::format(R"("for" is {}; give from 1s to {}d, in s, m, h or d, such as "90s" or "1h30m")",
                            printable(text), longest_throttle.count()));
  }
  return *length;
}

Quota throttled_quota_in(const Call& call, Scope scope) {
  const Json given = call.body.value("quota", Json());
  if (!given.is_object()) bad_request(R"("quota" must be an object, such as {"requests_per_second": 100})");
  Report report;
  Quota quota;
  if (const std::optional<Node> node = parse_json_object(text_of(given), "quota", report))
    read_quota({&*node, report}, scope, quota, !call.effective->files->usage);
  throw_faults(Status::bad_request, report.take_faults("the throttle", call.who.tenant));
  if (quota == Quota{}) bad_request(R"("quota" is empty; give at least one limit)");
  for (const QuotaKey& key : quota_keys) {
    if (quota.*key.member == unlimited)
      bad_request(fmt::format(R"(a throttle cannot make "{}" unlimited; `resume` ends one)", key.name));
  }
  return quota;
}

Restriction restriction_on(const Call& call, const LimitLayers& layers) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.tenant = layers.tenant(),
          .target = layers.target(),
          .by_tenant = call.is_tenant_scoped(),
          .reason = reason_in(call),
          .since = std::chrono::duration_cast<milliseconds>(now).count()};
}

/// Those that the operator may see.
std::vector<Restriction> restrictions_on(const Call& call, const Policy& policy, const std::string& target) {
  std::vector<Restriction> found;
  for (auto [next, end] = policy.spec().restrictions.equal_range(target); next != end; ++next) {
    if (call.sees_tenant(next->second.tenant)) found.push_back(next->second);
  }
  return found;
}

Json describe_target(const Call& call, const std::string& target) {
  Json restrictions = Json::array();
  for (const Restriction& one : restrictions_on(call, call.policy(), target))
    restrictions.push_back(describe_restriction(one));
  return {{"target", target}, {"restrictions", std::move(restrictions)}};
}

}  // namespace

void end_restrictions(const Call& call, Draft& draft, const std::string& tenant, const std::string& target) {
  for (const auto& [record, one] : draft.before().state->overlay->restrictions) {
    if (one.tenant == tenant && one.target == target && (one.by_tenant || !call.is_tenant_scoped()))
      draft.erase(record);
  }
}

bool throttle_only_lowers(const Call& call) {
  const LimitLayers layers = find_target(call, Draft(call.effective), target_in(call));
  const Quota quota = throttled_quota_in(call, layers.scope());
  return std::ranges::all_of(quota_keys, [&](const QuotaKey& key) {
    const Limit held = layers.limit(key);
    const std::optional<int64_t>& asked = quota.*key.member;
    // With an end, it could cut short the throttle that it replaces.
    return !asked || (*asked <= held.value.value_or(INT64_MAX) &&
                      !(held.source == Limit::Source::throttle && length_in(call)));
  });
}

Json list_restrictions(Call& call) {
  std::vector<Row> rows;
  for (const auto& entry : call.policy().spec().restrictions) {
    const Restriction& one = entry.second;
    if (call.sees_tenant(one.tenant))
      rows.push_back({key::restriction(one), [&] { return describe_restriction(one); }, one.target});
  }
  return call.page(std::move(rows));
}

Json suspend_target(Call& call) {
  call.allow_only({"target", "reason"});
  std::string target;
  call.change_policy([&](Draft& draft) {
    const Restriction suspension = restriction_on(call, find_target(call, draft, target_in(call)));
    target = suspension.target;
    draft.put(key::restriction(suspension), object_for(suspension));
  });
  return describe_target(call, target);
}

Json throttle_target(Call& call) {
  call.allow_only({"target", "quota", "for", "reason"});
  const std::optional<milliseconds> length = length_in(call);
  std::string target;
  call.change_policy([&](Draft& draft) {
    const LimitLayers layers = find_target(call, draft, target_in(call));
    const Quota quota = throttled_quota_in(call, layers.scope());
    Restriction throttle = restriction_on(call, layers);
    if (length) throttle.until = throttle.since + length->count();
    target = throttle.target;
    for (const QuotaKey& limited : quota_keys) {
      if (!(quota.*limited.member)) continue;
      throttle.key = limited.name;
      throttle.value = *(quota.*limited.member);
      const int64_t given = layers.platform_limit(limited).value.value_or(INT64_MAX);
      if (throttle.by_tenant && throttle.value > given)
        forbid(call.who.tenant, fmt::format("raise {} above {}", limited.name, given));
      draft.put(key::restriction(throttle), object_for(throttle));
    }
  });
  return describe_target(call, target);
}

Json resume_target(Call& call) {
  call.allow_only({"target", "reason"});
  reason_in(call);  // only the audit log keeps it
  std::string target;
  call.change_policy([&](Draft& draft) {
    const Policy& policy = *draft.before().declared;
    target = target_in(call);
    // A restriction outlasts its target, and can still be ended.
    if (restrictions_on(call, policy, target).empty()) target = find_target(call, draft, target).target();
    const std::vector<Restriction> imposed = restrictions_on(call, policy, target);
    for (const Restriction& one : imposed) {
      if (one.by_tenant || !call.is_tenant_scoped()) draft.erase(key::restriction(one));
    }
    if (!imposed.empty() && draft.records().empty())
      forbid(call.who.tenant, "end what the platform has imposed");
  });
  return describe_target(call, target);
}

}  // namespace tenantry::api
