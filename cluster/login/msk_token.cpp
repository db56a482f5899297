#include "cluster/login/msk_token.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "http/url.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds signature_lifetime = 15min;

std::string hash_of(std::string_view text) {
  return to_hex(crypto::digest(Hash::sha256, text));
}

}  // namespace

/// libcurl signs only the requests that it sends, in a header.
std::string sign_msk_token(const AwsCredentials& credentials, const std::string& region, WallTime now) {
  constexpr const char* algorithm = "AWS4-HMAC-SHA256";
  std::string time = to_rfc3339(now);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  std::string key = "AWS4" + credentials.secret_access_key;
  std::string scope;
  for (const std::string& part :
       {time.substr(0, time.find('T')), region, std::string("kafka-cluster"), std::string("aws4_request")}) {
    key = crypto::hmac(Hash::sha256, key, part);
    scope += (scope.empty() ? "" : "/") + part;
  }

  Parameters parameters{{"Action", "kafka-cluster:Connect"},
                        {"X-Amz-Algorithm", algorithm},
                        {"X-Amz-Credential", credentials.access_key_id + '/' + scope},
                        {"X-Amz-Date", time},
                        {"X-Amz-Expires", std::to_string(signature_lifetime.count())},
                        {"X-Amz-SignedHeaders", "host"}};
  if (!credentials.session_token.empty())
    parameters.emplace("X-Amz-Security-Token", credentials.session_token);
  const std::string host = fmt::format("kafka.{}.amazonaws.com", region);
  const std::string query = encode_parameters(parameters);
  const std::string request = fmt::format("GET\n/\n{}\nhost:{}\n\nhost\n{}", query, host, hash_of(""));
  const std::string signature = crypto::hmac(
      Hash::sha256, key, fmt::format("{}\n{}\n{}\n{}", algorithm, time, scope, hash_of(request)));
  return crypto::to_base64url(
      fmt::format("https://{}/?{}&X-Amz-Signature={}&User-Agent=tenantry", host, query, to_hex(signature)));
}

TokenSource msk_token_source(std::string region) {
  return [in = std::move(region), last = AwsCredentials{}](const std::function<bool()>& abandoned) mutable {
    try {
      last = find_aws_credentials(in, abandoned);
    } catch (const std::runtime_error& error) {
      // A role's credentials outlast many tokens.
      if (last.expires.value_or(WallTime::min()) <= std::chrono::system_clock::now()) throw;
      spdlog::warn("{}; the last ones serve until {}", error.what(), to_rfc3339(*last.expires));
    }
    const WallTime now = std::chrono::system_clock::now();
    const auto left =
        last.expires ? std::chrono::floor<std::chrono::seconds>(*last.expires - now) : signature_lifetime;
    // Whether they have really expired is for the broker to say.
    return IssuedToken{sign_msk_token(last, in, now), std::clamp(left, 2s, signature_lifetime)};
  };
}

}  // namespace tenantry
