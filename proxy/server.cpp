#include "proxy/server.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <list>
#include <map>

#include "base/process.h"
#include "proxy/connection/worker.h"
#include "proxy/listeners.h"
#include "proxy/reload.h"
#include "proxy/services/routing.h"
#include "proxy/signals.h"
#include "tenancy/changes/name_moves.h"
#include "tenancy/rules/rule.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace std::chrono_literals;

class Server final : public DataPlane {
 public:
  Server(const Load& load, LoadResult loaded, const MakeControlPlane& make_control_plane)
      : snapshot_(make_snapshot(loaded.config, nullptr)) {
    const Config& config = *loaded.config;
    services_.clusters = &clusters_;
    services_.audit_log.open(config.audit);
    for (size_t index = 0; index < config.listeners.size(); ++index)
      ports_.open(config.listeners[index], index);
    const unsigned threads = config.threads > 0 ? config.threads : available_cores();
    for (unsigned count = 0; count < threads; ++count) workers_.emplace_back(services_, snapshot_);
    for (const ClusterConfig& cluster : config.clusters) {
      clusters_.try_emplace(cluster.name, cluster, [this, name = cluster.name](const ClusterView& view) {
        asio::post(io_, [this, name, view] { on_brokers_changed(name, view); });
      });
    }
    for (size_t index = 0; index < config.listeners.size(); ++index) {
      const ListenerConfig& listener = config.listeners[index];
      if (listener.placement != Placement::failover) continue;
      services_.failovers.try_emplace(index, listener.clusters.size());
      for (const std::string& cluster : listener.clusters) clusters_.at(cluster).brokers.watch_closely();
    }
    follow_failovers();
    try {
      control_plane_ = make_control_plane(*this, loaded.config);
    } catch (...) {
      stop_threads();
      throw;
    }
    services_.control_plane = control_plane_.get();
    reloader_.emplace(load, std::move(loaded), services_.metrics, *control_plane_);
  }

  ~Server() override { stop_threads(); }

