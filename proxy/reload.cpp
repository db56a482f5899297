#include "proxy/reload.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/survey.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// Polling sees a swapped symlink, a new file under a pattern and a network file system alike.
constexpr auto poll_interval = 200ms;
/// A file that is being written can be valid when cut short, so it must first be left alone this long.
constexpr auto settle_time = 100ms;
constexpr auto retry_interval = 5s;

bool same_sockets(const ListenerConfig& one, const ListenerConfig& other) {
  return one.bind == other.bind && one.broker_ports == other.broker_ports && one.cluster == other.cluster;
}

}  // namespace

std::vector<std::string> find_reload_faults(const Config& before, const Config& after) {
  std::vector<std::string> faults;
  if (!std::ranges::equal(before.listeners, after.listeners, same_sockets)) {
    faults.emplace_back(
        "a change to the listeners, or to their bind, broker_ports or cluster, needs a restart");
  }
  if (!std::ranges::is_permutation(before.clusters, after.clusters, {}, &ClusterConfig::name,
                                   &ClusterConfig::name)) {
    faults.emplace_back("adding, removing or renaming a cluster needs a restart");
  }
  if (before.threads != after.threads) faults.emplace_back("a change to threads needs a restart");
  const auto admin_bind = [](const Config& config) { return config.admin ? config.admin->bind : HostPort{}; };
  if (admin_bind(before) != admin_bind(after))
    faults.emplace_back("a change to the admin's bind needs a restart");
  const auto state_topic = [](const Config& config) {
    return config.state ? config.state->cluster + '/' + config.state->topic : "";
  };
  if (state_topic(before) != state_topic(after))
    faults.emplace_back("a change to the state's cluster or topic needs a restart");
  // With a state, live changes and topic records count too, so the steward checks who owns what.
  if (!faults.empty() || after.state || !ownership_may_differ(*before.policy, *after.policy)) return faults;

  for (const ClusterConfig& cluster : after.clusters) {
    try {
      std::ranges::move(find_handovers(*before.policy, *after.policy, survey_cluster(cluster)),
                        std::back_inserter(faults));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot check whether names on cluster {} would change hands: {}",
                                           cluster.name, error.what()));
    }
  }
  return faults;
}

Reloader::Reloader(Load load, LoadResult running, Metrics& metrics, Apply apply)
    : load_(std::move(load)),
      running_(std::move(running.config)),
      sources_(std::move(running.sources)),
      fingerprint_(fingerprint(sources_)),
      metrics_(metrics),
      apply_(std::move(apply)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Reloader::request() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  wake_.notify_one();
}

void Reloader::run(const std::stop_token& stop) {
  auto retry_at = std::chrono::steady_clock::time_point::max();
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    const bool requested =
        wake_.wait_for(lock, stop, poll_interval, [this] { return std::exchange(requested_, false); });
    lock.unlock();
    const std::string seen = fingerprint(sources_);
    if (!requested && std::chrono::steady_clock::now() < retry_at) {
      if (seen == fingerprint_) continue;
      std::this_thread::sleep_for(settle_time);
      if (fingerprint(sources_) != seen) continue;
    }
    // Taken before the files are read, so that a change during the reload brings another.
    fingerprint_ = seen;
    retry_at = reload() ? std::chrono::steady_clock::time_point::max()
                        : std::chrono::steady_clock::now() + retry_interval;
  }
}

bool Reloader::reload() {
  LoadResult loaded = load_();
  if (loaded.sources != sources_) {
    sources_ = std::move(loaded.sources);
    fingerprint_ = fingerprint(sources_);
  }
  bool settled = true;
  try {
    if (loaded.config) loaded.faults = find_reload_faults(*running_, *loaded.config);
    if (loaded.faults.empty()) loaded.faults = apply_(loaded.config);
  } catch (const std::runtime_error& error) {
    loaded.faults.emplace_back(error.what());
    settled = false;
  }
  metrics_.count_reload(loaded.faults.empty());
  if (loaded.faults.empty()) {
    running_ = std::move(loaded.config);
    for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
    spdlog::info("policy reloaded");
    return true;
  }
  constexpr size_t most_shown = 20;
  if (const size_t count = loaded.faults.size(); count > most_shown) {
    loaded.faults.resize(most_shown);
    loaded.faults.push_back(fmt::format("and {} more", count - most_shown));
  }
  spdlog::error("reload refused, and the old policy stays: {}", fmt::join(loaded.faults, "; "));
  return settled;
}

}  // namespace tenantry
