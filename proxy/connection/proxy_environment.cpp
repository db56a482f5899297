#include "proxy/connection/proxy_environment.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "tenancy/fault.h"

namespace tenantry {

std::string ClientInfo::describe() const {
  return login.empty() ? peer.text() : fmt::format("{} at {}", printable(login), peer.text());
}

std::shared_ptr<RuleEnvironment> ProxyEnvironment::detach() {
  auto copy = std::make_shared<ProxyEnvironment>(*this);
  copy->detached_ = std::make_shared<const Detached>(
      Detached{worker_.shared_snapshot(), *client_, local_host(), worker_.stored_bytes()});
  copy->client_ = &copy->detached_->client;
  return copy;
}

const ListenerConfig& ProxyEnvironment::listener() const {
  return (detached_ ? *detached_->snapshot : worker_.snapshot()).config->listeners[client_->listener];
}

std::string ProxyEnvironment::local_host() {
  return detached_ ? detached_->local_host : local_address(client_->socket).host;
}

bool ProxyEnvironment::is_broker_address(std::string_view text) {
  const std::shared_ptr<const ClusterView> view = cluster_.brokers.view();
  return std::ranges::any_of(view->brokers,
                             [&](const auto& broker) { return broker.second.address.text() == text; });
}

void ProxyEnvironment::refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) {
  client_->counters->refusals.add_from_any_thread();
  AuditLog& audit_log = worker_.services().audit_log;
  const std::string error = name_of(refusal.code);
  audit_log.audit({"refusal", client_->login, client_->peer.text(), client_->home, api.name, name, error,
                   refusal.reason, refusal.reason_for(tenant_in(client_->home))});
  if (audit_log.may_log("refusal", client_->home)) {
    spdlog::info("refused {} of {} to {} with {}: {}", api.name, printable(name), client_->describe(), error,
                 refusal.reason);
  }
}

void ProxyEnvironment::topic_changed(const ApiSchema& api, const Topic& topic) {
  if (api.key == Api::create_topics || api.key == Api::delete_topics) cluster_.topics.expire_topics();
  const bool is_auto_creation = api.key == Api::metadata || api.key == Api::streams_group_heartbeat;
  if (is_auto_creation || api.key == Api::create_topics)
    cluster_.shared_listing.note_new_topic(topic.cluster_name, now());
  worker_.services().control_plane->topic_changed(cluster_.name, api.key, topic.cluster_name.text());
  worker_.services().audit_log.audit({.event = "topic_change",
                                      .login = client_->login,
                                      .address = client_->peer.text(),
                                      .home = client_->home,
                                      .api = api.name,
                                      .name = topic.cluster_name.text(),
                                      .reason = is_auto_creation ? "auto-creation was requested" : ""});
}

}  // namespace tenantry
