#include "cluster/login/service_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <list>
#include <mutex>

#include "base/json.h"
#include "cluster/login/msk_token.h"
#include "http/client.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

/// Some issuers give the number as text, and some give none.
std::chrono::seconds lifetime_in(const Json& reply) {
  const Json given = reply.value("expires_in", Json());
  const std::string text = given.is_string() ? given.get<std::string>() : given.dump();
  int64_t seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return seconds > 0 ? std::min<std::chrono::seconds>(std::chrono::seconds(seconds), 24h) : 60s;
}

/// OAuth's client credentials grant (RFC 6749, 4.4).
IssuedToken request_token(const SaslConfig& sasl, const std::function<bool()>& abandoned) try {
  Parameters form{{"grant_type", "client_credentials"}};
  if (!sasl.scope.empty()) form.emplace("scope", sasl.scope);
  const HttpAnswer answer = call_http({.url = sasl.token_url,
                                       .authorities_pem = sasl.token_authorities,
                                       .method = "POST",
                                       .body = encode_parameters(form),
                                       .content_type = "application/x-www-form-urlencoded",
                                       .time_limit = 20s,
                                       .silence_limit = 10s,
                                       .abandoned = abandoned,
                                       .username = percent_encode(sasl.username),
                                       .password = percent_encode(sasl.secret)});
  const Json reply = parse_object(answer.body).value_or(Json::object());
  const auto text_at = [&](const char* key) {
    return reply.contains(key) && reply.at(key).is_string() ? reply.at(key).get<std::string>() : "";
  };
  // Its description is left out, since some issuers quote the secret in it.
  if (answer.status != 200) {
    throw std::runtime_error(fmt::format("HTTP status {}{}", answer.status,
                                         text_at("error").empty() ? "" : ", " + printable(text_at("error"))));
  }
  std::string token = text_at("access_token");
  if (token.empty() || std::ranges::any_of(token, [](char c) { return c <= ' '; }))
    throw std::runtime_error("the reply has no usable access_token");
  return {std::move(token), lifetime_in(reply)};
} catch (const std::runtime_error& error) {
  throw std::runtime_error(std::string("cannot get a token from the cluster's token_url: ") + error.what());
}

std::shared_ptr<const SaslAccount> make_account(const SaslConfig& sasl) {
  if (sasl.mechanism == msk_iam_mechanism) return make_renewed_account(msk_token_source(sasl.region), {});
  if (sasl.token_url.empty())
    return make_sasl_account(sasl.mechanism, sasl.username, sasl.secret, sasl.extensions);
  return make_renewed_account(
      [sasl](const std::function<bool()>& abandoned) { return request_token(sasl, abandoned); },
      sasl.extensions);
}

}  // namespace

std::shared_ptr<const SaslAccount> service_account_for(const SaslConfig& sasl) {
  static std::mutex mutex;
  static std::list<std::pair<SaslConfig, std::weak_ptr<const SaslAccount>>> accounts;
  const std::lock_guard lock(mutex);
  accounts.remove_if([](const auto& known) { return known.second.expired(); });
  for (const auto& [config, known] : accounts) {
    if (std::shared_ptr<const SaslAccount> account = config == sasl ? known.lock() : nullptr) return account;
  }
  std::shared_ptr<const SaslAccount> account = make_account(sasl);
  accounts.emplace_back(sasl, account);
  return account;
}

std::string wire_mechanism_of(const SaslConfig& sasl) {
  return sasl.mechanism == msk_iam_mechanism ? "OAUTHBEARER" : sasl.mechanism;
}

}  // namespace tenantry
