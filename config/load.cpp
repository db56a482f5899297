#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/document/withholding.h"
#include "config/sections/sections.h"
#include "config/sections/tenants.h"

namespace tenantry {
namespace {

void read_sizes(const Setting& table, Limits& limits) {
  constexpr int64_t smallest = 1024;
  constexpr int64_t largest_request = int64_t{1}
                                      << 30;  // with prefixes added, its length must still fit an int32
  limits.request_bytes =
      table["request_bytes"].size(smallest, largest_request).value_or(limits.request_bytes);
  limits.login_request_bytes = table["login_request_bytes"]
                                   .size(smallest, limits.request_bytes)
                                   .value_or(std::min(limits.login_request_bytes, limits.request_bytes));

  // A namespace may use half of the buffer, and must be able to hold its largest request.
  const int64_t least_buffer = 2 * limits.request_bytes;
  limits.buffered_bytes =
      table["buffered_bytes"].size(1).value_or(std::max(limits.buffered_bytes, least_buffer));
  if (limits.buffered_bytes < least_buffer) {
    table["buffered_bytes"].fault(
        fmt::format(R"("buffered_bytes" must be at least twice "request_bytes", which )"
                    R"(is {}; raise it to {}, or lower "request_bytes")",
                    limits.request_bytes, least_buffer));
  }
}

Limits read_limits(const Setting& table) {
  table.is_table_of("[limits]", {"request_bytes", "login_request_bytes", "buffered_bytes", "login_seconds",
                                 "idle_seconds", "stall_seconds", "session_seconds", "connections",
                                 "connections_per_address", "failed_logins_per_minute"});
  Limits limits;
  read_sizes(table, limits);

  const auto read_time = [&](std::string_view key, int64_t min, std::chrono::seconds& time) {
    constexpr int64_t a_year = int64_t{365} * 24 * 3600;
    time = std::chrono::seconds(table[key].integer(min, a_year).value_or(time.count()));
  };
  read_time("login_seconds", 1, limits.login_time);
  read_time("idle_seconds", 1, limits.idle_time);
  read_time("stall_seconds", 1, limits.stall_time);
  read_time("session_seconds", 0, limits.session_time);

  const auto read_count = [&](std::string_view key, int64_t& count) {
    count = table[key].integer(1, INT32_MAX).value_or(count);
  };
  read_count("connections", limits.connections);
  read_count("connections_per_address", limits.connections_per_address);
  read_count("failed_logins_per_minute", limits.failed_logins_per_minute);
  return limits;
}

std::optional<AuditConfig> read_audit(const Setting& table) {
  if (!table.is_table_of("[audit]", {"file", "lines_per_second"})) return std::nullopt;
  AuditConfig audit;
  audit.file = table["file"].path().value_or("");
  audit.lines_per_second = table["lines_per_second"].integer(1, INT32_MAX).value_or(audit.lines_per_second);
  return audit;
}

unsigned read_threads(const Setting& table) {
  constexpr int64_t most_threads = 1024;
  table.is_table_of("[server]", {"threads"});
  return static_cast<unsigned>(table["threads"].integer(0, most_threads).value_or(0));
}

/// Gives how many tokens are missing. Each has at least one fault.
size_t find_unread_tokens(const std::vector<Setting>& tables, const PolicySpec& spec, Access& access) {
  size_t unread = 0;
  for (size_t index = 0; index < tables.size(); ++index) {
    const size_t missing = tables[index]["tokens"].items().size() - spec.clients[index].tokens.size();
    if (missing > 0) access.clients_with_unread_tokens.insert(spec.clients[index].login());
    unread += missing;
  }
  return unread;
}

void index_policy(Config& config, PolicySpec spec) {
  config.policy = std::make_shared<const Policy>(std::move(spec));
}

/// `complete` is called if there is no fault.
LoadResult load(const Documents& documents,
                const std::function<void(Config&, PolicySpec)>& complete = index_policy) {
  const Report& report = documents.report();
  // Faults that leave no doubt about who is let in.
  size_t harmless = 0;
  const auto apart = [&](const auto& read) {
    const size_t before = report.fault_count();
    read();
    harmless += report.fault_count() - before;
    return report.fault_count() == before;
  };
  auto config = std::make_shared<Config>();
  Access access;
  apart([&] { config->clusters = read_clusters(documents); });
  config->state = read_state(documents.single("state"), config->clusters);
  config->usage = read_usage(documents.single("usage"), config->state);
  PolicySpec spec = read_tenancy(documents, *config);
  apart([&] { check_tenant_counts(documents, spec); });
  if (apart([&] { config->oauth = read_oauth(documents); })) access.oauth = config->oauth;
  if (apart([&] { config->operators = read_operators(documents); })) access.operators = config->operators;
  OpenPorts open_ports;
  apart([&] {
    config->listeners = read_listeners(documents, config->clusters, spec, open_ports);
    config->admin = read_admin(documents.single("admin"), config->has_operators(), open_ports);
    config->schema_registry = read_schema_registry(documents.single("schema_registry"), spec, open_ports);
  });
  config->audit = read_audit(documents.single("audit"));
  config->limits = read_limits(documents.single("limits"));
  config->threads = read_threads(documents.single("server"));

  if (documents.report().fault_count() == 0) config->declarations = keep_declarations(documents);

  if (report.fault_count() > harmless)
    harmless += find_unread_tokens(documents.repeated("client"), spec, access);
  const bool knows_access =
      report.fault_count() == harmless && !config->clusters.empty() && !config->listeners.empty();

  LoadResult result = documents.report().finish();
  if (result.faults.empty()) {
    complete(*config, std::move(spec));
    result.config = std::move(config);
  } else if (knows_access) {
    access.policy = std::make_shared<const Policy>(std::move(spec));
    result.access = std::move(access);
  }
  return result;
}

}  // namespace

LoadResult load_config(const std::filesystem::path& file) {
  Report report;
  return load(Documents(file, report));
}

LoadResult load_config_text(std::string_view text, const std::filesystem::path& name) {
  Report report;
  return load(Documents(text, name, report));
}

LoadResult load_without_secrets(const std::filesystem::path& file, std::vector<SentFile>& sendable) {
  Report report(Reading::without_secrets);
  const Documents documents(file, report);
  LoadResult result = load(documents, [](Config& /*config*/, const PolicySpec& /*spec*/) {});
  if (std::exchange(result.config, nullptr)) sendable = withhold_secrets(documents);
  return result;
}

LoadResult load_sent_config(const std::vector<SentFile>& files, const Amend& amend) {
  Report report(Reading::sealed);
  return load(Documents(files, report), [&](Config& config, PolicySpec spec) {
    amend(config, spec);
    index_policy(config, std::move(spec));
  });
}

}  // namespace tenantry
