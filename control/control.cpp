#include "control/control.h"

#include <spdlog/spdlog.h>

#include "control/api/api.h"
#include "control/api/open_pages.h"
#include "control/policy/failover_pins.h"
#include "control/policy/file_changes.h"
#include "control/policy/port_agreement.h"
#include "control/policy/throttle_expiry.h"
#include "control/policy/token_use_recorder.h"
#include "control/state/kafka_state_log.h"
#include "control/teams/team_admin.h"
#include "control/topics/topic_deleter.h"
#include "control/usage/demand_exchange.h"
#include "http/server.h"
#include "ontology/relay.h"
#include "schemas/front_door.h"

namespace tenantry {
namespace {

constexpr HttpServer::Shape admin_port{
    .name = "admin-port",
    .jobs = {.name = "admin-api", .threads = 16, .running_per_key = 8, .queued_per_key = 64, .queued = 80},
    .urgent_jobs = {
        .name = "admin-revoke", .threads = 4, .running_per_key = 2, .queued_per_key = 64, .queued = 128}};

std::vector<std::string> cluster_names_of(const Config& config) {
  std::vector<std::string> names;
  names.reserve(config.clusters.size());
  for (const ClusterConfig& cluster : config.clusters) names.push_back(cluster.name);
  return names;
}

std::optional<TlsContext> admin_tls_of(const Config& config) {
  if (!config.admin || !config.admin->tls) return std::nullopt;
  return TlsContext(*config.admin->tls, TlsContext::Side::listener);
}

class Control final : public ControlPlane {
 public:
  Control(DataPlane& data_plane, const std::shared_ptr<const Config>& files)
      : data_plane_(data_plane),
        admins_(
            cluster_names_of(*files),
            [&data_plane](const std::string& cluster) { return data_plane.brokers_of(cluster).upstream(); }),
        store_(files, files->state ? make_kafka_state_log(*files->state, admins_) : nullptr),
        file_changes_(store_, admins_),
        throttle_expiry_(store_),
        token_uses_(store_, data_plane.token_activity()),
        demand_(data_plane, store_, admins_),
        census_(data_plane, store_, admins_),
        usage_recorder_(data_plane, store_, demand_.tracker(), census_, usage_index_),
        ports_(store_, data_plane),
        failover_pins_(store_, data_plane),
        registrar_(store_, admins_),
        deleter_(store_, admins_),
        team_admin_(store_, data_plane.audit_log()),
        relays_(std::in_place, [this](const std::string& cluster, const std::string& topic) {
          registrar_.notice(cluster, TopicRegistrar::Change::made, topic);
        }) {
    if (files->schema_registry) front_door_.emplace(data_plane, files);
    if (files->admin) open_admin_port(*files);
    file_changes_.start([this](const std::shared_ptr<const Config>& config) { publish(config); },
                        [this] {
                          ports_.start();
                          failover_pins_.start();
                          data_plane_.start_listening();
                        });
  }

  ~Control() override { stop(); }

  bool reload_if_safe(const std::shared_ptr<const Config>& files) override {
    std::optional<TlsContext> tls = admin_tls_of(*files);
    if (!file_changes_.reload_if_safe(files)) return false;
    // Nothing is published until the state has been read, which may take these addresses or this login.
    data_plane_.configure_clusters(files->clusters);
    set_admin_tls(std::move(tls));
    return true;
  }

  std::string check(const std::shared_ptr<const Config>& files) override {
    return file_changes_.check(files);
  }

  void reload(const std::shared_ptr<const Config>& files) override {
    std::optional<TlsContext> tls = admin_tls_of(*files);
    file_changes_.reload(files);
    set_admin_tls(std::move(tls));
  }

  void revoke(const Access& access) override {
    file_changes_.revoke(access);
    if (access.settings) set_admin_tls(admin_tls_of(*access.settings));
  }

