// Routes that compare the policy files with what is in force: export, plan and drift.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/export.h"
#include "control/api/handlers.h"
#include "control/policy/drift.h"
#include "control/policy/file_changes.h"
#include "control/policy/plan.h"

namespace tenantry::api {
namespace {

std::vector<SentFile> files_in(const Json& body) {
  const Json& files = body.contains("files") ? body.at("files") : body;
  const auto is_file = [](const Json& file) {
    return file.size() == 2 && file.contains("name") && file.at("name").is_string() &&
           file.contains("toml") && file.at("toml").is_string();
  };
  if (!files.is_array() || files.empty() || !std::all_of(files.begin(), files.end(), is_file))
    bad_request(R"("files" must be a list of at least one object with the texts "name" and "toml")");
  std::vector<SentFile> texts;
  for (const Json& file : files) {
    // Messages quote it, and are one line.
    std::string name = file.at("name").get<std::string>().substr(0, 255);
    std::ranges::replace_if(
        name, [](unsigned char c) { return c < ' '; }, '?');
    texts.push_back({std::move(name), file.at("toml").get<std::string>()});
  }
  return texts;
}

/// Adds whether each has had traffic in the last few seconds.
void mark_active(const Call& call, Json& disconnected) {
  std::set<std::string> active;
  for (const auto& [account, use] : call.demand.accounts(Clock::now())) active.insert(account.login);
  for (Json& row : disconnected) row["active"] = active.contains(row.at("login").get<std::string>());
}

}  // namespace

Json export_all(Call& call) {
  call.require_platform_operator();
  return {{"toml", export_policy(*call.effective->config)}};
}

Json plan_policy(Call& call) {
  call.require_platform_operator();
  call.allow_only({"files"});
  std::vector<SentFile> proposed = files_in(call.body);
  if (call.store.has_state()) call.effective = call.store.latest();
  // Whoever could compare tokens could also guess at them, past the limit on failed logins.
  Json plan = make_plan({.running = with_files(call.effective, call.file_changes.accepted()),
                         .proposed = std::move(proposed),
                         .compares_tokens = call.who.role == OperatorRole::admin,
                         .take_survey = surveys_through(call.admins, call.effective->files)});
  mark_active(call, plan.at("disconnected"));
  return plan;
}

Json list_drift(Call& call) {
  const std::vector<Drift> found = find_drift(*call.effective);
  std::vector<Row> rows;
  for (const Drift& drift : found) {
    if (!may_read(call.who.tenant, {drift.tenant})) continue;
    rows.push_back(
        {fmt::format("{} {} {}", drift.kind, drift.name, drift.detail.substr(0, 1'000)), [&]() -> Json {
           return {{"kind", drift.kind},
                   {"name", drift.name},
                   {"tenant", or_null(drift.tenant)},
                   {"detail", drift.detail}};
         }});
  }
  return call.page(std::move(rows));
}

}  // namespace tenantry::api