  void run() {
    const SignalHandler signals(
        [this](int signal) { asio::post(io_, [this, signal] { on_signal(signal); }); });
    repeat(250ms, [this] { note_turns(); });
    repeat(1s, [this] { services_.audit_log.report_dropped(); });
    repeat(1min, return_free_pages);
    if (!services_.failovers.empty()) repeat(100ms, [this] { follow_failovers(); });
    const std::shared_ptr<const Snapshot> current = snapshot();
    for (const ListenerConfig& listener : current->config->listeners) {
      spdlog::info("listening on {} for cluster {}", listener.bind.text(),
                   fmt::join(listener.clusters, ", "));
    }
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        if (cannot_listen_) throw;
        spdlog::error("the main loop goes on after a fault: {}", error.what());
      }
    }
  }

  /// All that can fail comes before anything changes.
  void publish(std::shared_ptr<const Config> config) override {
    const std::lock_guard one_at_a_time(publishing_);
    const std::shared_ptr<const Snapshot> before = snapshot();
    std::shared_ptr<const Snapshot> next = make_snapshot(std::move(config), before.get());
    const Config& old = *before->config;
    if (!published_ || !differ_only_in_clients(old, *next->config)) reconfigure(next->config->clusters);
    if (!published_ || old.declarations != next->config->declarations)
      services_.audit_log.configure(next->config->audit);
    for (Worker& worker : workers_) worker.publish(next);
    if (published_ && ownership_may_differ(*old.policy, *next->config->policy)) {
      for (auto& [name, cluster] : clusters_) review_topics(cluster, next->config->policy);
    }
    const std::lock_guard lock(mutex_);
    snapshot_ = std::move(next);
    published_ = true;
  }

  void set_stored_bytes(const std::shared_ptr<const StoredBytes>& stored) override {
    for (Worker& worker : workers_) worker.publish(stored);
  }

  void configure_clusters(const std::vector<ClusterConfig>& clusters) override {
    const std::lock_guard one_at_a_time(publishing_);
    reconfigure(clusters);
  }

  void start_listening() override {
    asio::post(io_, [this] {
      cannot_listen_ = true;
      ports_.listen();
      cannot_listen_ = false;
      listening_ = true;
      spdlog::info("ready, with {} threads", workers_.size());
    });
  }

  bool is_listening() const override { return listening_; }
  bool serves(const ListenerConfig& listener) override {
    return std::ranges::any_of(listener.clusters, [&](const std::string& cluster) {
      return serves_clients(listener, brokers_of(cluster).view().get());
    });
  }
  size_t count_unserved_brokers(const ListenerConfig& listener) override {
    size_t count = 0;
    for (const std::string& cluster : listener.clusters) {
      if (const std::shared_ptr<const ClusterView> view = brokers_of(cluster).view())
        count += unserved_brokers(listener, *view).size();
    }
    return count;
  }
  Failover& failover_of(size_t listener) override { return services_.failovers.at(listener); }
  QuotaManager& quotas() override { return services_.quotas; }
  TrafficCounters& traffic_counters() override { return services_.traffic; }
  TokenActivity& token_activity() override { return services_.token_activity; }
  AuditLog& audit_log() override { return services_.audit_log; }
  const Metrics& metrics() const override { return services_.metrics; }
  BrokerWatch& brokers_of(const std::string& cluster) override { return clusters_.at(cluster).brokers; }
  void note_new_topic(ClusterNameView topic) override {
    for (auto& [name, cluster] : clusters_) cluster.shared_listing.note_new_topic(topic, Clock::now());
  }
  bool is_draining() const override { return draining_; }
  Authorities authorities() override { return snapshot()->authorities; }

 private:
  void reconfigure(const std::vector<ClusterConfig>& clusters) {
    std::vector<std::shared_ptr<const Upstream>> changed;
    for (const ClusterConfig& cluster : clusters) {
      if (brokers_of(cluster.name).upstream()->config != cluster)
        changed.push_back(std::make_shared<const Upstream>(cluster));
    }
    for (const auto& upstream : changed) brokers_of(upstream->config.name).reconfigure(upstream);
  }

  /// Connections use the clusters and the control plane, whose threads post to the workers, so each stops
  /// before any is freed.
  void stop_threads() {
    draining_ = true;
    for (Worker& worker : workers_) worker.drain(Clock::now() + drain_limit);
    for (Worker& worker : workers_) worker.join();
    if (control_plane_) control_plane_->stop();
    reloader_.reset();
    services_.pools.stop();
    clusters_.clear();
    services_.audit_log.report_dropped();
  }

  std::shared_ptr<const Snapshot> snapshot() {
    const std::lock_guard lock(mutex_);
    return snapshot_;
  }

  /// It does not throw, or the port would stop accepting.
  void on_accept(AcceptedSocket accepted) {
    try {
      assign_to_worker(std::move(accepted));
    } catch (const std::exception& error) {
      spdlog::error("closed a new connection: {}", error.what());
    }
  }

  void assign_to_worker(AcceptedSocket accepted) {
    if (is_in_reserve(accepted.socket.get())) {
      if (!services_.audit_log.may_log("close", {})) return;
      return spdlog::error(
          "closed a new connection: the proxy has run out of file descriptors; raise its limit on open "
          "files");
    }
    const std::shared_ptr<const Config> config = snapshot()->config;
    QuotaManager::TicketOrReason entry = services_.quotas.enter(config->limits);
    if (const std::string* reason = std::get_if<std::string>(&entry)) {
      if (services_.audit_log.may_log("close", {}))
        spdlog::warn("closed the connection of {}: {}", accepted.peer.text(), *reason);
      return;
    }
    accepted.ticket = std::get<QuotaManager::Ticket>(std::move(entry));
    std::ranges::min_element(workers_, {}, &Worker::load)->adopt(std::move(accepted));
  }

  /// Listing the topics also makes their ids known before clients use them.
  static void review_topics(Cluster& cluster, std::shared_ptr<const Policy> policy) {
    const auto warn_of_hidden = [policy = std::move(policy)](const TopicDirectory::Answer& answer) {
      if (!answer.topics) return;
      for (const auto& [name, partitions] : answer.topics->partitions) {
        const Owner owner = policy->owner_of(Kind::topic, ClusterNameView(name));
        if (owner.space == nullptr || !is_hidden(owner, ClusterNameView(name))) continue;
        spdlog::warn("topic {} of namespace {} is hidden and unlisted: its local name means another topic",
                     printable(name), owner.space->id());
      }
    };
    cluster.topics.ask({.topic_list = true, .done = warn_of_hidden});
  }

  void on_brokers_changed(const std::string& cluster, const ClusterView& view) {
    const std::shared_ptr<const Snapshot> current = snapshot();
    review_topics(clusters_.at(cluster), current->config->policy);
    for (const ListenerConfig& listener : current->config->listeners) {
      if (std::ranges::count(listener.clusters, cluster) == 0) continue;
      for (const std::string& fault : find_port_faults(listener, view))
        spdlog::error("listener {}: {}", listener.bind.text(), fault);
    }
  }

  void follow_failovers() {
    const std::shared_ptr<const Config> config = snapshot()->config;
    for (auto& [index, failover] : services_.failovers) {
      const ListenerConfig& listener = config->listeners[index];
      std::vector<Clock::time_point> heard_at;
      heard_at.reserve(listener.clusters.size());
      for (const std::string& cluster : listener.clusters)
        heard_at.push_back(clusters_.at(cluster).brokers.heard_at());
      failover.update(heard_at, listener.failover_times, Clock::now());
      const size_t active = failover.active();
      if (const size_t before = std::exchange(logged_clusters_[index], active); before != active) {
        spdlog::warn("listener {} has switched from cluster {} to {}", listener.bind.text(),
                     listener.clusters[before], listener.clusters[active]);
      }
    }
  }

  void on_signal(int signal) {
    if (signal == SIGHUP) {
      services_.audit_log.reopen();  // even if the reload is refused
      return reloader_->request();
    }
    io_.stop();
    draining_ = true;
    spdlog::info("stopping, once the requests in flight are answered");
    ports_.close();
  }

  void note_turns() {
    services_.metrics.note_turn(std::ranges::min_element(workers_, {}, &Worker::turned_at)->turned_at());
  }

  void repeat(Clock::duration interval, std::function<void()> task) {
    auto timer = std::make_shared<asio::steady_timer>(io_, interval);
    timer->async_wait([this, timer, interval, task = std::move(task)](const error_code& /*error*/) {
      repeat(interval, task);
      task();
    });
  }

  Services services_;
  asio::io_context io_{1};
  std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
  Listeners ports_{io_, services_.audit_log,
                   [this](AcceptedSocket accepted) { on_accept(std::move(accepted)); }};
  std::list<Worker> workers_;
  std::map<std::string, Cluster> clusters_;
  std::map<size_t, size_t> logged_clusters_;  // by failover listener
  std::mutex publishing_;
  bool published_ = false;
  bool cannot_listen_ = false;  // the one fault that ends the main loop
  std::atomic<bool> listening_ = false;
  std::atomic<bool> draining_ = false;
  std::unique_ptr<ControlPlane> control_plane_;
  std::optional<Reloader> reloader_;
};

}  // namespace

void serve(const Load& load, LoadResult loaded, const MakeControlPlane& make_control_plane) {
  raise_file_limit();
  return_large_buffers();
  plan_of(all_fields.front());  // an incomplete rule table stops the proxy here
  Server(load, std::move(loaded), make_control_plane).run();
}

}  // namespace tenantry
