#include "proxy/connection/proxy_environment.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "tenancy/fault.h"

namespace tenantry {
namespace {

class DetachedEnvironment final : public ProxyEnvironment {
 public:
  DetachedEnvironment(ProxyEnvironment& attached, std::shared_ptr<const Snapshot> snapshot)
      : ProxyEnvironment(attached), snapshot_(std::move(snapshot)), local_host_(attached.local_host()) {}

  Clock::time_point now() const override { return Clock::now(); }
  std::string local_host() override { return local_host_; }

 private:
  const Snapshot& snapshot() const override { return *snapshot_; }

  std::shared_ptr<const Snapshot> snapshot_;
  std::string local_host_;
};

}  // namespace

std::shared_ptr<RuleEnvironment> ProxyEnvironment::copy_with(std::shared_ptr<const Snapshot> snapshot) {
  return std::make_shared<DetachedEnvironment>(*this, std::move(snapshot));
}

bool ProxyEnvironment::is_broker_address(std::string_view text) {
  const std::shared_ptr<const ClusterView> view = cluster_.brokers.view();
  return std::ranges::any_of(view->brokers,
                             [&](const auto& broker) { return broker.second.address.text() == text; });
}

void ProxyEnvironment::refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) {
  identity_.counters->refusals.add_from_any_thread();
  AuditLog& audit_log = services_.audit_log;
  const std::string error = name_of(refusal.code);
  audit_log.audit({"refusal", identity_.login, identity_.peer.text(), identity_.home, api.name, name, error,
                   refusal.reason, refusal.reason_for(tenant_in(identity_.home))});
  if (audit_log.may_log("refusal", identity_.home)) {
    spdlog::info("refused {} of {} to {} with {}: {}", api.name, printable(name), who(), error,
                 refusal.reason);
  }
}

void ProxyEnvironment::topic_changed(const ApiSchema& api, const Topic& topic) {
  if (api.key == Api::create_topics || api.key == Api::delete_topics) cluster_.topics.expire_topics();
  services_.control_plane->topic_changed(listener().cluster, api.key, topic.cluster_name);
  services_.audit_log.audit({.event = "topic_change",
                             .login = identity_.login,
                             .address = identity_.peer.text(),
                             .home = identity_.home,
                             .api = api.name,
                             .name = topic.cluster_name,
                             .reason = api.key == Api::metadata || api.key == Api::streams_group_heartbeat
                                           ? "auto-creation was requested"
                                           : ""});
}

std::string ProxyEnvironment::who() const {
  const std::string address = identity_.peer.text();
  return identity_.login.empty() ? address : fmt::format("{} at {}", printable(identity_.login), address);
}

}  // namespace tenantry
