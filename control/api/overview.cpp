// Routes about the proxy as a whole.
#include <fmt/core.h>

#include <algorithm>

#include "control/api/handlers.h"
#include "control/inspect/explain.h"

namespace tenantry::api {
namespace {

/// A login can pass to another tenant, and what was refused to its earlier client does not go with it.
bool sees_refusal(const Call& call, const RecentRefusal& refusal) {
  const Client* client = call.policy().find_client_or_user(refusal.login);
  if (!call.is_tenant_scoped()) return true;
  // A client that an OAuth rule has made is known only by its home.
  if (client == nullptr) return !refusal.home.empty() && call.sees(refusal.home);
  return call.sees_tenant(client->tenant) && (refusal.home.empty() || call.sees(refusal.home));
}

Json describe(const Call& call, const RecentRefusal& refusal) {
  return {{"time", refusal.time},
          {"event", refusal.event},
          {"login", refusal.login},
          {"address", refusal.address},
          {"home", refusal.home},
          {"api", refusal.api},
          {"name", refusal.name},
          {"error", refusal.error},
          {"reason", call.is_tenant_scoped() ? refusal.tenant_reason : refusal.reason}};
}

/// All that the console shows of it, and its client's other logins.
std::string searched_in(const Call& call, const RecentRefusal& refusal) {
  std::string text = refusal.login.empty() ? "unknown" : "";
  const Json shown = describe(call, refusal);
  for (const Json& part : shown) text += part.is_string() ? '\n' + part.get<std::string>() : "";
  std::string event = refusal.event;
  std::ranges::replace(event, '_', ' ');
  text += ".\n" + event;
  const Client* client = call.policy().find_client(refusal.login);
  if (client == nullptr) return text;
  for (const std::string& login : logins_of(*client, call.policy().spec())) text += '\n' + login;
  return text + '\n' + client->home;
}

}  // namespace

Json who_am_i(Call& call) {
  const SharedSpec& spec = call.policy().spec();
  return {{"name", call.who.name},
          {"role", std::string(role_names.at(static_cast<size_t>(call.who.role)))},
          {"tenant", or_null(call.who.tenant)},
          {"state", call.store.has_state()},
          {"usage", call.effective->files->usage.has_value()},
          {"schemas", call.effective->files->schema_registry.has_value()},
          {"clusters", call.admins.clusters()},
          {"defaults", {{"tenant", spec.default_tenant}, {"vertical", spec.default_vertical}}},
          {"version", TENANTRY_VERSION}};
}

Json explain_name(Call& call) {
  const std::string login = call.required_parameter("login");
  const std::string name = call.required_parameter("name");
  if (call.is_tenant_scoped()) call.client_in(call.policy(), login);
  const Kind kind = call.flag_parameter("subject") ? Kind::subject : Kind::topic;
  return explain(call.effective->config->policy, login, name, call.who.tenant, kind);
}

Json list_refusals(Call& call) {
  const std::vector<RecentRefusal> refusals = call.data_plane.audit_log().recent_refusals();
  std::vector<Row> rows;
  for (const RecentRefusal& refusal : refusals) {
    if (!sees_refusal(call, refusal)) continue;
    rows.push_back({fmt::format("{:016x}", ~refusal.number), [&] { return describe(call, refusal); },
                    call.parameter("q") ? searched_in(call, refusal) : ""});
  }
  return call.page(std::move(rows));
}

}  // namespace tenantry::api
