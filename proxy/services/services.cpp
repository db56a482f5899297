#include "proxy/services/services.h"

#include <atomic>

#include "http/client.h"
#include "proxy/services/routing.h"
#include "tenancy/login/jwt.h"

namespace tenantry {
namespace {

std::shared_ptr<JwtVerifier> make_verifier(const OAuthConfig& oauth) {
  const auto is_dropped = std::make_shared<std::atomic<bool>>(false);
  const auto read_keys = [oauth, is_dropped] {
    // A change to the key file reloads the policy, which makes a new verifier.
    if (oauth.jwks_url.empty()) return oauth.jwks_document;
    try {
      return https_get(oauth.jwks_url, oauth.authorities, [&] { return is_dropped->load(); });
    } catch (const HttpError& error) {
      throw KeySourceError(error.cause, error.what());
    }
  };
  // Its destructor waits for a read, and may run on a worker or during a stop.
  return {std::make_unique<JwtVerifier>(oauth.rules, read_keys).release(),
          [is_dropped](JwtVerifier* verifier) {
            *is_dropped = true;
            const std::unique_ptr<JwtVerifier> freed(verifier);
          }};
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
    const size_t index = snapshot->tls.size();
    std::optional<TlsContext>& tls = snapshot->tls.emplace_back();
    if (before != nullptr && before->config->listeners.at(index).tls == listener.tls) {
      tls = before->tls.at(index);
    } else if (listener.tls) {
      tls.emplace(*listener.tls, TlsContext::Side::listener);
    }
  }
  snapshot->config = std::move(config);
  return snapshot;
}

}  // namespace tenantry
