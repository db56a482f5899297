#include "proxy/services/services.h"

#include <algorithm>
#include <atomic>

#include "http/client.h"
#include "http/openid.h"
#include "proxy/services/routing.h"
#include "tenancy/login/issuers.h"

namespace tenantry {
namespace {

std::shared_ptr<JwtVerifier> make_verifier(const OAuthConfig& oauth) {
  const auto is_dropped = std::make_shared<std::atomic<bool>>(false);
  // A change to the key file reloads the policy, which makes a new verifier.
  const auto read_keys = [client = OpenIdClient(oauth, [is_dropped] { return is_dropped->load(); })] {
    try {
      return client.key_set();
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

/// An issuer whose keys and checks are as they were keeps the keys that it has read.
std::shared_ptr<const Issuers> make_issuers(const std::vector<OAuthConfig>& configs, const Snapshot* before) {
  if (configs.empty()) return nullptr;
  if (before != nullptr && before->config->oauth == configs) return before->authorities.issuers;
  auto issuers = std::make_shared<Issuers>();
  for (const OAuthConfig& oauth : configs) {
    const auto checks_alike = [&](const OAuthConfig& old) {
      return old.keys == oauth.keys && old.rules == oauth.rules;
    };
    const bool is_known = before != nullptr && std::ranges::any_of(before->config->oauth, checks_alike);
    const std::string& name = oauth.rules.issuer;
    issuers->all.emplace_back(
        name, oauth.trust,
        is_known ? before->authorities.issuers->find(name)->verifier() : make_verifier(oauth));
  }
  return issuers;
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
  snapshot->authorities.issuers = make_issuers(config->oauth, before);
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
