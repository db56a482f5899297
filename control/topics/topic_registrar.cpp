#include "control/topics/topic_registrar.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/process.h"
#include "base/thread.h"
#include "http/api_error.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using Change = TopicRegistrar::Change;

/// Brokers learn of a change a moment after the controller accepts it.
constexpr auto notice_lifetime = 5s;
constexpr auto look_interval = 100ms;
constexpr auto finish_interval = 10s;
constexpr auto retry_interval = 30s;
constexpr auto settle_limit = 2s;
/// Long after every broker has stopped listing a deleted topic, and every rescan that saw it has ended.
constexpr auto marker_lifetime = 10min;
/// Beyond this, a rescan does the work.
constexpr size_t most_notices = 20'000;

/// Whether the clusters show the change yet.
bool shows(const TopicInventory& inventory, const std::string& name, const std::string& cluster,
           Change change) {
  const auto answered = inventory.topics.find(cluster);
  if (answered == inventory.topics.end()) return false;
  const auto seen = answered->second.find(name);
  if (seen == answered->second.end()) return change == Change::deleted;
  const auto record = inventory.known->topics.find(name);
  if (record == inventory.known->topics.end()) return change != Change::deleted;
  const auto id = record->second.ids.find(cluster);
  const bool is_new = id == record->second.ids.end() || id->second != to_hex(seen->second.id);
  if (change == Change::deleted) return is_new;
  return change != Change::grown || is_new || seen->second.partitions > record->second.partitions;
}

}  // namespace

TopicRegistrar::TopicRegistrar(StateStore& store, AdminPool& admins) : store_(store), admins_(admins) {
  if (store.has_state())
    thread_ = start_service_thread("topic-records", [this](const std::stop_token& stop) { run(stop); });
}

void TopicRegistrar::notice(const std::string& cluster, Change change, const std::string& cluster_name) {
  if (!store_.has_state()) return;
  const std::lock_guard lock(mutex_);
  if (notices_.size() >= most_notices) {
    rescan_at_ = std::min(rescan_at_, Clock::now() + retry_interval);
    return;
  }
  // A client that still asks for a topic must not wipe out the news that it was deleted.
  if (change == Change::maybe_made && notices_.contains(cluster_name)) return;
  notices_[cluster_name] = {cluster, change, ++last_number_, Clock::now() + notice_lifetime};
  changed_.notify_all();
}

void TopicRegistrar::settle() {
  std::unique_lock lock(mutex_);
  const uint64_t last = last_number_;
  const Clock::time_point now = Clock::now();
  // A topic that was only asked for may never come, and is given less time.
  const auto has_settled = [&](bool doubtful_too) {
    return std::ranges::none_of(notices_, [&](const auto& notice) {
      return notice.second.number <= last && (doubtful_too || notice.second.change != Change::maybe_made);
    });
  };
  changed_.wait_until(lock, now + settle_limit / 4, [&] { return has_settled(true); });
  changed_.wait_until(lock, now + settle_limit, [&] { return has_settled(false); });
}

TopicRegistrar::LastRescan TopicRegistrar::last_rescan() const {
  const std::lock_guard lock(mutex_);
  return last_rescan_;
}

RescanSummary TopicRegistrar::rescan_now(const std::string& tenant) {
  if (tenant.empty()) {
    // The timer's rescans warn of a topic once, but whoever asks for one wants to hear it all.
    const std::lock_guard lock(mutex_);
    warned_of_.clear();
  }
  return rescan_and_log(tenant);
}

RescanSummary TopicRegistrar::rescan_and_log(const std::string& tenant) {
  RescanSummary summary =
      rescan(store_, admins_, {.tenant = tenant, .spent = unchanged_deletions(marker_lifetime)});
  for (const std::string& fault : summary.faults) spdlog::warn("rescan: {}", fault);
  if (!summary.unreachable.empty()) spdlog::warn("rescan: {}", describe(summary.unreachable));
  spdlog::info(
      "rescan: {} topics; {} recorded, {} unowned, {} deactivated, {} reactivated, {} copied, {} grown, {} "
      "deleted",
      summary.topics, summary.recorded.size(), summary.unowned.size(), summary.deactivated.size(),
      summary.reactivated.size(), summary.copied.size(), summary.grown.size(), summary.deleted.size());
  if (!tenant.empty()) return summary;

  const std::lock_guard lock(mutex_);
  for (const std::string& name : summary.unowned) {
    if (!warned_of_.contains(name))
      spdlog::warn("rescan: topic {} belongs to no namespace, and gets no record", printable(name));
  }
  warned_of_ = {summary.unowned.begin(), summary.unowned.end()};
  last_rescan_ = {seconds_since_1970(), summary.unowned.size()};
  return summary;
}

void TopicRegistrar::run(const std::stop_token& stop) {
  yield_to_workers();
  while (!stop.stop_requested()) {
    Clock::duration pause = look_interval;
    try {
      if (store_.fault().empty()) update_records();
    } catch (const std::exception& error) {
      spdlog::warn("cannot bring the topic records up to date: {}", error.what());
      pause = finish_interval;
    }
    std::unique_lock lock(mutex_);
    const uint64_t last = last_number_;
    // Notices that are still open are looked into again after the pause, and new ones end it only if there
    // are none.
    const bool idle = notices_.empty() && pause == look_interval;
    changed_.wait_for(lock, stop, idle && last_rescan_.time > 0 ? 500ms : pause,
                      [&] { return idle && last_number_ != last; });
  }
}

