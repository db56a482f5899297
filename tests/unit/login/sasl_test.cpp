#include <random>

#include "tenancy/login/sasl_client.h"
#include "tenancy/login/sasl_text.h"
#include "tenancy/login/scram_client.h"
#include "tenancy/login/scram_server.h"
#include "tenancy/login/token_check.h"
#include "tenancy/scram_keys.h"
#include "tenancy/teams.h"
#include "tests/unit/login/fixtures.h"

namespace tenantry {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Login {
  SaslStep last;
  int steps = 0;
};

class EveryMechanism : public testing::TestWithParam<const char*> {
 protected:
  static Login log_in(const std::string& login, const std::string& token,
                      const Authorities& authorities = test_authorities()) {
    const auto server = make_sasl_server(GetParam(), authorities);
    const auto client = make_sasl_account(GetParam(), login, token)->start_login();
    Login result;
    for (std::optional message = client->first_message(); message;) {
      result.last = server->step(*message, test_time);
      ++result.steps;
      if (result.last.state == SaslStep::State::failed) break;
      message = client->next_message(result.last.reply);
    }
    return result;
  }
};
INSTANTIATE_TEST_SUITE_P(Sasl, EveryMechanism, testing::Values("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"));

TEST_P(EveryMechanism, TakesAnyTokenOfTheClientAndSaysWhich) {
  for (const std::string token : {"first", "second"}) {
    const SaslStep step = log_in("app-prod-acme", token).last;
    EXPECT_EQ(outcome(step), "done");
    EXPECT_EQ(step.credential.login, "app-prod-acme");
    EXPECT_EQ(step.credential.token, Token::from_secret("", token).digest());
    EXPECT_EQ(step.credential.expires, token == "second" ? std::optional(test_time + 1h) : std::nullopt);
  }
}

TEST_P(EveryMechanism, TakesAnyLoginOfTheClient) {
  EXPECT_EQ(outcome(log_in("cn=a,b", "second").last), "done");
  EXPECT_EQ(outcome(log_in("solo", "own").last), "done");
  EXPECT_EQ(outcome(log_in("solo-default-public", "own").last), "done");
}

TEST_P(EveryMechanism, EveryBadCredentialFailsAtTheLastStep) {
  const int all_steps = log_in("app-prod-acme", "first").steps;
  const std::array<std::string, 3> cases[] = {{"nobody", "first", "unknown login"},
                                              {"app", "first", "unknown login"},
                                              {"app-prod-acme", "own", "wrong token"},
                                              {"bare-prod-acme", "first", "wrong token"},
                                              {"app-prod-acme", "old", "the token has expired"}};
  for (const auto& [login, token, reason] : cases) {
    const Login result = log_in(login, token);
    EXPECT_EQ(outcome(result.last), reason);
    EXPECT_EQ(result.steps, all_steps);
    EXPECT_EQ(result.last.credential.login, login);
    EXPECT_EQ(result.last.reply, "");
  }
}

/// The admins of acme/prod have given `svc` this password, and `app` too before an operator declared it.
Authorities with_team_password(const std::string& password) {
  Team team;
  for (const Hash hash : {Hash::sha256, Hash::sha512}) {
    const ScramKeys keys = scram::derive_keys(hash, password, "salt", 5000).kept;
    for (const std::string user : {"svc", "app"}) {
      team.credentials.insert_or_assign({user + "-prod-acme", hash},
                                        {user, hash, 5000, "salt", keys.stored_key, keys.server_key});
    }
  }
  TeamsByHome teams;
  teams.insert_or_assign("acme/prod", team);
  return {.policy = std::make_shared<const Policy>(*test_authorities().policy,
                                                   std::make_shared<const Teams>(Teams(), teams))};
}

TEST_P(EveryMechanism, ATeamsPasswordOpensOnlyItsUsersFullLoginUntilItChanges) {
  const Authorities authorities = with_team_password("chosen");
  const SaslStep step = log_in("svc-prod-acme", "chosen", authorities).last;
  ASSERT_EQ(outcome(step), "done");
  EXPECT_TRUE(std::holds_alternative<Authenticated>(authenticate(step.credential, authorities)));
  EXPECT_FALSE(
      std::holds_alternative<Authenticated>(authenticate(step.credential, with_team_password("new"))));
  EXPECT_EQ(outcome(log_in("svc-prod-acme", "guessed", authorities).last), "wrong password");
  EXPECT_EQ(outcome(log_in("svc", "chosen", authorities).last), "unknown login");
  EXPECT_EQ(outcome(log_in("app-prod-acme", "chosen", authorities).last), "wrong token");
  EXPECT_EQ(authorities.policy->find_user("app-prod-acme"), nullptr);
}

TEST_P(EveryMechanism, NoChangedByteLogsIn) {
  std::mt19937 random(1);
  const auto account = make_sasl_account(GetParam(), "app-prod-acme", "first");
  for (int round = 0; round < 300; ++round) {
    const auto server = make_sasl_server(GetParam(), test_authorities());
    const auto client = account->start_login();
    std::string message = client->first_message();
    if (GetParam() != sasl::plain) message = *client->next_message(server->step(message, test_time).reply);
    char& victim = message[random() % message.size()];
    victim = static_cast<char>(victim ^ static_cast<char>(1 + random() % 255));
    EXPECT_EQ(server->step(message, test_time).state, SaslStep::State::failed) << printable(message);
  }
}

TEST(TokenCheck, DoesTheSameWorkWhetherOrNotTheLoginExists) {
  const auto tries = [](const char* login, bool matches) {
    int count = 0;
    check_tokens(*test_authorities().policy, login, test_time,
                 [&](const Token&) { return ++count > 0 && matches; });
    return count;
  };
  for (const char* login : {"app-prod-acme", "solo", "bare-prod-acme"}) {
    EXPECT_EQ(tries(login, false), tries("nobody", false));
    EXPECT_EQ(tries(login, true), tries("nobody", false));
  }
}

TEST(Sasl, OffersOnlyWhatItCanCheck) {
  EXPECT_THAT(offered_mechanisms(test_authorities()),
              testing::ElementsAre("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"));
  for (const char* mechanism : {"OAUTHBEARER", "GSSAPI", "plain", ""}) {
    EXPECT_EQ(make_sasl_server(mechanism, test_authorities()), nullptr) << mechanism;
  }
  EXPECT_EQ(make_sasl_account("GSSAPI", "user", "secret"), nullptr);
}

std::string first_outcome(std::string_view mechanism, std::string_view message) {
  return outcome(make_sasl_server(mechanism, test_authorities())->step(message, test_time));
}

TEST(Plain, TheAuthorizationIdIsEmptyOrTheLogin) {
  EXPECT_EQ(first_outcome("PLAIN", "solo\0solo\0own"sv), "done");
  EXPECT_THAT(first_outcome("PLAIN", "app-prod-acme\0solo\0own"sv), HasSubstr("authorization id"));
}

TEST(Plain, RefusesMalformedMessages) {
  for (const auto message : {""sv, "solo\0own"sv, "\0solo\0own\0"sv}) {
    EXPECT_THAT(first_outcome("PLAIN", message), HasSubstr("malformed"));
  }
  for (const auto message : {"\0\0own"sv, "\0solo\0"sv})
    EXPECT_THAT(first_outcome("PLAIN", message), HasSubstr("empty"));
}

TEST(Plain, TheClientFollowsRfc4616) {
  const auto client = make_sasl_account("PLAIN", "tim", "tanstaaftanstaaf")->start_login();
  EXPECT_EQ(client->first_message(), "\0tim\0tanstaaftanstaaf"sv);
  EXPECT_EQ(client->next_message(""), std::nullopt);
}

// Logs in as `solo` with a sound proof over whatever the messages say. The server's nonce is "S".
std::string scram_outcome(const std::string& header, const std::string& first, const std::string& answer) {
  constexpr Hash hash = Hash::sha256;
  const auto server = make_scram_server(hash, test_authorities().policy, "S");
  const SaslStep challenge = server->step(header + first, test_time);
  if (challenge.state != SaslStep::State::more) return outcome(challenge);
  static const auto keys = scram::derive_keys(hash, "own", scram::salt_for("solo-default-public"), 4096);
  const std::string proof =
      scram::mask(hash, keys.kept, first + ',' + challenge.reply + ',' + answer, keys.client_key);
  const std::string last = answer + ",p=" + crypto::to_base64(proof);
  const SaslStep result = server->step(last, test_time);
  EXPECT_EQ(server->step(last, test_time).state, SaslStep::State::failed) << "a second proof was taken";
  return outcome(result);
}

TEST(ScramServer, TakesWhatRealClientsSend) {
  EXPECT_EQ(scram_outcome("n,,", "n=solo,r=C", "c=biws,r=CS"), "done");
  EXPECT_EQ(scram_outcome("n,,", "n=solo,r=C", "c=biws,r=CCS"), "done");
  EXPECT_EQ(scram_outcome("y,,", "n=solo,r=C", "c=eSws,r=CS"), "done");
  EXPECT_EQ(scram_outcome("n,a=solo,", "n=solo,r=C", "c=bixhPXNvbG8s,r=CS"), "done");
  EXPECT_EQ(scram_outcome("n,,", "n=solo,r=C,tokenauth=false", "c=biws,r=CS,x=1"), "done");
}

TEST(ScramServer, RefusesAnotherNonceHeaderOrIdentity) {
  for (const std::string nonce : {"C", "S", "CT", "XCS", "CSX"}) {
    EXPECT_EQ(scram_outcome("n,,", "n=solo,r=C", "c=biws,r=" + nonce), "wrong SCRAM nonce");
  }
  EXPECT_EQ(scram_outcome("y,,", "n=solo,r=C", "c=biws,r=CS"), "the SCRAM header changed");
  EXPECT_THAT(scram_outcome("n,a=app-prod-acme,", "n=solo,r=C", ""), HasSubstr("authorization id"));
  EXPECT_THAT(scram_outcome("p=tls-unique,,", "n=solo,r=C", ""), HasSubstr("channel binding"));
}

TEST(ScramServer, RefusesMalformedFirstMessages) {
  for (const char* message : {"", "n,", "n,,", "n,x,n=solo,r=C", "n,,n=solo", "n,,n=,r=C", "n,,n=a=b,r=C",
                              "n,,r=C,n=solo", "n,,m=x,n=solo,r=C", "n,,n=solo,r=a b"}) {
    EXPECT_THAT(first_outcome("SCRAM-SHA-256", message), HasSubstr("malformed")) << message;
  }
}

TEST(ScramServer, TheChallengeDoesNotShowWhetherALoginExists) {
  const auto empty = std::make_shared<const Policy>(PolicySpec{});
  for (const std::string login : {"app-prod-acme", "solo", "solo-default-public"}) {
    const auto challenge = [&](const std::shared_ptr<const Policy>& policy) {
      return make_scram_server(Hash::sha512, policy, "S")->step("n,,n=" + login + ",r=C", test_time).reply;
    };
    EXPECT_THAT(challenge(empty), testing::MatchesRegex("r=CS,s=.{24},i=4096"));
    EXPECT_EQ(challenge(empty), challenge(test_authorities().policy));
  }
}

TEST(ScramServer, ARecordedLoginCannotBeReplayed) {
  const auto client = make_sasl_account("SCRAM-SHA-256", "solo", "own")->start_login();
  const auto recorded = make_sasl_server("SCRAM-SHA-256", test_authorities());
  const auto proof = client->next_message(recorded->step(client->first_message(), test_time).reply);
  const auto replayed = make_sasl_server("SCRAM-SHA-256", test_authorities());
  replayed->step(client->first_message(), test_time);
  EXPECT_EQ(outcome(replayed->step(*proof, test_time)), "wrong SCRAM nonce");
}

// RFC 7677, section 3.
class ScramClient : public testing::Test {
 protected:
  const std::string nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  const std::string salted = nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==";
  const std::shared_ptr<const SaslAccount> account =
      make_scram_account(Hash::sha256, "user", "pencil", [] { return "rOprNGfwEbeRWgbNEkqO"; });
};

TEST_F(ScramClient, FollowsRfc7677WhateverKeysItHasKept) {
  for (const std::string& earlier : {nonce + ",s=AAAA,i=4096", salted + ",i=4097", salted + ",i=4096"}) {
    account->start_login()->next_message(earlier);
    const auto client = account->start_login();
    EXPECT_EQ(client->first_message(), "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
    EXPECT_EQ(client->next_message(salted + ",i=4096"),
              "c=biws," + nonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
    EXPECT_EQ(client->next_message("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="), std::nullopt);
  }
}

TEST_F(ScramClient, RefusesABadChallenge) {
  const std::pair<std::string, std::string> cases[] = {{salted + ",i=4095", "iterations"},
                                                       {salted + ",i=16385", "iterations"},
                                                       {salted + ",i=4096x", "iterations"},
                                                       {salted + ",i=99999999999", "iterations"},
                                                       {salted, "malformed"},
                                                       {nonce + ",s=!,i=4096", "malformed"},
                                                       {"", "malformed"},
                                                       {"r=other,s=AAAA,i=4096", "nonce"},
                                                       {"r=rOprNGfwEbeRWgbNEkqO,s=AAAA,i=4096", "nonce"},
                                                       {"e=unknown-user", "unknown-user"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { account->start_login()->next_message(entry.first); },
                ThrowsMessage<SaslError>(HasSubstr(entry.second)));
  }
}

TEST_F(ScramClient, RefusesABrokerThatDoesNotKnowThePassword) {
  for (const char* last : {"", "v=", "v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="}) {
    const auto client = account->start_login();
    client->next_message(salted + ",i=4096");
    EXPECT_THAT([&] { client->next_message(last); }, ThrowsMessage<SaslError>(HasSubstr("signature")));
  }
}

}  // namespace
}  // namespace tenantry
