#include "tenancy/login/sasl_server.h"

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "tenancy/login/jwt.h"
#include "tenancy/login/sasl_text.h"
#include "tenancy/login/scram_server.h"
#include "tenancy/login/token_check.h"

namespace tenantry {
namespace {

// RFC 4616.
class PlainServer final : public SaslServer {
 public:
  explicit PlainServer(std::shared_ptr<const Policy> policy) : policy_(std::move(policy)) {}

  SaslStep step(std::string_view message, WallTime now) override {
    if (std::count(message.begin(), message.end(), '\0') != 2)
      return failed_login({}, "malformed PLAIN message");
    const std::string_view authzid = sasl::take_field(message, '\0');
    const std::string login(sasl::take_field(message, '\0'));
    if (login.empty() || message.empty()) return failed_login(login, "the login or the token is empty");
    if (!authzid.empty() && authzid != login)
      return failed_login(login, "the authorization id is not the login");

    const std::string digest = crypto::digest(Hash::sha256, message);
    return check_tokens(*policy_, login, now, [&](const Token& token) {
      return CRYPTO_memcmp(digest.data(), token.digest().data(), token.digest().size()) == 0;
    });
  }

  bool is_slow() const override { return false; }

 private:
  std::shared_ptr<const Policy> policy_;
};

// The token among the pairs that follow the header. Other pairs, such as Kafka's extensions, are ignored.
std::optional<std::string_view> find_bearer_token(std::string_view pairs) {
  if (!pairs.starts_with('\1') || !pairs.ends_with("\1\1")) return std::nullopt;
  std::optional<std::string_view> auth;
  while (!pairs.empty()) {
    std::string_view pair = sasl::take_field(pairs, '\1');
    if (sasl::take_field(pair, '=') != "auth") continue;
    if (auth) return std::nullopt;
    auth = pair;
  }
  if (!auth) return std::nullopt;
  const auto same_letter = [](unsigned char given, char lower) { return std::tolower(given) == lower; };
  if (!std::ranges::equal(sasl::take_field(*auth, ' '), std::string_view("bearer"), same_letter)) {
    return std::nullopt;
  }
  const size_t start = auth->find_first_not_of(' ');
  if (start == std::string_view::npos) return std::nullopt;
  return auth->substr(start);
}

// RFC 7628, without its extra round on failure: Kafka's reply has an error code of its own.
class BearerServer final : public SaslServer {
 public:
  explicit BearerServer(Authorities authorities) : authorities_(std::move(authorities)) {}

  SaslStep step(std::string_view message, WallTime now) override {
    const auto authzid = sasl::take_gs2_header(message);
    const auto token = authzid ? find_bearer_token(message) : std::nullopt;
    if (!token) return failed_login({}, "malformed OAUTHBEARER message");

    const auto verdict = authorities_.jwt->verify(*token, now);
    if (const auto* reason = std::get_if<std::string>(&verdict)) return failed_login(*authzid, *reason);
    if (const auto* outage = std::get_if<KeysUnavailable>(&verdict)) {
      SaslStep step = failed_login(*authzid, outage->reason);
      step.undecided = true;
      return step;
    }
    const auto& claims = std::get<JwtClaims>(verdict);
    if (!authzid->empty() && *authzid != claims.login) {
      return failed_login(claims.login, "the authorization id is not the login");
    }
    if (authorities_.policy->find_client(claims.login) == nullptr) {
      return failed_login(claims.login, "unknown login");
    }
    SaslStep step;
    step.state = SaslStep::State::done;
    step.credential = {claims.login, std::nullopt, claims.expires};
    return step;
  }

  bool is_slow() const override { return true; }

 private:
  Authorities authorities_;
};

}  // namespace

std::vector<std::string> offered_mechanisms(const Authorities& authorities) {
  std::vector<std::string> mechanisms{std::string(sasl::plain), std::string(sasl::scram_sha_256),
                                      std::string(sasl::scram_sha_512)};
  if (authorities.jwt) mechanisms.emplace_back(sasl::oauthbearer);
  return mechanisms;
}

std::unique_ptr<SaslServer> make_sasl_server(std::string_view mechanism, const Authorities& authorities) {
  if (mechanism == sasl::plain) return std::make_unique<PlainServer>(authorities.policy);
  if (const auto hash = sasl::scram_hash_of(mechanism)) {
    return make_scram_server(*hash, authorities.policy, sasl::random_nonce());
  }
  if (mechanism == sasl::oauthbearer && authorities.jwt) return std::make_unique<BearerServer>(authorities);
  return nullptr;
}

}  // namespace tenantry