void TopicRegistrar::update_records() {
  std::unique_lock lock(mutex_);
  const Notices notices = notices_;
  const bool rescan_is_due = Clock::now() >= rescan_at_;
  lock.unlock();

  if (!notices.empty()) {
    const Notices open = confirm(notices);
    lock.lock();
    std::erase_if(notices_, [&](const auto& notice) {
      const auto seen = notices.find(notice.first);
      return seen != notices.end() && seen->second.number == notice.second.number &&
             !open.contains(notice.first);
    });
    changed_.notify_all();
    lock.unlock();
    copy_for_failover(notices, open);
  }
  if (rescan_is_due) {
    const Clock::duration interval = store_.effective()->files->state->rescan_interval;
    const bool complete = rescan_and_log("").unreachable.empty();
    lock.lock();
    rescan_at_ = Clock::now() + (complete ? interval : std::min<Clock::duration>(interval, retry_interval));
  } else if (Clock::now() >= finish_at_) {
    finish_at_ = Clock::now() + finish_interval;
    finish_deletions();
  }
}

/// A producer may need the other cluster's copy long before the next rescan.
void TopicRegistrar::copy_for_failover(const Notices& notices, const Notices& open) {
  const std::shared_ptr<const EffectiveConfig> effective = store_.effective();
  if (!effective->files->has_failover()) return;
  std::set<std::string> names;
  for (const auto& [name, notice] : notices) {
    const Namespace* space = effective->policy().owner_of(Kind::topic, ClusterNameView(name)).space;
    const TopicRecord* record = effective->state->topics.get(name);
    if (space == nullptr || space->clusters.size() < 2 || record == nullptr || open.contains(name)) continue;
    if (notice.change == Change::grown ||
        (notice.change != Change::deleted && record->ids.size() < space->clusters.size()))
      names.insert(name);
  }
  if (names.empty()) return;
  const RescanSummary summary = rescan(store_, admins_, {.names = std::move(names)});
  for (const std::string& fault : summary.faults) spdlog::warn("{}", fault);
  if (summary.unreachable.empty()) return;
  const std::lock_guard lock(mutex_);
  rescan_at_ = std::min(rescan_at_, Clock::now() + retry_interval);
}

/// Gives those that are still open.
TopicRegistrar::Notices TopicRegistrar::confirm(Notices notices) {
  const std::shared_ptr<const State> known = store_.effective()->state;
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, notice] : notices) names[notice.cluster].push_back(name);
  // Only the cluster of each change is asked, so that a far one that is down holds nothing up.
  for (const auto& [cluster, asked] : names) {
    TopicInventory inventory = take_inventory(
        admins_, known, {.names = std::set(asked.begin(), asked.end()), .clusters = {cluster}});
    std::erase_if(*inventory.only_names, [&, &on = cluster](const std::string& name) {
      return !shows(inventory, name, on, notices.at(name).change);
    });
    if (inventory.only_names->empty()) continue;
    std::set<std::string> overtaken;
    store_.change([&](Draft& draft) {
      overtaken = record_deletions(draft, inventory, notices);
      record_inventory(draft, inventory);
    });
    for (const std::string& name : *inventory.only_names) {
      if (!overtaken.contains(name)) notices.erase(name);
    }
  }
  std::erase_if(notices, [](const auto& notice) { return Clock::now() > notice.second.given_up_at; });
  return notices;
}

/// Drops the records of topics that clients have deleted from their last cluster. Gives the names whose
/// records have changed since the inventory, which must be looked into again.
std::set<std::string> TopicRegistrar::record_deletions(Draft& draft, const TopicInventory& inventory,
                                                       const Notices& notices) {
  std::set<std::string> overtaken;
  for (const std::string& name : *inventory.only_names) {
    const Notice& notice = notices.at(name);
    if (inventory.is_outdated(draft.state(), name)) {
      overtaken.insert(name);
      continue;
    }
    if (notice.change != Change::deleted || !places_of(inventory, draft.state(), name).empty()) continue;
    if (const auto found = draft.state().deletions.find(name); found != draft.state().deletions.end()) {
      Deletion deletion = found->second;
      if (deletion.pending.erase(notice.cluster) > 0) draft.put(key::deletion(name), object_for(deletion));
    }
    const auto record = draft.state().topics.find(name);
    if (record != draft.state().topics.end() &&
        record->second.ids.size() == record->second.ids.count(notice.cluster)) {
      draft.erase(key::topic(name));
    }
  }
  return overtaken;
}

/// Replicas' wall clocks may differ or step, so a deletion's age is how long this replica has known it.
ByName<Deletion> TopicRegistrar::unchanged_deletions(Clock::duration age) {
  const std::shared_ptr<const State> state = store_.effective()->state;
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  std::erase_if(deletions_seen_, [&](const auto& seen) {
    const auto found = state->deletions.find(seen.first);
    return found == state->deletions.end() || found->second != seen.second.first;
  });
  ByName<Deletion> old;
  for (const auto& [name, deletion] : state->deletions) {
    if (now - deletions_seen_.try_emplace(name, deletion, now).first->second.second >= age)
      old.emplace(name, deletion);
  }
  return old;
}

void TopicRegistrar::finish_deletions() {
  std::set<std::string> names;
  // A young one is still in the hands of whoever began it.
  for (const auto& [name, deletion] : unchanged_deletions(finish_interval / 2)) {
    if (!deletion.pending.empty()) names.insert(name);
  }
  if (names.empty()) return;
  const RescanSummary summary = rescan(store_, admins_, {.names = std::move(names), .copies = false});
  if (!summary.deleted.empty()) spdlog::info("finished deleting {}", some_of(summary.deleted));
}

}  // namespace tenantry
