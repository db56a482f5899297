#include "tenancy/login/jwt.h"

#include <openssl/core_names.h>

#include <future>
#include <jwt/algorithm.hpp>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/crypto.h"
#include "tenancy/login/issuers.h"
#include "tenancy/login/sasl_client.h"
#include "tests/unit/login/fixtures.h"

namespace tenantry {
namespace {

using crypto::to_base64url;
using nlohmann::json;
using testing::HasSubstr;

constexpr int64_t now_seconds = test_time.time_since_epoch() / 1s;

struct Key {
  json jwk;
  std::string private_pem;
};

// An RSA key, unless a curve is named.
Key make_key(const std::string& id, const char* curve = nullptr) {
  const jwt::EC_PKEY_uptr key(curve ? EVP_EC_gen(curve) : EVP_RSA_gen(2048), jwt::ev_pkey_deletor);
  const auto number = [&](const char* name) {
    BIGNUM* value = nullptr;
    EVP_PKEY_get_bn_param(key.get(), name, &value);
    std::string bytes(static_cast<size_t>(BN_num_bytes(value)), '\0');
    BN_bn2bin(value, crypto::writable(bytes));
    BN_free(value);
    return to_base64url(bytes);
  };
  json jwk =
      curve
          ? json{{"kty", "EC"},
                 {"crv", curve},
                 {"x", number(OSSL_PKEY_PARAM_EC_PUB_X)},
                 {"y", number(OSSL_PKEY_PARAM_EC_PUB_Y)}}
          : json{{"kty", "RSA"}, {"n", number(OSSL_PKEY_PARAM_RSA_N)}, {"e", number(OSSL_PKEY_PARAM_RSA_E)}};
  jwk["kid"] = id;
  const jwt::BIO_uptr out(BIO_new(BIO_s_mem()), jwt::bio_deletor);
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  char* pem = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &pem));
  return {jwk, {pem, size}};
}

const Key& rsa_key() {
  static const Key key = make_key("rsa");
  return key;
}

std::string key_set(const json::array_t& keys) {
  return json{{"keys", keys}}.dump();
}

json patched(json object, const json& changes) {
  object.update(changes);
  for (const auto& change : changes.items()) {
    if (change.value().is_null()) object.erase(change.key());
  }
  return object;
}

json claims(const json& changes = json::object()) {
  return patched({{"iss", "issuer"}, {"aud", "kafka"}, {"sub", "solo"}, {"exp", now_seconds + 3600}},
                 changes);
}

std::string sign(const Key& key, const std::string& payload = claims().dump(),
                 const json& changes = json::object()) {
  static const std::map<std::string, jwt::sign_func_t> signers{
      {"RS256", jwt::PEMSign<jwt::algo::RS256>::sign},  {"RS384", jwt::PEMSign<jwt::algo::RS384>::sign},
      {"RS512", jwt::PEMSign<jwt::algo::RS512>::sign},  {"ES256", jwt::PEMSign<jwt::algo::ES256>::sign},
      {"ES384", jwt::PEMSign<jwt::algo::ES384>::sign},  {"ES512", jwt::PEMSign<jwt::algo::ES512>::sign},
      {"HS256", jwt::HMACSign<jwt::algo::HS256>::sign}, {"none", jwt::HMACSign<jwt::algo::NONE>::sign}};
  const json header =
      patched({{"alg", key.jwk["kty"] == "RSA" ? "RS256" : "ES256"}, {"kid", key.jwk["kid"]}}, changes);
  const std::string text = to_base64url(header.dump()) + '.' + to_base64url(payload);
  return text + '.' + to_base64url(signers.at(header["alg"])(key.private_pem, text).first);
}

class Jwt : public testing::Test {
 protected:
  // The login, or the reason for the refusal.
  std::string check(const std::string& token, std::chrono::milliseconds later = {}) {
    const auto verdict = verifier()->verify(token, test_time + later);
    if (const auto* refusal = std::get_if<JwtRefusal>(&verdict))
      return (refusal->undecided ? "cannot tell: " : "") + refusal->reason;
    const auto& accepted = std::get<JwtClaims>(verdict);
    return accepted.has_login_claim ? accepted.subject : "no text in its login claim";
  }
  std::string check_claims(const json& changes) { return check(sign(key, claims(changes).dump())); }

  SaslStep log_in(const std::string& message) {
    const auto issuers = std::make_shared<const Issuers>(Issuers{{Issuer(rules.issuer, trust, verifier())}});
    return make_sasl_server("OAUTHBEARER", {test_authorities().policy, issuers})->step(message, test_time);
  }
  SaslStep log_in_with(const json& changes) {
    return log_in("n,,\1auth=Bearer " + sign(key, claims(changes).dump()) + "\1\1");
  }

