#include "control/usage/demand_tracker.h"

#include <stdexcept>
#include <utility>

#include "base/crypto.h"
#include "base/text.h"

namespace tenantry {
namespace {

constexpr size_t most_topics_reported = 500;
/// While reports are this small, a connection under a quota is told of at the next tick.
constexpr size_t few_accounts = 1000;

void add_to(ClientTraffic& sum, const ClientTraffic& traffic) {
  sum.produced_bytes += traffic.produced_bytes;
  sum.fetched_bytes += traffic.fetched_bytes;
  sum.requests += traffic.requests;
}

void add_to(AccountDemand& sum, const ClientTraffic& traffic) {
  sum.used[QuotaType::produce] += traffic.produced_bytes;
  sum.used[QuotaType::fetch] += traffic.fetched_bytes;
  sum.used[QuotaType::request] += traffic.requests;
}

bool shares_quotas(const Config& config) {
  return config.usage && config.usage->shared_quotas;
}

}  // namespace

DemandTracker::DemandTracker(QuotaManager& quotas, TrafficCounters& counters, Clock::time_point now)
    : quotas_(quotas),
      counters_(counters),
      id_(to_hex(crypto::random_bytes(8))),
      reported_at_(now),
      shares_(quotas) {}

/// An allocation that fails loses nothing, and counts nothing twice.
void DemandTracker::collect() {
  counters_.take_clients(collected_);
  for (; !collected_.empty(); collected_.erase(collected_.begin())) {
    const auto& [key, traffic] = *collected_.begin();
    ClientTraffic& unreported = unreported_[key];
    if (has_usage_) add_to(untaken_[key], traffic);
    add_to(unreported, traffic);
  }
}

std::map<AccountKey, ClientTraffic> DemandTracker::take_traffic() {
  const std::lock_guard lock(mutex_);
  collect();
  return std::exchange(untaken_, {});
}

void DemandTracker::add_accounts(const Policy& policy, DemandReport& report) {
  for (const std::shared_ptr<QuotaAccount>& account : quotas_.quota_accounts()) {
    AccountDemand demand;
    for (const QuotaType type : quota_types) {
      QuotaAccount::Rate& rate = account->rates[type];
      demand.was_held[type] = rate.has_held && rate.has_held.exchange(false);
      if (!is_per_minute(type)) continue;
      const int64_t spent = rate.bucket.spent();
      demand.used[type] = spent - std::exchange(rate.reported, spent);
    }
    if (const int64_t open = account->connections; open > 0 && quota_of(policy, account->key).connections)
      demand.connections = open;
    if (demand != AccountDemand{}) report.accounts.emplace(account->key, demand);
  }
}

DemandReport DemandTracker::make_report(const Policy& policy, Clock::time_point now) {
  collect();
  DemandReport report{std::chrono::round<std::chrono::milliseconds>(now - std::exchange(reported_at_, now))};
  add_accounts(policy, report);
  for (const auto& [client, traffic] : std::exchange(unreported_, {})) {
    add_to(report.accounts[client], traffic);
    add_to(report.accounts[AccountKey::of_home(client.home)], traffic);
    const Namespace* home = policy.find_namespace(client.home);
    if (home != nullptr && has_shared_quota(home->effective.tenant_quota))
      add_to(report.accounts[AccountKey::of_tenant(home->tenant)], traffic);
  }
  report.topics.swap(unreported_topics_);
  report.topics.keep_heaviest(most_topics_reported);
  accounts_reported_ = report.accounts.size();
  return report;
}

std::optional<std::string> DemandTracker::tick(const Config& config, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  has_usage_ = config.usage.has_value();
  if (!has_usage_) fleet_.forget_others();
  if (!shares_quotas(config)) {
    shares_.clear();
  } else if (std::exchange(has_news_, false)) {
    shares_.divide(fleet_, std::exchange(has_echo_, false), now);
  }

  counters_.take_topics(unreported_topics_);
  const bool is_urgent = quotas_.take_connections_changed() && accounts_reported_ <= few_accounts;
  if (now - reported_at_ < report_interval && !is_urgent) return std::nullopt;
  DemandReport report = make_report(*config.policy, now);
  std::optional<std::string> record;
  if (has_usage_) record = encode_report(report, *config.policy);
  if (shares_quotas(config)) shares_.charge(report, true, *config.policy, now);
  fleet_.add_own(std::move(report));
  has_news_ = true;
  return record;
}

void DemandTracker::take(const std::string& replica, std::optional<std::string_view> record,
                         const Config& config, Clock::time_point now) {
  try {
    DemandReport report = record && replica != id_ ? decode_report(*record) : DemandReport{};
    const std::lock_guard lock(mutex_);
    has_news_ = true;
    if (replica == id_) {
      has_echo_ = true;
      return fleet_.note_echo(now);
    }
    if (!record) return fleet_.remove(replica);
    if (shares_quotas(config)) shares_.charge(report, false, *config.policy, now);
    fleet_.add(replica, std::move(report), now);
  } catch (const std::runtime_error&) {
    ++damaged_records_;
    throw;
  }
}

std::vector<const ReplicaDemand*> DemandTracker::heard_replicas(Clock::time_point now) const {
  std::vector<const ReplicaDemand*> replicas = fleet_.replicas();
  if (!fleet_.is_in_touch(now)) replicas.resize(1);
  return replicas;
}

DemandTracker::Coverage DemandTracker::coverage(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  return {heard_replicas(now).size(), fleet_.is_in_touch(now)};
}

std::map<AccountKey, AccountUse> DemandTracker::accounts(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  std::map<AccountKey, AccountUse> sums;
  for (const ReplicaDemand* replica : heard_replicas(now)) replica->sum_accounts(sums);
  return sums;
}

std::map<std::string, TopicUse> DemandTracker::topics(Clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, TopicUse> sums;
  for (const ReplicaDemand* replica : heard_replicas(now)) replica->sum_topics(sums);
  return sums;
}

}  // namespace tenantry
