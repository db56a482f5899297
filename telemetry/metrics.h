// Merges what the workers count, and writes it in Prometheus's text format.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "config/model/config.h"
#include "telemetry/counters.h"
#include "tenancy/account_key.h"

namespace tenantry {

/// Running totals, but for `connections`, which are those open now.
struct Usage {
  uint64_t produced_bytes = 0;
  uint64_t fetched_bytes = 0;
  uint64_t requests = 0;
  int64_t connections = 0;
};

/// A counter instead if its name ends in `_total`.
struct Gauge {
  std::string name;
  std::string help;
  double value = 0;
};

/// Reads of an OAuth issuer's signing keys.
struct IssuerStatus {
  bool is_up = true;
  std::map<std::string, uint64_t> failures;  // by cause
};

/// What the schema registry's front door has counted.
struct SchemaTraffic {
  std::map<std::pair<std::string, std::string_view>, uint64_t> requests;  // by home and result
  uint64_t failed_logins = 0;
  bool is_up = true;  // as of the last request that called the registry
};

struct QuotaUse {
  AccountKey account;
  const QuotaKey* key;
  int64_t limit;
  std::optional<double> used;  // in the quota's own unit; absent if unknown
  bool is_holding = false;     // it has made a client wait in the last few seconds
};

struct GroupLag {
  std::string space;
  std::string group;  // as its namespace names it
  int64_t records = 0;
};

struct FailoverStatus {
  const ListenerConfig* listener;
  size_t active;  // among its clusters
  bool is_pinned;
  uint64_t switches;
};

/// What the layers above know, as of one scrape.
struct ScrapeInput {
  /// Whether each broker answers, by cluster and id. A cluster has none until it has been reached.
  std::map<std::string, std::map<int32_t, bool>> brokers;
  std::map<std::string, size_t> unserved_brokers;  // by the listener's address
  std::vector<FailoverStatus> failovers;
  std::optional<IssuerStatus> issuer;
  std::optional<SchemaTraffic> schemas;
  std::vector<Gauge> gauges;
  std::map<std::string, int64_t> stored_bytes;  // by namespace, where it is known
  std::vector<GroupLag> lags;
  std::function<std::vector<QuotaUse>()> quotas;  // not called for a page that is given again
};

/// Thread-safe.
class Metrics {
 public:
  /// Counters for one more thread, which last as long as this.
  ThreadCounters& add_thread();
  void count_reload(bool accepted);
  /// The main loop says when the slowest worker last turned, so the time also ages when that loop is stuck.
  void note_turn(Clock::time_point turned_at) { turned_at_ = turned_at; }
  Clock::duration stalled_for() const;

  /// By home namespace id. A namespace is absent until a client logs in to it, and once it is deleted.
  std::map<std::string, Usage> usage() const;
  /// A page that is slow to make is given again for a
  /// moment, so that scrapes cannot keep the caller's thread busy.
  std::string render(const Config& config, const ScrapeInput& input) const;

 private:
  std::vector<const ThreadCounters*> threads() const;
  std::string render_anew(const Config& config, const ScrapeInput& input) const;

  mutable std::mutex page_mutex_;
  mutable std::string page_;
  mutable Clock::time_point page_expires_;
  std::atomic<Clock::time_point> turned_at_ = Clock::time_point::max();
  mutable std::mutex mutex_;
  std::list<ThreadCounters> threads_;
  std::atomic<uint64_t> accepted_reloads_ = 0;
  std::atomic<uint64_t> refused_reloads_ = 0;
  std::atomic<bool> last_reload_accepted_ = true;
};

}  // namespace tenantry
