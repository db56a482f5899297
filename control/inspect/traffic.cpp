#include "control/inspect/traffic.h"

#include <algorithm>
#include <utility>

#include "base/thread.h"

namespace tenantry {
namespace {

constexpr size_t samples_kept = 120;

}  // namespace

Traffic::Traffic(const Metrics& metrics)
    : metrics_(metrics),
      thread_(start_service_thread("traffic", [this](const std::stop_token& stop) { run(stop); })) {}

std::vector<Traffic::Sample> Traffic::history_of(const std::string& space) const {
  const std::lock_guard lock(mutex_);
  const auto found = busy_samples_.find(space);
  std::vector<Sample> history;
  size_t next = 0;
  for (const int64_t time : times_) {
    const bool busy =
        found != busy_samples_.end() && next < found->second.size() && found->second[next].time == time;
    history.push_back(busy ? found->second[next++] : Sample{time});
  }
  return history;
}

Traffic::Sample Traffic::latest_of(const std::string& space) const {
  const std::lock_guard lock(mutex_);
  const auto found = busy_samples_.find(space);
  return found != busy_samples_.end() && found->second.back().time == times_.back() ? found->second.back()
                                                                                    : Sample{};
}

void Traffic::run(const std::stop_token& stop) {
  std::map<std::string, Usage> before;
  std::unique_lock lock(mutex_);
  for (auto last = std::chrono::steady_clock::now();
       !wake_.wait_for(lock, stop, step, [&] { return stop.stop_requested(); });) {
    try {
      std::map<std::string, Usage> usage = metrics_.usage();
      const auto now = std::chrono::steady_clock::now();
      add_samples(before, usage, std::chrono::duration<float>(now - std::exchange(last, now)).count());
      before = std::move(usage);
    } catch (const std::exception&) {
      busy_samples_.clear();  // they may be half made, and only charts need them
    }
  }
}

void Traffic::add_samples(const std::map<std::string, Usage>& before, const std::map<std::string, Usage>& now,
                          float seconds) {
  const int64_t wall_time = std::chrono::duration_cast<std::chrono::milliseconds>(
                                std::chrono::system_clock::now().time_since_epoch())
                                .count();
  // The times must rise even if the clock is set back.
  const int64_t time =
      times_.emplace_back(times_.empty() ? wall_time : std::max(wall_time, times_.back() + 1));
  if (times_.size() > samples_kept) times_.pop_front();
  for (const auto& [space, usage] : now) {
    const auto found = before.find(space);
    const Usage earlier = found != before.end() ? found->second : Usage{};
    // The totals start again when a namespace is made anew.
    const auto rate = [&](uint64_t from, uint64_t to) {
      return static_cast<float>(to >= from ? to - from : to) / seconds;
    };
    const Sample sample{time, rate(earlier.produced_bytes, usage.produced_bytes),
                        rate(earlier.fetched_bytes, usage.fetched_bytes),
                        rate(earlier.requests, usage.requests), static_cast<int32_t>(usage.connections)};
    if (sample.connections > 0 || sample.requests_per_second > 0) busy_samples_[space].push_back(sample);
  }
  for (auto& [space, samples] : busy_samples_) {
    if (samples.front().time < times_.front()) samples.pop_front();
  }
  std::erase_if(busy_samples_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace tenantry