  const std::shared_ptr<JwtVerifier>& verifier() {
    if (!verifier_) {
      verifier_ = std::make_shared<JwtVerifier>(rules, [this] {
        ++reads;
        on_read();
        return document;
      });
    }
    return verifier_;
  }

  const Key key = make_key("one", "P-256");
  const Key next_key = make_key("two", "P-256");
  JwtRules rules{.issuer = "issuer", .audiences = {"other", "kafka"}};
  IssuerTrust trust;
  std::string document = key_set({key.jwk});
  std::function<void()> on_read = [] {};
  int reads = 0;

 private:
  std::shared_ptr<JwtVerifier> verifier_;
};

TEST_F(Jwt, ChecksEverySupportedAlgorithm) {
  const Key p384 = make_key("384", "P-384");
  const Key p521 = make_key("521", "P-521");
  const std::map<std::string, Key> curves{{"ES256", key}, {"ES384", p384}, {"ES512", p521}};
  document = key_set({rsa_key().jwk, key.jwk, p384.jwk, p521.jwk});
  rules.algorithms = supported_jwt_algorithms();
  ASSERT_EQ(rules.algorithms.size(), 6U);
  for (const std::string& algorithm : rules.algorithms) {
    const Key& signer = curves.contains(algorithm) ? curves.at(algorithm) : rsa_key();
    const std::string token = sign(signer, claims().dump(), {{"alg", algorithm}});
    EXPECT_EQ(check(token), "solo") << algorithm;
    const std::string forged = token.substr(0, token.find('.') + 1) +
                               to_base64url(claims({{"sub", "app-prod-acme"}}).dump()) +
                               token.substr(token.rfind('.'));
    EXPECT_EQ(check(forged), "the JWT's signature is wrong") << algorithm;
  }
}

// Appendix A.3. Its token has no audience, which is looked at only after the signature and the issuer.
TEST_F(Jwt, ChecksTheSignatureInRfc7515) {
  document = R"({"keys":[{"kty":"EC","crv":"P-256","x":"f83OJ3D2xF1Bg8vub9tLe1gHMzV76e8Tus9uPHvRVEU",
                          "y":"x_FEzRu9m36HLN_tue659LNpXW6pCyStikYjKIWI5a0"}]})";
  rules.issuer = "joe";
  const std::string text =
      "eyJhbGciOiJFUzI1NiJ9."
      "eyJpc3MiOiJqb2UiLA0KICJleHAiOjEzMDA4MTkzODAsDQogImh0dHA6Ly9leGFtcGxlLmNvbS9pc19yb290Ijp0cnVlfQ.";
  const std::string rest =
      "tEhU3ljbEg8L38VWAfUAqOyKAM6-Xx-F4GawxaepmXFCgfTjDxw5djxLa8ISlSApmWQxfKTUJqPP3-Kg6NU1Q";
  EXPECT_EQ(check(text + 'D' + rest), "the JWT is for another audience");
  EXPECT_EQ(check(text + 'E' + rest), "the JWT's signature is wrong");
}

TEST_F(Jwt, RefusesAlgorithmsThatAreNotAllowedOrNotTheKeys) {
  document = key_set({patched(rsa_key().jwk, {{"alg", "RS256"}}), key.jwk});
  rules.algorithms = {"RS256", "RS384", "ES384", "HS256", "none"};
  for (const char* algorithm : {"none", "HS256", "RS512"}) {
    EXPECT_THAT(check(sign(rsa_key(), claims().dump(), {{"alg", algorithm}})), HasSubstr("is not allowed"));
  }
  EXPECT_THAT(check(sign(rsa_key(), claims().dump(), {{"alg", "RS384"}})), HasSubstr("no RS384 key"));
  EXPECT_THAT(check(sign(key, claims().dump(), {{"alg", "ES384"}})), HasSubstr("no ES384 key"));
}

TEST_F(Jwt, TrustsNoKeyThatTheTokenBrings) {
  EXPECT_EQ(check(sign(next_key, claims().dump(), {{"kid", "one"}, {"jwk", next_key.jwk}})),
            "the JWT's signature is wrong");
  EXPECT_THAT(check(sign(key, claims().dump(), {{"crit", {"b64"}}})), HasSubstr("critical"));
}

