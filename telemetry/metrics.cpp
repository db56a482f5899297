#include "telemetry/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <span>

#include "base/process.h"
#include "telemetry/log.h"

namespace tenantry {
namespace {

using Threads = std::span<const ThreadCounters* const>;

constexpr double microseconds_per_second = 1e6;

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

class Page {
 public:
  /// Starts a family, to which the samples that follow belong.
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }
  template <typename Number>
  void sample(std::string_view labels, Number value, std::string_view suffix = "") {
    fmt::format_to(std::back_inserter(text_), "{}{}{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{",
                   labels, labels.empty() ? "" : "}", value);
  }
  template <typename Number>
  void single(std::string_view name, std::string_view type, std::string_view help, Number value) {
    family(name, type, help);
    sample("", value);
  }
  std::string text() const { return fmt::to_string(text_); }

 private:
  std::string_view name_;
  fmt::memory_buffer text_;
};

struct HomeFamily {
  Counter HomeCounters::*counter;
  std::string_view name;
  std::string_view type;
  std::string_view help;
};

constexpr std::array<HomeFamily, 8> home_families{{
    {&HomeCounters::requests, "tenantry_requests_total", "counter",
     "Requests from clients that have logged in."},
    {&HomeCounters::produced_bytes, "tenantry_produced_bytes_total", "counter", "Bytes of Produce requests."},
    {&HomeCounters::fetched_bytes, "tenantry_fetched_bytes_total", "counter",
     "Bytes of Fetch and ShareFetch replies."},
    {&HomeCounters::refusals, "tenantry_refusals_total", "counter",
     "Names and requests that the policy refused."},
    {&HomeCounters::throttles, "tenantry_throttles_total", "counter",
     "Times that a quota on a rate made a client wait."},
    {&HomeCounters::throttle_microseconds, "tenantry_throttle_seconds_total", "counter",
     "Waits that quotas on rates imposed."},
    {&HomeCounters::connections, "tenantry_connections", "gauge", "Open connections that have logged in."},
    {&HomeCounters::refused_connections, "tenantry_refused_connections_total", "counter",
     "Logins turned away by the connection quota."},
}};

void write_homes(Page& page, Threads threads, const Policy& policy) {
  std::map<std::string, std::array<uint64_t, home_families.size()>> homes;
  for (const ThreadCounters* thread : threads) {
    thread->for_each_home([&](const std::string& id, const HomeCounters& counters) {
      if (policy.find_namespace(id) == nullptr) return;
      auto& totals = homes[label("namespace", id)];
      for (size_t index = 0; index < totals.size(); ++index)
        totals[index] += (counters.*home_families[index].counter).value();
    });
  }
  for (size_t index = 0; index < home_families.size(); ++index) {
    const HomeFamily& family = home_families[index];
    page.family(family.name, family.type, family.help);
    for (const auto& [labels, totals] : homes) {
      if (family.counter == &HomeCounters::throttle_microseconds) {
        page.sample(labels, static_cast<double>(totals[index]) / microseconds_per_second);
      } else {
        page.sample(labels, totals[index]);
      }
    }
  }
}

void write_quotas(Page& page, const std::vector<QuotaUse>& quotas) {
  const auto labels_of = [](const QuotaUse& quota) {
    const AccountKey& account = quota.account;
    return fmt::format("{},{},{}{}{}", label("quota", quota.key->name),
                       label("scope", name_of(account.scope())), label("tenant", account.tenant),
                       account.home.empty() ? "" : ',' + label("namespace", account.home),
                       account.login.empty() ? "" : ',' + label("client", account.login));
  };
  page.family("tenantry_quota_limit", "gauge", "The quota in force.");
  for (const QuotaUse& quota : quotas) page.sample(labels_of(quota), quota.limit);
  page.family("tenantry_quota_used", "gauge", "Its use, over all the replicas that this one hears from.");
  for (const QuotaUse& quota : quotas) {
    if (quota.used) page.sample(labels_of(quota), *quota.used);
  }
}

void write_holdings(Page& page, const ScrapeInput& input) {
  page.family("tenantry_stored_bytes", "gauge", "The namespace's topics on the brokers' disks, all copies.");
  for (const auto& [space, bytes] : input.stored_bytes) page.sample(label("namespace", space), bytes);
  page.family("tenantry_group_lag", "gauge", "Records beyond the group's committed offsets.");
  for (const GroupLag& lag : input.lags)
    page.sample(label("namespace", lag.space) + ',' + label("group", lag.group), lag.records);
}

void write_connections(Page& page, Threads threads, const Limits& limits) {
  const auto total = [&](Counter ThreadCounters::*counter) {
    uint64_t sum = 0;
    for (const ThreadCounters* thread : threads) sum += (thread->*counter).value();
    return sum;
  };
  page.single("tenantry_open_connections", "gauge", "Client connections, logged in or not.",
              total(&ThreadCounters::connections));
  page.single("tenantry_max_connections", "gauge", "The limit on client connections.", limits.connections);
  page.single("tenantry_logins_total", "counter", "Connections that have logged in.",
              total(&ThreadCounters::logins));
  page.single("tenantry_failed_logins_total", "counter", "Logins that failed.",
              total(&ThreadCounters::failed_logins));
  page.single("tenantry_connection_faults_total", "counter", "Connections closed for a fault or a limit.",
              total(&ThreadCounters::faulty_closes));
}

void write_latencies(Page& page, Threads threads) {
  page.family("tenantry_request_duration_seconds", "histogram",
              "From the end of a request to the end of the broker's reply.");
  constexpr auto& bounds = Latencies::bounds_in_microseconds;
  for (const ApiSchema& api : all_apis) {
    std::array<uint64_t, bounds.size() + 1> within{};
    uint64_t microseconds = 0;
    for (const ThreadCounters* thread : threads) {
      const Latencies& latencies = thread->latencies_of(api);
      uint64_t so_far = 0;
      for (size_t index = 0; index < within.size(); ++index) {
        so_far += latencies.buckets[index].value();
        within[index] += so_far;
      }
      microseconds += latencies.microseconds.value();
    }
    if (within.back() == 0) continue;
    const std::string labels = label("api", api.name);
    for (size_t index = 0; index < bounds.size(); ++index) {
      const double bound = static_cast<double>(bounds[index]) / microseconds_per_second;
      page.sample(fmt::format("{},le=\"{}\"", labels, bound), within[index], "_bucket");
    }
    page.sample(labels + ",le=\"+Inf\"", within.back(), "_bucket");
    page.sample(labels, static_cast<double>(microseconds) / microseconds_per_second, "_sum");
    page.sample(labels, within.back(), "_count");
  }
}

void write_clusters(Page& page, const ScrapeInput& input) {
  page.family("tenantry_cluster_up", "gauge", "Whether any broker of the cluster answered the last check.");
  for (const auto& [name, brokers] : input.brokers) {
    const auto answers = [](const auto& broker) { return broker.second; };
    page.sample(label("cluster", name), std::ranges::any_of(brokers, answers) ? 1 : 0);
  }
  page.family("tenantry_broker_up", "gauge", "Whether the broker answered the last check.");
  for (const auto& [name, brokers] : input.brokers) {
    for (const auto& [id, is_up] : brokers)
      page.sample(label("cluster", name) + ',' + label("broker", std::to_string(id)), is_up ? 1 : 0);
  }
  page.family("tenantry_unserved_brokers", "gauge", "Brokers that have no port on the listener.");
  for (const auto& [listener, count] : input.unserved_brokers)
    page.sample(label("listener", listener), count);
}

void write_failovers(Page& page, const std::vector<FailoverStatus>& failovers) {
  const auto of = [](const FailoverStatus& status) {
    return label("listener", status.listener->bind.text());
  };
  page.family("tenantry_failover_active", "gauge", "Whether the cluster takes the listener's writes.");
  for (const FailoverStatus& status : failovers) {
    const std::vector<std::string>& clusters = status.listener->clusters;
    for (size_t index = 0; index < clusters.size(); ++index)
      page.sample(of(status) + ',' + label("cluster", clusters[index]), index == status.active ? 1 : 0);
  }
  page.family("tenantry_failed_over", "gauge",
              "Whether another cluster than its first takes the listener's writes.");
  for (const FailoverStatus& status : failovers) page.sample(of(status), status.active > 0 ? 1 : 0);
  page.family("tenantry_failover_pinned", "gauge", "Whether an operator has chosen the listener's cluster.");
  for (const FailoverStatus& status : failovers) page.sample(of(status), status.is_pinned ? 1 : 0);
  page.family("tenantry_failover_switches_total", "counter",
              "Times that the listener has changed its cluster.");
  for (const FailoverStatus& status : failovers) page.sample(of(status), status.switches);
}

void write_issuer(Page& page, const IssuerStatus& issuer) {
  page.single("tenantry_oauth_keys_up", "gauge", "0 if the last read of an issuer's keys failed.",
              issuer.is_up ? 1 : 0);
  page.family("tenantry_oauth_key_read_failures_total", "counter", "Reads of the issuer's keys that failed.");
  for (const auto& [cause, count] : issuer.failures) page.sample(label("cause", cause), count);
}

void write_schemas(Page& page, const SchemaTraffic& traffic) {
  page.family("tenantry_schema_requests_total", "counter", "Requests to the schema registry's front door.");
  for (const auto& [key, count] : traffic.requests)
    page.sample(label("namespace", key.first) + ',' + label("result", key.second), count);
  page.single("tenantry_schema_failed_logins_total", "counter", "Logins that failed there.",
              traffic.failed_logins);
  page.single("tenantry_schema_registry_up", "gauge",
              "0 if the registry failed the last request that called it.", traffic.is_up ? 1 : 0);
}

Clock::duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void write_process(Page& page) {
  page.single("tenantry_log_lines_dropped_total", "counter",
              "Log lines lost because standard error did not take them.", dropped_log_lines());
  page.family("tenantry_build_info", "gauge", "The version that is running.");
  page.sample(label("version", TENANTRY_VERSION), 1);
  const ProcessUse use = process_use();
  page.single("process_start_time_seconds", "gauge", "When the process started, in Unix time.",
              use.started_at);
  page.single("process_cpu_seconds_total", "counter", "User and system CPU time.", use.cpu_seconds);
  if (use.resident_bytes)
    page.single("process_resident_memory_bytes", "gauge", "Resident memory.", *use.resident_bytes);
  if (use.open_files) page.single("process_open_fds", "gauge", "Open file descriptors.", *use.open_files);
  page.single("process_max_fds", "gauge", "The limit on open file descriptors.", use.max_files);
}

}  // namespace

