#include "control/usage/census_taker.h"

#include <spdlog/spdlog.h>

#include "base/thread.h"
#include "cluster/admin/groups.h"

namespace tenantry {

CensusTaker::CensusTaker(DataPlane& data_plane, const StateStore& store, AdminPool& admins)
    : data_plane_(data_plane), store_(store), admins_(admins) {
  if (store.has_state())
    thread_ = start_service_thread("census", [this](const std::stop_token& stop) { run(stop); });
}

std::shared_ptr<const Census> CensusTaker::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void CensusTaker::run(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::optional<Clock::time_point> taken_at;
  for (bool has_usage = true; sleep_for(stop, has_usage ? 200ms : 1s);) {
    const std::shared_ptr<const Config> files = store_.effective()->files;
    has_usage = files->usage.has_value();
    if (!has_usage) {
      taken_at.reset();
      surveys_.clear();
      const std::lock_guard lock(mutex_);
      latest_.reset();
    } else if (store_.has_published() && (!taken_at || Clock::now() - *taken_at >= files->usage->interval)) {
      taken_at = Clock::now();
      survey_topics();
      publish();
      // Only the admin port shows groups, and they take longer.
      if (!files->admin) continue;
      survey_groups();
      publish();
    }
  }
}

void CensusTaker::survey_topics() {
  Unreachable unreachable;
  auto answers =
      admins_.ask_each(admins_.clusters(), unreachable, [](const std::string&, ClusterAdmin& admin) {
        TextMap<int64_t> partitions;
        for (const auto& [name, facts] : admin.all_topics()) partitions.emplace(name, facts.partitions);
        return std::pair(std::move(partitions), measure_disks(admin));
      });
  if (!unreachable.empty()) spdlog::debug("cannot measure storage: {}", describe(unreachable));
  for (auto& [cluster, answer] : answers) {
    auto& [partitions, disks] = answer;
    if (disks.refusals.empty()) {
      refusing_.erase(cluster);
    } else if (refusing_.insert(cluster).second) {
      spdlog::warn("storage on cluster {} is unknown, so stored_bytes does not hold there: {}", cluster,
                   disks.refusals.begin()->second);
    }
    surveys_[cluster].partitions = std::move(partitions);
    surveys_[cluster].take(std::move(disks));
  }
}

void CensusTaker::survey_groups() {
  Unreachable unreachable;
  auto answers =
      admins_.ask_each(admins_.clusters(), unreachable,
                       [](const std::string&, ClusterAdmin& admin) { return list_group_lags(admin); });
  if (!unreachable.empty()) spdlog::debug("cannot measure lag: {}", describe(unreachable));
  for (auto& [cluster, survey] : surveys_) survey.lags.reset();
  for (auto& [cluster, lags] : answers) surveys_[cluster].lags = std::move(lags);
}

void CensusTaker::publish() {
  auto census = std::make_shared<const Census>(take_census(store_.effective()->policy(), surveys_));
  auto stored = std::make_shared<StoredBytes>();
  for (const auto& [account, holding] : census->holdings) {
    if (holding.stored_bytes == 0) continue;
    (account.home.empty() ? stored->by_tenant[account.tenant] : stored->by_namespace[account.home]) =
        holding.stored_bytes;
  }
  data_plane_.set_stored_bytes(stored);
  const std::lock_guard lock(mutex_);
  latest_.swap(census);
}

}  // namespace tenantry
