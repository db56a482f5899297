#include "tenancy/login/token_check.h"

#include <algorithm>
#include <span>

#include "base/crypto.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

constexpr size_t least_tries = 4;

}  // namespace

SaslStep failed_login(std::string login, std::string reason) {
  SaslStep step;
  step.credential.login = std::move(login);
  step.reason = std::move(reason);
  return step;
}

SaslStep check_tokens(const Policy& policy, std::string login, WallTime now,
                      const std::function<bool(const Token&)>& matches) {
  static const Token decoy = Token::from_secret("", random_token());
  const Client* client = policy.find_client(login);
  const std::span<const Token> tokens = client != nullptr ? client->tokens : std::span<const Token>();

  const auto end_of = [](const Token& token) { return token.expires.value_or(WallTime::max()); };
  const Token* best = nullptr;  // a token listed twice lasts as long as its later entry
  for (size_t i = 0; i < std::max(tokens.size(), least_tries); ++i) {
    const bool is_real = i < tokens.size();
    const Token& token = is_real ? tokens[i] : decoy;
    if (matches(token) && is_real && (best == nullptr || end_of(token) > end_of(*best))) best = &token;
  }

  if (client == nullptr) return failed_login(std::move(login), unknown_login);
  if (best == nullptr) return failed_login(std::move(login), "wrong token");
  if (end_of(*best) <= now) return failed_login(std::move(login), "the token has expired");
  SaslStep step;
  step.state = SaslStep::State::done;
  step.credential = {std::move(login), best->digest(), best->expires};
  return step;
}

const ScramCredential* find_password(const Policy& policy, std::string_view login, Hash hash) {
  const Client* user = policy.find_user(login);
  return user != nullptr ? policy.teams()->find_credential(*user, hash) : nullptr;
}

TokenDigest digest_of(const ScramCredential& password) {
  return Token::from_secret("", password.stored_key).digest();
}

SaslStep check_password(std::string login, const ScramCredential& password, std::string_view stored_key) {
  if (!crypto::same_secret(stored_key, password.stored_key))
    return failed_login(std::move(login), "wrong password");
  SaslStep step;
  step.state = SaslStep::State::done;
  step.credential = {.login = std::move(login), .token = digest_of(password), .is_team_user = true};
  return step;
}

}  // namespace tenantry