TEST_F(Jwt, ChecksTheClaims) {
  const std::pair<const char*, const char*> cases[] = {{R"({"iss": "issuer/"})", "issuer"},
                                                       {R"({"iss": null})", "no issuer"},
                                                       {R"({"iss": ["issuer"]})", "no issuer"},
                                                       {R"({"aud": ["x", "kafka"]})", "solo"},
                                                       {R"({"aud": "kafka2"})", "audience"},
                                                       {R"({"aud": []})", "audience"},
                                                       {R"({"aud": null})", "audience"},
                                                       {R"({"aud": {"x": "kafka"}})", "audience"},
                                                       {R"({"exp": null})", "no expiry"},
                                                       {R"({"exp": "1900000000"})", "not a number"},
                                                       {R"({"exp": 1800000000})", "expired"},
                                                       {R"({"exp": 1800000000.5})", "solo"},
                                                       {R"({"exp": -1e300})", "expired"},
                                                       {R"({"exp": 1e300})", "solo"},
                                                       {R"({"nbf": 1800000030})", "solo"},
                                                       {R"({"nbf": 1800000031})", "not valid yet"},
                                                       {R"({"nbf": 1e300})", "not valid yet"},
                                                       {R"({"sub": 7})", "no text"},
                                                       {R"({"sub": ""})", "no text"}};
  for (const auto& [changes, expected] : cases)
    EXPECT_THAT(check_claims(json::parse(changes)), HasSubstr(expected)) << changes;
}

TEST_F(Jwt, TakesTheLoginFromTheChosenClaim) {
  rules.login_claim = "email";
  EXPECT_EQ(check_claims({{"email", "a@example.com"}}), "a@example.com");
  EXPECT_THAT(check(sign(key)), HasSubstr("no text in its login claim"));
}

