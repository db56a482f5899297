// Routes for who uses the most now, and for each quota beside its use.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "control/api/handlers.h"
#include "control/usage/quota_use.h"
#include "tenancy/principal.h"

namespace tenantry::api {
namespace {

struct Ranked {
  double weight;
  Json row;
};

double to_tenths(double value) {
  return std::round(value * 10) / 10;
}

Json with_coverage(const Call& call, Json reply) {
  const DemandTracker::Coverage coverage = call.demand.coverage(Clock::now());
  reply["replicas"] = coverage.replicas;
  reply["all_replicas"] = coverage.is_in_touch;
  return reply;
}

std::vector<Ranked> rank_accounts(const Call& call, Scope scope) {
  // About what a broker spends on a request, in bytes that it could have moved instead.
  constexpr double request_weight = 1000;
  std::vector<Ranked> ranked;
  for (const auto& [account, use] : call.demand.accounts(Clock::now())) {
    const double produced = use.rates[QuotaType::produce];
    const double fetched = use.rates[QuotaType::fetch];
    const double requests = use.rates[QuotaType::request];
    const double weight = produced + fetched + request_weight * requests;
    if (account.scope() != scope || weight == 0 || !may_read(call.who.tenant, account.about())) continue;
    Json row = scope == Scope::client ? Json{{"client", account.login}} : Json::object();
    row.update({{"namespace", account.home},
                {"produce_bytes_per_second", std::llround(produced)},
                {"fetch_bytes_per_second", std::llround(fetched)},
                {"requests_per_second", to_tenths(requests)}});
    ranked.push_back({weight, std::move(row)});
  }
  return ranked;
}

std::vector<Ranked> rank_topics(const Call& call) {
  if (!call.effective->files->usage) {
    throw ApiError(Status::conflict,
                   "topics' traffic is counted only with [usage]; add that table to the policy file",
                   no_tenant());
  }
  std::vector<Ranked> ranked;
  for (const auto& [name, use] : call.demand.topics(Clock::now())) {
    const Owner owner = call.policy().owner_of(Kind::topic, ClusterNameView(name));
    if (owner.space == nullptr || !call.sees_tenant(owner.space->tenant)) continue;
    ranked.push_back({use.produced + use.fetched,
                      {{"topic", owner.space->id() + '/' + local_name_of(owner, ClusterNameView(name))},
                       {"cluster_name", name},
                       {"namespace", owner.space->id()},
                       {"produce_bytes_per_second", std::llround(use.produced)},
                       {"fetch_bytes_per_second", std::llround(use.fetched)}}});
  }
  return ranked;
}

Json describe_quota(const QuotaUse& quota) {
  const double used = to_tenths(quota.used.value_or(0));
  const bool is_whole = quota.key->has(QuotaKey::size) || used == std::round(used);
  return {{"target", quota.account.target()},
          {"scope", name_of(quota.account.scope())},
          {"namespace", or_null(quota.account.home)},
          {"key", quota.key->name},
          {"value", quota.limit},
          {"used", !quota.used ? Json()
                   : is_whole  ? Json(std::llround(used))
                               : Json(used)},
          {"holding", quota.is_holding}};
}

}  // namespace

Json show_top(Call& call) {
  const std::string by = call.parameter("by").value_or("namespace");
  if (by != "namespace" && by != "client" && by != "topic")
    bad_request(fmt::format(R"("by" must be namespace, client or topic, not {})", printable(by)));
  const auto limit = static_cast<size_t>(call.number_parameter("limit", 1, 1'000).value_or(200));
  std::vector<Ranked> ranked =
      by == "topic" ? rank_topics(call) : rank_accounts(call, by == "client" ? Scope::client : Scope::space);
  std::ranges::stable_sort(ranked, std::greater<>(), &Ranked::weight);
  Json items = Json::array();
  for (size_t index = 0; index < std::min(limit, ranked.size()); ++index)
    items.push_back(std::move(ranked[index].row));
  return with_coverage(call, {{"by", by}, {"items", std::move(items)}, {"total", ranked.size()}});
}

Json describe_holding_quotas(const Call& call, const Namespace& home) {
  Json quotas = Json::array();
  for (const QuotaUse& quota : list_holding_quotas(call.policy(), call.demand, home)) {
    if (may_read(call.who.tenant, quota.account.about())) quotas.push_back(describe_quota(quota));
  }
  return quotas;
}

Json list_quotas(Call& call) {
  const std::vector<QuotaUse> quotas =
      list_quota_use(*call.effective, call.demand, call.census.latest().get(), IdleClientQuotas::listed);
  std::vector<Row> rows;
  for (const QuotaUse& quota : quotas) {
    const AccountKey& account = quota.account;
    if (!may_read(call.who.tenant, account.about())) continue;
    rows.push_back({fmt::format("{} {} {} {}", account.tenant, account.home, account.login, quota.key->name),
                    [&] { return describe_quota(quota); }, account.target()});
  }
  Json reply = with_coverage(call, call.page(std::move(rows)));
  reply["shared"] = call.effective->files->usage && call.effective->files->usage->shared_quotas;
  return reply;
}

}  // namespace tenantry::api