ThreadCounters& Metrics::add_thread() {
  const std::lock_guard lock(mutex_);
  return threads_.emplace_back();
}

std::vector<const ThreadCounters*> Metrics::threads() const {
  const std::lock_guard lock(mutex_);
  std::vector<const ThreadCounters*> all;
  all.reserve(threads_.size());
  for (const ThreadCounters& thread : threads_) all.push_back(&thread);
  return all;
}

void Metrics::count_reload(bool accepted) {
  last_reload_accepted_ = accepted;
  ++(accepted ? accepted_reloads_ : refused_reloads_);
}

std::map<std::string, Usage> Metrics::usage() const {
  std::map<std::string, Usage> homes;
  for (const ThreadCounters* thread : threads()) {
    thread->for_each_home([&](const std::string& id, const HomeCounters& counters) {
      Usage& home = homes[id];
      home.produced_bytes += counters.produced_bytes.value();
      home.fetched_bytes += counters.fetched_bytes.value();
      home.requests += counters.requests.value();
      home.connections += static_cast<int64_t>(counters.connections.value());
    });
  }
  return homes;
}

Clock::duration Metrics::stalled_for() const {
  const Clock::time_point now = Clock::now();
  return now - std::min(turned_at_.load(), now);
}

std::string Metrics::render(const Config& config, const ScrapeInput& input) const {
  constexpr std::chrono::milliseconds slow{10};
  const std::lock_guard lock(page_mutex_);
  if (Clock::now() < page_expires_) return page_;
  const Clock::duration before = thread_cpu_time();
  page_ = render_anew(config, input);
  if (const Clock::duration cost = thread_cpu_time() - before; cost > slow)
    page_expires_ = Clock::now() + 10 * cost;
  return page_;
}

