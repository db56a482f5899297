#include "telemetry/audit_log.h"

#include <date/date.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

using Priority = AuditWriter::Priority;

constexpr int64_t log_lines_per_second = 100;
constexpr Clock::duration log_burst = 10s;
constexpr size_t longest_text = 1024;

nlohmann::ordered_json new_line(std::string_view event) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  return {{"time", date::format("%FT%TZ", now)}, {"event", event}};
}

/// In ASCII alone, so that no character that a reader takes for a line break gets through.
std::string text_of(const nlohmann::ordered_json& line) {
  return line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string line_for(const AuditEvent& event) {
  nlohmann::ordered_json line = new_line(event.event);
  line["login"] = event.login.substr(0, longest_text);
  for (const auto& [key, text] : {std::pair{"address", event.address},
                                  {"home", event.home},
                                  {"api", event.api},
                                  {"name", event.name},
                                  {"error", event.error},
                                  {"reason", event.reason}}) {
    if (!text.empty()) line[key] = text.substr(0, longest_text);
  }
  return text_of(line);
}

}  // namespace

void AuditLog::open(const std::optional<AuditConfig>& config, std::unique_ptr<AuditSink> sink) {
  const std::lock_guard lock(mutex_);
  writer_.emplace(config, std::move(sink));
  config_ = config;
}

void AuditLog::configure(const std::optional<AuditConfig>& config) {
  const std::lock_guard lock(mutex_);
  config_ = config;
  writer_->reopen(config_);
}

void AuditLog::reopen() {
  const std::lock_guard lock(mutex_);
  writer_->reopen(config_);
}

bool AuditLog::admit(Rates& rates, std::string_view kind, std::string_view home, int64_t per_second,
                     Clock::duration burst) {
  Rate& rate = rates[{std::string(kind), std::string(home)}];
  const Clock::duration cost = Clock::duration(1s) / per_second;
  const Clock::time_point now = Clock::now();
  const bool admitted = rate.limiter.covers(cost, now);
  if (admitted) {
    rate.limiter.spend(cost, burst, now);
  } else {
    ++rate.dropped;
  }
  return admitted;
}

bool AuditLog::may_log(std::string_view kind, std::string_view home) {
  const std::lock_guard lock(mutex_);
  return admit(log_rates_, kind, home, log_lines_per_second, log_burst);
}

void AuditLog::audit(const AuditEvent& event) {
  const std::lock_guard lock(mutex_);
  if (event.event == "refusal" || event.event == "login_failed") remember(event);
  if (!config_) return;
  if (admit(audit_rates_, event.event, event.home, config_->lines_per_second, 1s)) {
    if (writer_->append(line_for(event), Priority::client)) return;
    ++audit_rates_[{std::string(event.event), std::string(event.home)}].dropped;
  }
  ++dropped_lines_;
}

void AuditLog::audit_operator(const AuditEvent& event) {
  std::string line = line_for(event);
  const std::optional<uint64_t> number = writer_->append(
      line, event.event.ends_with("_change") ? Priority::operator_change : Priority::operator_request);
  if (number && writer_->await_written(*number)) return;
  if (!number) ++dropped_lines_;
  line.pop_back();
  const std::lock_guard lock(mutex_);
  if (config_ || !number) spdlog::error("audit: {}", line);
}

void AuditLog::remember(const AuditEvent& event) {
  constexpr int64_t per_second = 20;
  constexpr ptrdiff_t most_of_one_home = 200;
  constexpr size_t most_of_all = 2'000;
  if (!admit(recent_rates_, event.event, event.home, per_second, 5s)) return;
  // By event too, so that a port scanner cannot push the failed logins out.
  const auto is_alike = [&](const RecentRefusal& other) {
    return other.home == event.home && (!other.home.empty() || other.event == event.event);
  };
  if (std::ranges::count_if(recent_, is_alike) >= most_of_one_home)
    recent_.erase(std::ranges::find_if(recent_, is_alike));
  if (recent_.size() >= most_of_all) recent_.pop_front();
  const auto kept = [](std::string_view text) { return std::string(text.substr(0, longest_text / 2)); };
  const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  recent_.push_back({++last_recent_, time.count(), kept(event.event), kept(event.login), kept(event.address),
                     kept(event.home), kept(event.api), kept(event.name), kept(event.error),
                     kept(event.reason), kept(event.tenant_reason)});
}

void AuditLog::note_failed_connection(std::string_view address, std::string_view reason) {
  const std::lock_guard lock(mutex_);
  remember({.event = "connection_failed", .address = address, .reason = reason});
}

std::vector<RecentRefusal> AuditLog::recent_refusals() {
  const std::lock_guard lock(mutex_);
  return {recent_.begin(), recent_.end()};
}

void AuditLog::report_dropped() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, rate] : audit_rates_) {
    if (rate.dropped == 0 || !config_) continue;
    nlohmann::ordered_json line = new_line("dropped");
    line["of"] = key.first;
    if (!key.second.empty()) line["home"] = key.second;
    line["count"] = rate.dropped;
    if (writer_->append(text_of(line), Priority::client)) rate.dropped = 0;
  }
  for (auto& [key, rate] : log_rates_) {
    if (rate.dropped == 0) continue;
    spdlog::warn("left out {} more {} lines for {}", std::exchange(rate.dropped, 0), key.first,
                 key.second.empty() ? "clients that had not logged in" : key.second);
  }
  // No burst is longer than this, so these are as good as new. Namespaces come and go.
  const auto is_rested = [now = Clock::now()](const auto& entry) {
    return entry.second.limiter.covers(log_burst, now);
  };
  for (Rates* rates : {&log_rates_, &recent_rates_}) std::erase_if(*rates, is_rested);
  std::erase_if(audit_rates_, [&](const auto& entry) {
    return is_rested(entry) && (entry.second.dropped == 0 || !config_);
  });
}

}  // namespace tenantry
