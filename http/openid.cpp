#include "http/openid.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "config/sections/address.h"
#include "http/client.h"

namespace tenantry {
namespace {

constexpr std::chrono::seconds step_limit{5};
constexpr std::chrono::seconds call_limit{20};

std::string text_member(const std::optional<Json>& object, const std::string& key) {
  return object && object->contains(key) && object->at(key).is_string() ? object->at(key).get<std::string>()
                                                                        : "";
}

}  // namespace

std::string OpenIdClient::get(const std::string& url) const {
  return call_http({.url = url,
                    .authorities_pem = issuer_.keys.authorities,
                    .bearer_token = issuer_.keys.bearer_token,
                    .time_limit = call_limit,
                    .silence_limit = step_limit,
                    .needs_status_200 = true,
                    .abandoned = abandoned_})
      .body;
}

std::string OpenIdClient::discover(const std::string& endpoint) const {
  const std::string& name = issuer_.rules.issuer;
  const std::string base = name.ends_with('/') ? name : name + '/';
  const std::optional<Json> document = parse_object(get(base + ".well-known/openid-configuration"));
  if (!document) throw std::runtime_error("the issuer's OpenID configuration is not a JSON object");
  if (const std::string named = text_member(document, "issuer"); named != name)
    throw std::runtime_error("the OpenID configuration is that of the issuer " + printable(named));
  std::string url = text_member(document, endpoint);
  // An issuer elsewhere must not point the proxy at what listens on its own host.
  if (!is_protected_url(url) || (name.starts_with("https://") && !url.starts_with("https://")))
    throw std::runtime_error(
        fmt::format("the issuer's OpenID configuration has no https:// URL in {}", endpoint));
  return url;
}

std::string OpenIdClient::key_set() const {
  const KeySetConfig& keys = issuer_.keys;
  if (!keys.file.empty()) return keys.document;
  return get(keys.url.empty() ? discover("jwks_uri") : keys.url);
}

std::string OpenIdClient::authorization_url(Parameters parameters) const {
  parameters.emplace("client_id", issuer_.trust.console_client_id);
  const std::string endpoint = discover("authorization_endpoint");
  return endpoint + (endpoint.find('?') == std::string::npos ? '?' : '&') + encode_parameters(parameters);
}

OpenIdClient::Tokens OpenIdClient::redeem(Parameters grant) const {
  grant.emplace("client_id", issuer_.trust.console_client_id);
  if (!issuer_.console_client_secret.empty()) grant.emplace("client_secret", issuer_.console_client_secret);
  const HttpAnswer answer = call_http({.url = discover("token_endpoint"),
                                       .authorities_pem = issuer_.keys.authorities,
                                       .method = "POST",
                                       .body = encode_parameters(grant),
                                       .content_type = "application/x-www-form-urlencoded",
                                       .time_limit = call_limit,
                                       .abandoned = abandoned_});
  const std::optional<Json> reply = parse_object(answer.body);
  if (answer.status == 200 && reply)
    return {text_member(reply, "access_token"), text_member(reply, "id_token"),
            text_member(reply, "refresh_token")};
  // Its description is left out, since some issuers quote the code or the token in it.
  const std::string error = text_member(reply, "error");
  if (answer.status / 100 == 4 && !error.empty()) throw GrantRefused("the issuer says " + printable(error));
  throw std::runtime_error(fmt::format("the issuer's token endpoint gave HTTP status {}", answer.status));
}

}  // namespace tenantry