std::string Metrics::render_anew(const Config& config, const ScrapeInput& input) const {
  const std::vector<const ThreadCounters*> all = threads();
  Page page;
  write_homes(page, all, *config.policy);
  if (input.quotas) write_quotas(page, input.quotas());
  if (config.usage) write_holdings(page, input);
  write_connections(page, all, config.limits);
  write_latencies(page, all);
  write_clusters(page, input);
  if (!input.failovers.empty()) write_failovers(page, input.failovers);
  if (input.issuer) write_issuer(page, *input.issuer);
  if (input.schemas) write_schemas(page, *input.schemas);
  page.family("tenantry_reloads_total", "counter", "Attempts to reload the policy files.");
  page.sample(label("result", "accepted"), accepted_reloads_.load());
  page.sample(label("result", "refused"), refused_reloads_.load());
  page.single("tenantry_last_reload_successful", "gauge",
              "0 while the policy files are not the ones in force.", last_reload_accepted_ ? 1 : 0);
  page.single("tenantry_namespaces", "gauge", "Namespaces in the policy.",
              config.policy->spec().namespaces.size());
  page.single("tenantry_clients", "gauge", "Clients in the policy.", config.policy->client_count());
  for (const Gauge& gauge : input.gauges)
    page.single(gauge.name, gauge.name.ends_with("_total") ? "counter" : "gauge", gauge.help, gauge.value);
  page.single("tenantry_event_loop_stall_seconds", "gauge",
              "How long ago the slowest event loop last turned.",
              std::chrono::duration<double>(stalled_for()).count());
  write_process(page);
  return page.text();
}

}  // namespace tenantry