TEST_F(Jwt, MalformedTokensAreRefusedWithoutReadingKeys) {
  const std::string good = sign(key);
  for (const std::string& token : {""s, "."s, ".."s, "e30.e30"s, "W10.e30.AA"s, good + ".", good + "\xff",
                                   "\xff" + good, to_base64url(std::string(200'000, '[')) + ".e30.AA"}) {
    EXPECT_EQ(check(token), "the token is not a JWT");
  }
  EXPECT_EQ(check("e30.e30.AA"), "the JWT names no algorithm");
  EXPECT_EQ(check(good.substr(0, good.rfind('.') + 1)), "the JWT has no signature");
  EXPECT_EQ(reads, 0);
}

TEST_F(Jwt, DeepNestingIsHarmless) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_EQ(check(to_base64url(R"({"alg":)" + deep + "}") + ".e30.AA"), "the JWT names no algorithm");
  EXPECT_EQ(check(sign(key, R"({"deep":)" + deep + ',' + claims().dump().substr(1))), "solo");
  EXPECT_THAT(check(sign(key, R"({"iss":"issuer","aud":)" + deep + "}")), HasSubstr("audience"));
  EXPECT_TRUE(find_jwks_fault(R"({"keys":)" + deep + "}"));
}

TEST_F(Jwt, AnUnknownKeyIdReadsTheKeysAtMostOnceASecond) {
  EXPECT_EQ(check(sign(key)), "solo");
  document = key_set({next_key.jwk});
  EXPECT_THAT(check(sign(next_key), 999ms), HasSubstr("no ES256 key with the id"));
  EXPECT_EQ(check(sign(key), 2s), "solo");
  EXPECT_EQ(reads, 1);
  EXPECT_EQ(check(sign(next_key), 2s), "solo");
  EXPECT_THAT(check(sign(key), 2s), HasSubstr("no ES256 key"));
  EXPECT_EQ(reads, 2);
}

TEST_F(Jwt, TokensWithoutAKeyIdFollowARotation) {
  EXPECT_EQ(check(sign(key, claims().dump(), {{"kid", nullptr}})), "solo");
  document = key_set({key.jwk, next_key.jwk});
  EXPECT_EQ(check(sign(next_key, claims().dump(), {{"kid", nullptr}}), 1s), "solo");
}

TEST_F(Jwt, AWithdrawnKeyGoesWhenTheKeysGrowOld) {
  EXPECT_EQ(check(sign(key)), "solo");
  document = key_set({next_key.jwk});
  EXPECT_EQ(check(sign(key), rules.keys_max_age - 1s), "solo");
  EXPECT_THAT(check(sign(key), rules.keys_max_age), HasSubstr("no ES256 key"));
}

TEST_F(Jwt, AFailedReadKeepsTheOldKeysAndIsReported) {
  EXPECT_EQ(check(sign(key)), "solo");
  document = "<html>";
  EXPECT_EQ(check(sign(key), 400s), "solo");
  on_read = [] { throw std::runtime_error("HTTP status 503"); };
  EXPECT_THAT(check(sign(next_key), 401s), HasSubstr("HTTP status 503"));
  EXPECT_EQ(check(sign(key), 401s), "solo");
  EXPECT_EQ(reads, 3);
}

TEST_F(Jwt, OnlyATokenWhoseKeyIsOutOfReachIsUndecided) {
  EXPECT_EQ(check(sign(key)), "solo");
  EXPECT_THAT(check(sign(next_key), 1s), testing::StartsWith("the key set has no"));
  on_read = [] { throw KeySourceError("dns", "no such host"); };
  EXPECT_THAT(check(sign(next_key), 2s), testing::StartsWith("cannot tell"));
  EXPECT_THAT(check(sign(next_key), 2s), testing::StartsWith("cannot tell"));
  EXPECT_EQ(check(sign(next_key, claims().dump(), {{"kid", "one"}}), 2s), "the JWT's signature is wrong");
  EXPECT_EQ(check_claims({{"aud", "nobody"}}), "the JWT is for another audience");
  EXPECT_TRUE(log_in("n,,\1auth=Bearer " + sign(next_key) + "\1\1").undecided);
  EXPECT_FALSE(verifier()->key_status().is_up);
  EXPECT_THAT(verifier()->key_status().failed_reads, testing::ElementsAre(testing::Pair("dns", 2)));
}

TEST_F(Jwt, AnIssuerThatWithdrawsEveryKeyIsObeyed) {
  EXPECT_EQ(check(sign(key)), "solo");
  document = R"({"keys": []})";
  EXPECT_THAT(check(sign(key), rules.keys_max_age), HasSubstr("no key that can check signatures"));
}

TEST_F(Jwt, AClockThatStepsBackDoesNotKeepAWithdrawnKey) {
  EXPECT_EQ(check(sign(key)), "solo");
  document = key_set({next_key.jwk});
  EXPECT_THAT(check(sign(key), -3h), HasSubstr("no ES256 key"));
}

TEST_F(Jwt, ASlowReadHoldsUpOnlyTheTokenThatStartedIt) {
  EXPECT_EQ(check(sign(key)), "solo");
  std::promise<void> started;
  std::promise<void> released;
  on_read = [&] {
    started.set_value();
    EXPECT_EQ(released.get_future().wait_for(20s), std::future_status::ready);
  };
  document = key_set({key.jwk, next_key.jwk});
  auto slow = std::async(std::launch::async, [&] { return check(sign(next_key), 1s); });
  started.get_future().wait();
  EXPECT_EQ(check(sign(key), 400s), "solo");
  EXPECT_THAT(check(sign(next_key), 2s), HasSubstr("no ES256 key"));
  released.set_value();
  EXPECT_EQ(slow.get(), "solo");
}

TEST_F(Jwt, SimultaneousLoginsShareTheFirstRead) {
  on_read = [] { std::this_thread::sleep_for(100ms); };
  verifier();
  std::array<std::future<std::string>, 4> logins;
  for (auto& login : logins) login = std::async(std::launch::async, [&] { return check(sign(key)); });
  for (auto& login : logins) EXPECT_EQ(login.get(), "solo");
  EXPECT_EQ(reads, 1);
}

TEST_F(Jwt, NamesWhatIsWrongWithAKeySet) {
  const std::pair<json, const char*> cases[] = {
      {{{"kty", "oct"}, {"k", "AAAA"}}, "`kty`"},
      {7, "`kty`"},
      {patched(key.jwk, {{"use", "enc"}}), "not for signatures"},
      {patched(key.jwk, {{"key_ops", {"encrypt"}}}), "not for signatures"},
      {patched(key.jwk, {{"crv", "secp256k1"}}), "curve"},
      {patched(key.jwk, {{"y", next_key.jwk["y"]}}), "not a public key"},
      {patched(key.jwk, {{"x", nullptr}}), "`x`"},
      {patched(key.jwk, {{"x", std::string(48, 'B')}}), "too long"},
      {patched(rsa_key().jwk, {{"n", to_base64url(std::string(128, '\xff'))}}), "2048"},
      {patched(rsa_key().jwk, {{"e", "AQ"}}), "`e`"},
      {patched(rsa_key().jwk, {{"alg", "PS256"}}), "PS256"}};
  for (const auto& [jwk, expected] : cases) {
    EXPECT_THAT(find_jwks_fault(key_set({jwk})), testing::Optional(HasSubstr(expected)));
    EXPECT_EQ(find_jwks_fault(key_set({jwk, key.jwk})), std::nullopt);
  }
  for (const char* text : {"", "[]", "{}", R"({"keys": 1})", R"({"keys": []})"})
    EXPECT_TRUE(find_jwks_fault(text)) << text;
}

TEST_F(Jwt, OAuthBearerGivesTheLoginAndItsExpiry) {
  const auto client = make_sasl_account("OAUTHBEARER", "", sign(key))->start_login();
  const SaslStep step = log_in(client->first_message());
  EXPECT_EQ(outcome(step), "done");
  EXPECT_EQ(step.credential.login, "solo");
  EXPECT_EQ(step.credential.expires, test_time + 1h);
  EXPECT_EQ(step.credential.token, std::nullopt);
  EXPECT_EQ(client->next_message(step.reply), std::nullopt);
  EXPECT_THROW(client->next_message(R"({"status":"invalid_token"})"), SaslError);
}

TEST_F(Jwt, ARefusalNamesTheSubject) {
  const SaslStep step = log_in_with({{"sub", "someone"}, {"exp", 1}});
  EXPECT_EQ(step.reason, "the JWT has expired");
  EXPECT_EQ(step.credential.login, "someone");
  EXPECT_TRUE(step.has_subject);
  EXPECT_FALSE(step.may_be_told);
}

TEST_F(Jwt, AnAudienceIsCheckedUnlessThereIsNone) {
  const std::string token = sign(key, claims({{"aud", "console"}}).dump());
  EXPECT_EQ(check(token), "the JWT is for another audience");
  EXPECT_TRUE(std::holds_alternative<JwtClaims>(verifier()->verify(token, test_time, "console")));
  JwtVerifier unchecked({.issuer = "issuer"}, [&] { return document; });
  EXPECT_TRUE(std::holds_alternative<JwtClaims>(
      unchecked.verify(sign(key, claims({{"aud", nullptr}}).dump()), test_time)));
}

TEST_F(Jwt, OneIssuersKeySignsForNoOther) {
  const auto second =
      std::make_shared<JwtVerifier>(JwtRules{"second", {"kafka"}}, [&] { return key_set({next_key.jwk}); });
  const Issuers issuers{{Issuer("issuer", {}, verifier()), Issuer("second", {}, second)}};
  const auto passes = [&](const Key& signer, const char* issuer) {
    return std::holds_alternative<JwtClaims>(
        issuers.verify(sign(signer, claims({{"iss", issuer}}).dump()), test_time));
  };
  EXPECT_TRUE(passes(key, "issuer"));
  EXPECT_TRUE(passes(next_key, "second"));
  EXPECT_FALSE(passes(next_key, "issuer"));
  EXPECT_FALSE(passes(key, "third"));
}

TEST_F(Jwt, OnlyALoginByRuleKeepsItsClaims) {
  trust.rules = {{.claim = "team", .match = ".*", .home = "$0/prod"}};
  EXPECT_EQ(log_in_with({{"team", "acme"}}).credential.jwt->payload, "");
  EXPECT_THAT(log_in_with({{"team", "acme"}, {"sub", "x"}}).credential.jwt->payload, HasSubstr("acme"));
  EXPECT_TRUE(log_in_with({{"team", "absent"}, {"sub", "x"}}).may_be_told);
}

TEST_F(Jwt, OAuthBearerFollowsRfc7628) {
  const std::string auth = "auth=Bearer " + sign(key) + '\1';
  EXPECT_EQ(outcome(log_in("n,a=solo,\1host=server.example.com\1port=143\1" + auth + '\1')), "done");
  EXPECT_EQ(outcome(log_in("n,,\1auth=bearer  " + sign(key) + "\1traceId=1\1\1")), "done");
  EXPECT_THAT(outcome(log_in("n,a=app-prod-acme,\1" + auth + '\1')), HasSubstr("authorization id"));
  EXPECT_EQ(outcome(log_in("n,,\1auth=Bearer " + sign(key, claims({{"sub", "nobody"}}).dump()) + "\1\1")),
            "unknown login");
  const std::string malformed[] = {""s,
                                   "\1"s,
                                   "n,,\1\1"s,
                                   "n,,\1auth=Bearer \1\1"s,
                                   "n,,\1auth=Basic AAAA\1\1"s,
                                   "n,,\1" + auth,
                                   "n,," + auth + '\1',
                                   "n,,\1" + auth + auth + '\1'};
  for (const std::string& message : malformed) {
    EXPECT_EQ(outcome(log_in(message)), "malformed OAUTHBEARER message");
  }
}

}  // namespace
}  // namespace tenantry
