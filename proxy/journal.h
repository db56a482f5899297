// What the operator is told about clients: log lines, and the audit log.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "net/socket.h"
#include "tenancy/allowance.h"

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
};

/// A refusal or a failed login, kept for the console.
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
};

/// Thread-safe. Each namespace has a rate of its own for each kind of line, so none can drown another's.
class Journal {
 public:
  /// Opens the file anew, as log rotation needs. Throws std::runtime_error and keeps the old one if it
  /// cannot.
  void configure(const std::optional<AuditConfig>& config);

  void audit(const AuditEvent& event);
  /// An operator's change is never dropped. With no audit log it goes to the ordinary one.
  void audit_operator(const AuditEvent& event);
  /// Oldest first.
  std::vector<RecentRefusal> recent_refusals();
  /// Whether a client may cause one more line in the ordinary log.
  bool may_log(std::string_view kind, std::string_view home);
  /// Says how many lines were dropped since the last call, and forgets the rates that are at rest.
  void report_dropped();

 private:
  struct Rate {
    Allowance allowance;
    uint64_t dropped = 0;
  };
  using Rates = std::map<std::pair<std::string, std::string>, Rate>;

  static bool admit(Rates& rates, std::string_view kind, std::string_view home, int64_t per_second,
                    Clock::duration burst);
  void remember(const AuditEvent& event);
  void write(const std::string& line);

  std::mutex mutex_;
  std::optional<AuditConfig> config_;
  Descriptor file_;
  bool write_failed_ = false;
  Rates audit_rates_;
  Rates log_rates_;
  Rates recent_rates_;
  std::deque<RecentRefusal> recent_;
  uint64_t last_recent_ = 0;
};

}  // namespace tenantry