  void topic_changed(const std::string& cluster, Api api, const std::string& cluster_name) override {
    using Change = TopicRegistrar::Change;
    switch (api) {
      case Api::create_topics: return registrar_.notice(cluster, Change::made, cluster_name);
      case Api::create_partitions: return registrar_.notice(cluster, Change::grown, cluster_name);
      case Api::delete_topics: return registrar_.notice(cluster, Change::deleted, cluster_name);
      case Api::metadata:
      case Api::streams_group_heartbeat: return registrar_.notice(cluster, Change::maybe_made, cluster_name);
      default: return;
    }
  }

  void clear_deletions(const std::string& cluster, std::vector<std::string> cluster_names,
                       std::function<void(const DeletionBlockers&)> done) override {
    deleter_.submit({cluster, std::move(cluster_names), std::move(done)});
  }

  void change_team(const TeamCall& call, std::string address, std::weak_ptr<const void> caller,
                   const TeamAdmin::Done& done) override {
    team_admin_.submit(call, std::move(address), std::move(caller), done);
  }

  void stop() override {
    std::unique_lock lock(mutex_);
    std::unique_ptr<HttpServer> server = std::move(server_);
    lock.unlock();
    if (front_door_) front_door_->stop();
    usage_recorder_.request_stop();
    demand_.request_stop();
    // First, so that whoever waits for Kafka gives up.
    admins_.abandon();
    store_.stop();
    file_changes_.stop();
    throttle_expiry_.stop();
    token_uses_.stop();
    ports_.stop();
    failover_pins_.stop();
    server.reset();
    team_admin_.stop();
    deleter_.stop();
    registrar_.stop();
    demand_.stop();
    census_.stop();
    usage_recorder_.stop();
    lock.lock();
    relays_.reset();
  }

 private:
  void publish(const std::shared_ptr<const Config>& config) {
    data_plane_.publish(config);
    if (front_door_) front_door_->follow(config);
    const std::lock_guard lock(mutex_);
    if (relays_ && !(published_ && differ_only_in_clients(*published_, *config))) relays_->follow(config);
    published_ = config;
  }

  void set_admin_tls(std::optional<TlsContext> tls) {
    const std::lock_guard lock(mutex_);
    if (server_) server_->set_tls(std::move(tls));
  }

  void open_admin_port(const Config& files) {
    const ApiServices services{data_plane_,
                               admins_,
                               store_,
                               file_changes_,
                               failover_pins_,
                               registrar_,
                               traffic_.emplace(data_plane_.metrics()),
                               demand_.tracker(),
                               census_,
                               usage_recorder_,
                               usage_index_,
                               front_door_ ? &*front_door_ : nullptr};
    api_.emplace(services);
    server_ = std::make_unique<HttpServer>(
        admin_port, files.admin->bind, admin_tls_of(files),
        HttpServer::Handlers{
            [services](const HttpRequest& request) { return serve_open_page(services, request); },
            [this](const HttpRequest& request) { return api_->serve(request); }, AdminApi::takes_upload});
    spdlog::info("admin port on {}://{}", files.admin->tls ? "https" : "http", files.admin->bind.text());
  }

  DataPlane& data_plane_;
  AdminPool admins_;
  StateStore store_;
  FileChanges file_changes_;
  ThrottleExpiry throttle_expiry_;
  TokenUseRecorder token_uses_;
  DemandExchange demand_;
  CensusTaker census_;
  UsageIndex usage_index_;
  UsageRecorder usage_recorder_;
  PortAgreement ports_;
  FailoverPins failover_pins_;
  TopicRegistrar registrar_;
  TopicDeleter deleter_;
  TeamAdmin team_admin_;
  std::optional<Traffic> traffic_;
  std::optional<AdminApi> api_;
  std::optional<schemas::FrontDoor> front_door_;
  std::mutex mutex_;  // for the members below
  std::shared_ptr<const Config> published_;
  std::optional<Relays> relays_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace

std::unique_ptr<ControlPlane> make_control(DataPlane& data_plane,
                                           const std::shared_ptr<const Config>& files) {
  return std::make_unique<Control>(data_plane, files);
}

}  // namespace tenantry
