#include "control/login/sign_in.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.h"
#include "http/openid.h"

namespace tenantry {
namespace {

constexpr std::string_view sign_in_path = "/api/v1/sign-in";
constexpr size_t largest_sign_in = size_t{16} << 10U;

HttpReply reply_with(const Json& body) {
  return {Status::ok, "application/json", text_of(body) + '\n'};
}

std::string required_member(const Json& body, const std::string& key) {
  if (!body.contains(key) || !body.at(key).is_string())
    throw ApiError(Status::bad_request, fmt::format(R"(the body has no text in "{}")", key));
  return body.at(key).get<std::string>();
}

bool offers_sign_in(const OAuthConfig& issuer) {
  return !issuer.trust.console_client_id.empty();
}

HttpReply list_issuers(const Config& config) {
  Json names = Json::array();
  for (const OAuthConfig& issuer : config.oauth) {
    if (offers_sign_in(issuer)) names.push_back(issuer.rules.issuer);
  }
  return reply_with({{"issuers", std::move(names)}});
}

}  // namespace

std::optional<HttpOutcome> SignIn::serve(const Config& config, const HttpRequest& request) {
  if (!request.target.starts_with(sign_in_path)) return std::nullopt;
  const std::string_view step = std::string_view(request.target).substr(sign_in_path.size());
  if (!step.empty() && step != "/start" && step != "/token") return std::nullopt;
  const std::string method = step.empty() ? "GET" : "POST";
  if (request.method != method) throw ApiError(Status::method_not_allowed, "this route takes " + method);
  if (step.empty()) return list_issuers(config);

  const std::optional<Json> body =
      request.body.size() <= largest_sign_in ? parse_object(request.body) : std::nullopt;
  if (!body) throw ApiError(Status::bad_request, "the body is not a JSON object of at most 16 KiB");
  const std::string name = required_member(*body, "issuer");
  const auto issuer = std::ranges::find_if(config.oauth, [&](const OAuthConfig& oauth) {
    return oauth.rules.issuer == name && offers_sign_in(oauth);
  });
  if (issuer == config.oauth.end())
    throw ApiError(Status::not_found, "operators do not sign in with the issuer " + printable(name));

  // Each is a stranger's, and costs the issuer a call.
  const std::string source = "sign-in at " + request.address;
  const int64_t limit = config.limits.failed_logins_per_minute;
  if (!limiter_.may_guess(source, limit, Clock::now()))
    throw ApiError(Status::too_many,
                   fmt::format("this address is over the limit of {} (failed_logins_per_minute)", limit));
  limiter_.count_guess(source, limit, Clock::now());
  return step == "/start" ? start(*issuer, *body, request.address) : redeem(*issuer, *body, request.address);
}

HttpWait SignIn::start(const OAuthConfig& issuer, const Json& body, const std::string& address) {
  return calls_.wait_for(address, [client = OpenIdClient(issuer, calls_.abandoned()),
                                   redirect_uri = required_member(body, "redirect_uri")] {
    const std::string state = crypto::to_base64url(crypto::random_bytes(32));
    const std::string verifier = crypto::to_base64url(crypto::random_bytes(32));
    const std::string url = client.authorization_url(
        {{"response_type", "code"},
         {"scope", "openid profile"},
         {"redirect_uri", redirect_uri},
         {"state", state},
         {"code_challenge", crypto::to_base64url(crypto::digest(Hash::sha256, verifier))},
         {"code_challenge_method", "S256"}});
    return reply_with({{"url", url}, {"state", state}, {"verifier", verifier}});
  });
}

HttpWait SignIn::redeem(const OAuthConfig& issuer, const Json& body, const std::string& address) {
  const Parameters grant = body.contains("refresh_token")
                               ? Parameters{{"grant_type", "refresh_token"},
                                            {"refresh_token", required_member(body, "refresh_token")}}
                               : Parameters{{"grant_type", "authorization_code"},
                                            {"code", required_member(body, "code")},
                                            {"code_verifier", required_member(body, "verifier")},
                                            {"redirect_uri", required_member(body, "redirect_uri")}};
  return calls_.wait_for(address, [this, client = OpenIdClient(issuer, calls_.abandoned()), grant, address] {
    try {
      const OpenIdClient::Tokens tokens = client.redeem(grant);
      // Some issuers put roles only in the access token, and others' access tokens are no JWTs.
      const std::vector<std::string> candidates{tokens.access, tokens.id};
      return reply_with(
          {{"token", operators_.check(candidates, address)}, {"refresh_token", or_null(tokens.refresh)}});
    } catch (const OpenIdClient::GrantRefused& refusal) {
      throw ApiError(Status::unauthorized, refusal.what());
    }
  });
}

}  // namespace tenantry
