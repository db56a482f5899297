#include "proxy/shared.h"

#include "net/http_client.h"
#include "proxy/routing.h"
#include "tenancy/login/jwt.h"

namespace tenantry {
namespace {

std::shared_ptr<JwtVerifier> make_verifier(const OAuthConfig& oauth) {
  // A change to the key file reloads the policy, which makes a new verifier.
  return std::make_shared<JwtVerifier>(oauth.rules, [oauth] {
    return oauth.jwks_url.empty() ? oauth.jwks_document : https_get(oauth.jwks_url, oauth.authorities);
  });
}

}  // namespace

std::optional<Address> Cluster::address_for(const ListenerConfig& listener, int32_t broker) {
  const std::shared_ptr<const ClusterView> view = brokers.view();
  if (!view->brokers.contains(broker)) brokers.refresh();
  return advertised_address(listener, *view, broker);
}

std::shared_ptr<const Snapshot> make_snapshot(std::shared_ptr<const Config> config, const Snapshot* before) {
  auto snapshot = std::make_shared<Snapshot>();
  snapshot->authorities.policy = config->policy;
  if (config->oauth) {
    const bool unchanged = before != nullptr && before->config->oauth == config->oauth;
    snapshot->authorities.jwt = unchanged ? before->authorities.jwt : make_verifier(*config->oauth);
  }
  for (const ListenerConfig& listener : config->listeners) {
    std::optional<TlsContext>& tls = snapshot->tls.emplace_back();
    if (listener.tls) tls.emplace(*listener.tls, TlsContext::Side::listener);
  }
  snapshot->config = std::move(config);
  return snapshot;
}

}  // namespace tenantry
