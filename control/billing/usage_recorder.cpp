#include "control/billing/usage_recorder.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/thread.h"
#include "control/billing/usage_topics.h"
#include "proxy/signals.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

std::chrono::sys_seconds wall_seconds() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

}  // namespace

UsageRecorder::UsageRecorder(DataPlane& data_plane, const StateStore& store, DemandTracker& tracker,
                             const CensusTaker& census, UsageIndex& index)
    : data_plane_(data_plane), store_(store), tracker_(tracker), census_(census), index_(index) {
  if (store.has_state())
    thread_ = start_service_thread("usage", [this](const std::stop_token& stop) { run(stop); });
}

void UsageRecorder::request_stop() {
  stopped_at_ = std::min(stopped_at_.load(), Clock::now());
  thread_.request_stop();
}

/// The last write gets what the drain has left of the time for a stop, within bounds.
bool UsageRecorder::is_out_of_time() {
  const Clock::time_point now = Clock::now();
  if (!data_plane_.is_draining()) serving_at_ = now;
  const Clock::time_point stopped_at = stopped_at_;
  return now > stopped_at &&
         now > std::clamp<Clock::time_point>(serving_at_ + drain_limit, stopped_at + 400ms, stopped_at + 3s);
}

void UsageRecorder::run(const std::stop_token& stop) {
  do {
    step();
  } while (sleep_for(stop, ledger_ ? 200ms : 1s));
  if (ledger_) finish();
}

void UsageRecorder::step() {
  if (is_out_of_time()) return;
  const std::optional<UsageConfig> config = store_.effective()->files->usage;
  if (ledger_ && (!config || config->topic != config_.topic)) finish();
  if (!config) return;
  config_ = *config;
  const bool is_first = !ledger_;
  if (is_first) ledger_.emplace(wall_seconds());
  const bool is_due = is_first || Clock::now() - tried_at_ >= (failing_since_ ? 1s : config_.interval);
  if (!is_due && std::chrono::floor<std::chrono::hours>(wall_seconds()) == ledger_->open_hour()) return;
  tried_at_ = Clock::now();
  count();
  const std::string fault = save();
  if (fault.empty()) {
    failing_since_.reset();
    if (!is_saving_.exchange(true)) spdlog::info("usage is written to {} again", config_.topic);
    return expire();
  }
  // Brokers take a moment to learn of a new topic, or of a new leader.
  if (!failing_since_) failing_since_ = tried_at_;
  if (Clock::now() - *failing_since_ >= 5s && is_saving_.exchange(false))
    spdlog::warn("cannot write usage to {}, and keeps it in memory meanwhile: {}", config_.topic, fault);
}

void UsageRecorder::finish() {
  count();
  const Clock::time_point deadline = Clock::now() + 3s;
  std::string fault = save();
  while (!fault.empty() && !is_out_of_time() && Clock::now() < deadline) {
    std::this_thread::sleep_for(50ms);
    fault = save();
  }
  if (!fault.empty())
    spdlog::error("the latest usage may be lost; cannot write {}: {}", config_.topic, fault);
  logs_.reset();
  ledger_.reset();
}

void UsageRecorder::count() {
  ledger_->add(uncounted_);
  uncounted_ = tracker_.take_traffic();
  ledger_->add(uncounted_);
  ledger_->advance(wall_seconds(), census_.latest().get());
}

std::string UsageRecorder::save() {
  try {
    const std::shared_ptr<const Upstream> upstream =
        data_plane_.brokers_of(store_.effective()->files->state->cluster).upstream();
    if (!admin_ || admin_->upstream() != upstream) {
      logs_.reset();
      admin_.emplace(upstream, [this] { return is_out_of_time(); });
    }
    if (!logs_) {
      open_usage_topic(*admin_, config_.pages_topic(), true);
      open_usage_topic(*admin_, config_.topic, true);
    }
    // Anew each time, since a leader may have moved, or another replica have made a deleted topic again.
    logs_.emplace(Logs{{*admin_, config_.topic}, {*admin_, config_.pages_topic()}});
    if (logs_->index.id().empty() || logs_->pages.id().empty()) throw std::runtime_error("it does not exist");
    ledger_->save(logs_->index, logs_->pages);
    return {};
  } catch (const std::runtime_error& error) {
    logs_.reset();
    return error.what();
  }
}

void UsageRecorder::expire() {
  try {
    index_.expire(logs_->index, logs_->pages, config_.keep, std::chrono::system_clock::now());
  } catch (const std::runtime_error& error) {
    spdlog::debug("cannot look for usage that has expired: {}", error.what());
  }
}

}  // namespace tenantry
