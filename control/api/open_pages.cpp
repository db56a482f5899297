#include "control/api/open_pages.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/process.h"
#include "control/api/assets.h"
#include "control/usage/quota_use.h"
#include "schemas/front_door.h"
#include "tenancy/login/issuers.h"

namespace tenantry {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view description_path = "/api/v1/openapi.json";

/// Empty while every worker turns, and the loop that accepts.
std::string stall_in(const ApiServices& context) {
  constexpr std::chrono::seconds longest_stall{10};
  const auto stall = std::chrono::floor<std::chrono::seconds>(context.data_plane.metrics().stalled_for());
  return stall < longest_stall ? "" : fmt::format("a worker has not turned for {} s", stall.count());
}

HttpReply liveness(const ApiServices& context) {
  const std::string stall = stall_in(context);
  if (stall.empty()) return {Status::ok, std::string(plain_text), "ok\n"};
  return {Status::unavailable, std::string(plain_text), stall + '\n'};
}

/// A far site must stay in service while the near one is down, so one cluster to serve is enough.
std::vector<std::string> reasons_not_ready(const ApiServices& context) {
  std::vector<std::string> reasons;
  if (context.data_plane.is_draining()) reasons.emplace_back("the proxy is stopping");
  if (std::string stall = stall_in(context); !stall.empty()) reasons.push_back(std::move(stall));
  if (lacks_descriptors()) reasons.emplace_back("the proxy has run out of file descriptors");
  if (std::string fault = context.store.fault(); !fault.empty()) reasons.push_back(std::move(fault));
  const std::shared_ptr<const EffectiveConfig> effective = context.store.effective();
  std::set<std::string> unserved;
  const auto serves = [&](const ListenerConfig& listener) {
    if (context.data_plane.serves(listener)) return true;
    for (const std::string& cluster : listener.clusters) {
      unserved.insert(
          count_reachable(context.data_plane.brokers_of(cluster).view().get()) == 0
              ? fmt::format("cluster {} cannot be reached", cluster)
              : fmt::format("listener {} has no port for any broker that answers", listener.bind.text()));
    }
    return false;
  };
  if (std::ranges::none_of(effective->files->listeners, serves))
    reasons.insert(reasons.end(), unserved.begin(), unserved.end());
  if (reasons.empty() && !context.data_plane.is_listening()) reasons.emplace_back("the proxy is starting");
  return reasons;
}

HttpReply readiness(const ApiServices& context) {
  const std::vector<std::string> reasons = reasons_not_ready(context);
  if (!reasons.empty())
    return {Status::unavailable, std::string(plain_text), fmt::format("{}\n", fmt::join(reasons, "\n"))};
  std::string text = "ready\n";
  if (const std::optional<StateAge> age = context.store.age(); age && age->is_cached)
    text += fmt::format("the state comes from the cache, and is {} s old\n", age->unconfirmed_for.count());
  return {Status::ok, std::string(plain_text), std::move(text)};
}

ScrapeInput scrape_data_plane(DataPlane& data_plane, const Config& config) {
  ScrapeInput input;
  for (const ClusterConfig& cluster : config.clusters) {
    std::map<int32_t, bool>& brokers = input.brokers[cluster.name];
    if (const auto view = data_plane.brokers_of(cluster.name).view()) {
      for (const auto& [id, broker] : view->brokers) brokers[id] = broker.reachable;
    }
  }
  for (size_t index = 0; index < config.listeners.size(); ++index) {
    const ListenerConfig& listener = config.listeners[index];
    input.unserved_brokers[listener.bind.text()] = data_plane.count_unserved_brokers(listener);
    if (listener.placement != Placement::failover) continue;
    const Failover::Status status = data_plane.failover_of(index).status(Clock::now());
    input.failovers.push_back({&listener, status.active, status.is_pinned, status.switches});
  }
  if (const std::shared_ptr<const Issuers> issuers = data_plane.authorities().issuers) {
    const KeyStatus keys = issuers->key_status();
    input.issuer = IssuerStatus{keys.is_up, keys.failed_reads};
  }
  return input;
}

void add_census(const Census& census, ScrapeInput& input, std::vector<Gauge>& gauges) {
  for (const auto& [account, holding] : census.holdings) {
    if (account.scope() == Scope::space && holding.knows_storage)
      input.stored_bytes.emplace(account.home, holding.stored_bytes);
  }
  input.lags = census.lags;
  gauges.push_back({"tenantry_storage_known", "Whether every namespace's stored bytes are known.",
                    census.knows_storage ? 1.0 : 0.0});
  gauges.push_back({"tenantry_group_lag_left_out", "Groups beyond the cap on tenantry_group_lag.",
                    static_cast<double>(census.lags_left_out)});
}

HttpReply metrics(const ApiServices& context) {
  const std::shared_ptr<const EffectiveConfig> effective = context.store.effective();
  ScrapeInput input = scrape_data_plane(context.data_plane, *effective->config);
  const AuditLog& audit_log = context.data_plane.audit_log();
  std::vector<Gauge> gauges{
      {"tenantry_ready", "Whether /readyz answers 200.", reasons_not_ready(context).empty() ? 1.0 : 0.0},
      {"tenantry_audit_log_up", "Whether the audit log can be written.", audit_log.is_failing() ? 0.0 : 1.0},
      {"tenantry_audit_lines_dropped_total", "Audit lines left out for their rate, or for a full queue.",
       static_cast<double>(audit_log.dropped_lines())}};
  if (context.store.has_state()) {
    const TopicRegistrar::LastRescan rescan = context.registrar.last_rescan();
    const std::optional<StateAge> age = context.store.age();
    if (age) {
      gauges.push_back({"tenantry_state_age_seconds",
                        "Since the state was last seen to match the state topic.",
                        static_cast<double>(age->unconfirmed_for.count())});
    }
    gauges.insert(
        gauges.end(),
        {{"tenantry_state_caught_up", "Whether the state topic has been read, with every record understood.",
          context.store.fault().empty() && age && !age->is_cached ? 1.0 : 0.0},
         {"tenantry_topic_records", "Topic records, active or not.",
          static_cast<double>(effective->state->topics.size())},
         {"tenantry_last_rescan_timestamp_seconds", "When this replica last finished a rescan.",
          static_cast<double>(rescan.time)},
         {"tenantry_unowned_topics", "Topics that the last rescan found in no namespace.",
          static_cast<double>(rescan.unowned)}});
  }
  if (effective->files->usage) {
    const DemandTracker::Coverage coverage = context.demand.coverage(Clock::now());
    gauges.insert(
        gauges.end(),
        {{"tenantry_demand_exchange_up", "Whether this replica's reports come back from the demand topic.",
          coverage.is_in_touch ? 1.0 : 0.0},
         {"tenantry_demand_replicas", "Replicas that this one hears from, itself included.",
          static_cast<double>(coverage.replicas)},
         {"tenantry_demand_damaged_records_total", "Records of the demand topic that were passed over.",
          static_cast<double>(context.demand.damaged_records())},
         {"tenantry_usage_up", "Whether this replica can write its usage.",
          context.usage_recorder.is_saving() ? 1.0 : 0.0},
         {"tenantry_usage_damaged_records_total", "Usage records that were passed over.",
          static_cast<double>(context.usage_index.damaged_records())}});
  }
  const std::shared_ptr<const Census> census = context.census.latest();
  if (census) add_census(*census, input, gauges);
  input.gauges = std::move(gauges);
  if (context.front_door != nullptr) input.schemas = context.front_door->traffic();
  input.quotas = [&] {
    return list_quota_use(*effective, context.demand, census.get(), IdleClientQuotas::left_out);
  };
  return {Status::ok, "text/plain; version=0.0.4; charset=utf-8",
          context.data_plane.metrics().render(*effective->config, input)};
}

std::string content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/json";
}

HttpReply page_at(const ApiServices& context, std::string_view path) {
  if (path == "/healthz") return liveness(context);
  if (path == "/readyz") return readiness(context);
  if (path == "/metrics") return metrics(context);
  const std::string_view name = path == "/"                ? "index.html"
                                : path == description_path ? "openapi.json"
                                                           : path.substr(path.starts_with('/') ? 1 : 0);
  const auto asset = std::ranges::find(all_assets(), name, &Asset::name);
  if (asset == all_assets().end())
    return error_reply(Status::not_found, "there is nothing at " + printable(path));
  return {Status::ok, content_type_of(name), std::string(asset->content)};
}

}  // namespace

std::optional<HttpReply> serve_open_page(const ApiServices& context, const HttpRequest& request) {
  const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  if (path.starts_with("/api/") && path != description_path) return std::nullopt;
  HttpReply reply = page_at(context, path);
  if (request.method == "GET" || reply.status == Status::not_found) return reply;
  reply = error_reply(Status::method_not_allowed, "this page takes only GET");
  reply.more_headers["Allow"] = "GET";
  return reply;
}

}  // namespace tenantry
