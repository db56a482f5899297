#include "proxy/reload.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/thread.h"
#include "config/document/files.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// Polling sees a swapped symlink, a new file under a pattern and a network file system alike.
constexpr auto poll_interval = 200ms;
constexpr auto check_poll_interval = 20ms;
/// A file that is being written can be valid when cut short, so it must first be left alone this long.
constexpr auto settle_time = 100ms;
constexpr auto retry_interval = 5s;

bool same_sockets(const ListenerConfig& one, const ListenerConfig& other) {
  return one.bind == other.bind && one.broker_ports == other.broker_ports && one.clusters == other.clusters &&
         one.placement == other.placement;
}

}  // namespace

std::vector<std::string> find_reload_faults(const Config& before, const Config& after) {
  std::vector<std::string> faults;
  if (!std::ranges::equal(before.listeners, after.listeners, same_sockets)) {
    faults.emplace_back(
        "a change to the listeners, or to their bind, broker_ports or clusters, needs a restart");
  }
  if (!std::ranges::is_permutation(before.clusters, after.clusters, {}, &ClusterConfig::name,
                                   &ClusterConfig::name)) {
    faults.emplace_back("adding, removing or renaming a cluster needs a restart");
  }
  if (before.threads != after.threads) faults.emplace_back("a change to threads needs a restart");
  const auto admin_bind = [](const Config& config) { return config.admin ? config.admin->bind : HostPort{}; };
  if (admin_bind(before) != admin_bind(after))
    faults.emplace_back("a change to the admin's bind needs a restart");
  const auto registry_bind = [](const Config& config) {
    return config.schema_registry ? config.schema_registry->bind : HostPort{};
  };
  if (registry_bind(before) != registry_bind(after))
    faults.emplace_back("adding or removing [schema_registry], or a change to its bind, needs a restart");
  const auto state_topic = [](const Config& config) {
    return config.state ? config.state->cluster + '/' + config.state->topic : "";
  };
  if (state_topic(before) != state_topic(after))
    faults.emplace_back("a change to the state's cluster or topic needs a restart");
  if (before.state && after.state && before.state->cache_as_written != after.state->cache_as_written)
    faults.emplace_back("a change to the state's cache needs a restart");
  return faults;
}

Reloader::Reloader(Load load, LoadResult running, Metrics& metrics, ControlPlane& control_plane)
    : load_(std::move(load)),
      running_(std::move(running.config)),
      sources_(std::move(running.sources)),
      fingerprint_(fingerprint(sources_)),
      metrics_(metrics),
      control_plane_(control_plane),
      thread_(start_service_thread("reload", [this](const std::stop_token& stop) { run(stop); })) {}

void Reloader::request() {
  const std::lock_guard lock(mutex_);
  requested_ = true;
  wake_.notify_one();
}

void Reloader::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    const bool requested = wake_.wait_for(lock, stop, check_.valid() ? check_poll_interval : poll_interval,
                                          [this] { return std::exchange(requested_, false); });
    lock.unlock();
    try {
      look(requested);
      follow_check();
    } catch (const std::exception& error) {
      refuse({error.what()});
    }
  }
}

void Reloader::look(bool requested) {
  const std::string seen = fingerprint(sources_);
  if (!requested && seen != fingerprint_) {
    std::this_thread::sleep_for(settle_time);
    if (fingerprint(sources_) != seen) return;
  }
  if (requested || seen != fingerprint_) {
    // Taken before the files are read, so that a change during the reload brings another.
    fingerprint_ = seen;
    has_revoked_ = false;
    refusal_.clear();
  } else if (std::chrono::steady_clock::now() < retry_at_) {
    return;
  }
  reload();
}

void Reloader::reload() {
  retry_at_ = Time::max();
  unchecked_.reset();
  LoadResult loaded = load_();
  if (loaded.sources != sources_) {
    sources_ = std::move(loaded.sources);
    fingerprint_ = fingerprint(sources_);
  }
  // A file that could not be read last time may hold more to revoke.
  if (std::exchange(load_faults_, loaded.faults) != loaded.faults) has_revoked_ = false;
  if (!loaded.config) {
    if (loaded.access) revoke(*loaded.access);
    return refuse(std::move(loaded.faults));
  }
  Access access{
      .policy = loaded.config->policy, .operators = loaded.config->operators, .oauth = loaded.config->oauth};
  if (std::vector<std::string> faults = find_reload_faults(*running_, *loaded.config); !faults.empty()) {
    revoke(access);
    return refuse(std::move(faults));
  }
  try {
    if (control_plane_.reload_if_safe(loaded.config)) return accept(loaded);
    // The check may need the new secret or addresses of a cluster.
    access.settings = loaded.config;
    revoke(access);
  } catch (const std::exception&) {
    access.settings = nullptr;  // such as a certificate that cannot be used
    revoke(access);
    throw;
  }
  unchecked_ = std::move(loaded);
}

void Reloader::revoke(const Access& access) {
  if (!has_revoked_) control_plane_.revoke(access);
  has_revoked_ = true;
}

void Reloader::follow_check() {
  if (check_.valid()) {
    if (check_.wait_for(0s) != std::future_status::ready) return;
    std::future<std::string> finished = std::move(check_);
    if (unchecked_ && unchecked_->config == being_checked_) {
      const LoadResult loaded = *std::exchange(unchecked_, std::nullopt);
      if (std::string refusal = finished.get(); !refusal.empty()) return refuse({std::move(refusal)});
      control_plane_.reload(loaded.config);
      return accept(loaded);
    }
  }
  if (!unchecked_) return;
  being_checked_ = unchecked_->config;
  check_ = std::async(std::launch::async, [this, files = being_checked_] {
    name_this_thread("reload-check");
    return control_plane_.check(files);
  });
}

void Reloader::accept(const LoadResult& loaded) {
  running_ = loaded.config;
  metrics_.count_reload(true);
  for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
  spdlog::info("policy reloaded");
}

void Reloader::refuse(std::vector<std::string> faults) {
  retry_at_ = std::chrono::steady_clock::now() + retry_interval;
  unchecked_.reset();
  constexpr size_t most_shown = 20;
  if (const size_t count = faults.size(); count > most_shown) {
    faults.resize(most_shown);
    faults.push_back(fmt::format("and {} more", count - most_shown));
  }
  const std::string refusal = fmt::format(
      "reload refused, and {}: {}",
      has_revoked_ ? "is tried again every 5 s; its token lists and lost rights apply, and otherwise the old "
                     "policy stays"
                   : "the old policy stays",
      fmt::join(faults, "; "));
  if (std::exchange(refusal_, refusal) == refusal) return;
  metrics_.count_reload(false);
  spdlog::error("{}", refusal);
}

}  // namespace tenantry
