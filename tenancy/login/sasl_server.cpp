#include "tenancy/login/sasl_server.h"

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "tenancy/login/issuers.h"
#include "tenancy/login/sasl_text.h"
#include "tenancy/login/scram_server.h"
#include "tenancy/login/token_check.h"
#include "tenancy/scram_keys.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

// RFC 4616.
class PlainServer final : public SaslServer {
 public:
  explicit PlainServer(std::shared_ptr<const Policy> policy) : policy_(std::move(policy)) {}

  SaslStep step(std::string_view message, WallTime now) override {
    SaslStep step = check_as_token(message, now);
    if (step.reason != unknown_login) return step;
    const std::string login = step.credential.login;
    for (const Hash hash : {Hash::sha256, Hash::sha512}) {
      const ScramCredential* password = find_password(*policy_, login, hash);
      if (password == nullptr) continue;
      const std::string_view given = message.substr(message.rfind('\0') + 1);
      step = check_password(
          login, *password,
          scram::derive_keys(hash, given, password->salt, password->iterations).kept.stored_key);
      if (step.state == SaslStep::State::done) break;
    }
    return step;
  }

  /// A team's password takes long to check. So that this tells of no login, every failure then takes as long.
  bool is_slow(std::string_view message) const override {
    return policy_->teams() != nullptr && policy_->teams()->has_users() &&
           check_as_token(message, WallTime::min()).state != SaslStep::State::done;
  }

 private:
  SaslStep check_as_token(std::string_view message, WallTime now) const {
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

    JwtVerdict verdict = authorities_.issuers->verify(*token, now);
    if (auto* refusal = std::get_if<JwtRefusal>(&verdict)) {
      SaslStep step = refusal->subject.empty() ? failed_login(*authzid, std::move(refusal->reason))
                                               : refuse(refusal->subject, std::move(refusal->reason));
      step.undecided = refusal->undecided;
      return step;
    }
    auto& claims = std::get<JwtClaims>(verdict);
    if (!authzid->empty() && *authzid != claims.subject)
      return refuse(claims.subject, "the authorization id is not the login");
    std::variant<Principal, JwtFault> found = find_jwt_principal(claims, authorities_);
    if (auto* fault = std::get_if<JwtFault>(&found)) {
      SaslStep step = refuse(claims.subject, std::move(fault->reason));
      step.may_be_told = fault->may_be_told;
      return step;
    }
    // Rules are applied again under each new policy. A declared client needs none, and ends with its
    // declaration.
    if (!std::get<Principal>(found).undeclared_client()) std::string().swap(claims.payload);
    SaslStep step;
    step.state = SaslStep::State::done;
    step.credential = {.login = claims.subject, .expires = claims.expires};
    step.credential.jwt = std::make_shared<const JwtClaims>(std::move(claims));
    return step;
  }

  bool is_slow(std::string_view /*message*/) const override { return true; }

 private:
  static SaslStep refuse(const std::string& subject, std::string reason) {
    SaslStep step = failed_login(subject, std::move(reason));
    step.has_subject = true;
    return step;
  }

  Authorities authorities_;
};

}  // namespace

std::vector<std::string> offered_mechanisms(const Authorities& authorities) {
  std::vector<std::string> mechanisms{std::string(sasl::plain), std::string(sasl::scram_sha_256),
                                      std::string(sasl::scram_sha_512)};
  if (authorities.issuers) mechanisms.emplace_back(sasl::oauthbearer);
  return mechanisms;
}

std::unique_ptr<SaslServer> make_sasl_server(std::string_view mechanism, const Authorities& authorities) {
  if (mechanism == sasl::plain) return std::make_unique<PlainServer>(authorities.policy);
  if (const auto hash = sasl::scram_hash_of(mechanism)) {
    return make_scram_server(*hash, authorities.policy, sasl::random_nonce());
  }
  if (mechanism == sasl::oauthbearer && authorities.issuers)
    return std::make_unique<BearerServer>(authorities);
  return nullptr;
}

}  // namespace tenantry
