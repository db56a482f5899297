// What the operator is told about clients: log lines, and the audit log.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/rate_limiter.h"
#include "config/model/config.h"
#include "telemetry/audit_writer.h"

namespace tenantry {

struct AuditEvent {
  std::string_view event;
  std::string_view login;
  std::string_view address;
  std::string_view home;  // empty before a login
  std::string_view api{};
  std::string_view name{};
  std::string_view error{};
  std::string_view reason{};
  std::string_view tenant_reason{};  // what the operators of the client's tenant are told of a refusal
};

/// A refusal, a failed login or a failed connection, kept for the console.
struct RecentRefusal {
  uint64_t number;
  int64_t time;  // milliseconds since 1970
  std::string event;
  std::string login;
  std::string address;
  std::string home;
  std::string api;
  std::string name;
  std::string error;
  std::string reason;
  std::string tenant_reason;
};

/// Thread-safe. Each namespace has a rate of its own for each kind of line, so none can drown another's.
class AuditLog {
 public:
  /// Must come first. Throws std::runtime_error if the file cannot be opened.
  void open(const std::optional<AuditConfig>& config, std::unique_ptr<AuditSink> sink = make_file_sink());
  /// Has the file opened anew, as log rotation needs. It neither waits nor fails: a file that cannot be
  /// opened shows in `check`.
  void configure(const std::optional<AuditConfig>& config);
  void reopen();

  /// Never waits for the file.
  void audit(const AuditEvent& event);
  /// Waits briefly until the line is written. If it is not, it stays queued and goes to the ordinary log too.
  /// With no audit log it goes only there.
  void audit_operator(const AuditEvent& event);
  /// Why an operator's line could not be written now; empty if it could. Waits briefly.
  std::string check() { return writer_->check(); }
  /// Whether the line of an operator's read could at least be queued.
  bool has_room() const { return writer_->has_room_for(AuditWriter::Priority::operator_request); }
  bool is_failing() const { return writer_->is_failing(); }
  /// For their rate, or because the queue was full.
  uint64_t dropped_lines() const { return dropped_lines_; }

  /// For one that ended before it could try to log in. It is only kept for the console.
  void note_failed_connection(std::string_view address, std::string_view reason);
  /// Oldest first.
  std::vector<RecentRefusal> recent_refusals();
  /// Whether a client may cause one more line in the ordinary log.
  bool may_log(std::string_view kind, std::string_view home);
  /// Says how many lines were dropped since the last call, and forgets the rates that are at rest.
  void report_dropped();

 private:
  struct Rate {
    RateLimiter limiter;
    uint64_t dropped = 0;
  };
  using Rates = std::map<std::pair<std::string, std::string>, Rate>;

  static bool admit(Rates& rates, std::string_view kind, std::string_view home, int64_t per_second,
                    Clock::duration burst);
  void remember(const AuditEvent& event);

  std::mutex mutex_;
  std::optional<AuditConfig> config_;
  std::optional<AuditWriter> writer_;
  std::atomic<uint64_t> dropped_lines_ = 0;
  Rates audit_rates_;
  Rates log_rates_;
  Rates recent_rates_;
  std::deque<RecentRefusal> recent_;
  uint64_t last_recent_ = 0;
};

}  // namespace tenantry
