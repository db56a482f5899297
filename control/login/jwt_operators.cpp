#include "control/login/jwt_operators.h"

#include <algorithm>

namespace tenantry {
namespace {

/// After this a signature is checked again, so that a withdrawn key stops working.
constexpr std::chrono::minutes check_lifetime{1};
constexpr size_t most_checked = 1'024;

TokenDigest digest_of_jwt(std::string_view token) {
  return Token::from_secret("", token).digest();
}

std::variant<Operator, std::string> find_jwt_operator(const JwtClaims& claims,
                                                      const Authorities& authorities) {
  const Issuer* issuer = authorities.issuers ? authorities.issuers->find(claims.issuer) : nullptr;
  if (issuer == nullptr) return "the JWT's issuer is no longer trusted";
  if (claims.expires <= std::chrono::system_clock::now()) return "the JWT has expired";
  const auto found = issuer->operator_by_rule(claims);
  if (!found) return "no rule makes an operator of the JWT";
  if (const std::string* reason = std::get_if<std::string>(&*found)) return *reason;
  if (claims.has_login_claim && authorities.policy->find_client(claims.subject) != nullptr)
    return "the JWT is a Kafka client's";
  const auto& [name, role, tenant] = std::get<JwtOperator>(*found);
  const auto rank = std::ranges::find(role_names, role) - role_names.begin();
  return Operator{.name = name, .role = static_cast<OperatorRole>(rank), .tenant = tenant};
}

}  // namespace

bool JwtOperators::takes(std::string_view token) const {
  const std::shared_ptr<const Issuers> issuers = data_plane_.authorities().issuers;
  return issuers && std::ranges::any_of(issuers->all, &IssuerTrust::names_operators, &Issuer::trust) &&
         looks_like_jwt(token);
}

std::shared_ptr<const JwtClaims> JwtOperators::find(std::string_view token) const {
  const std::shared_ptr<const Issuers> issuers = data_plane_.authorities().issuers;
  const std::lock_guard lock(mutex_);
  const auto found = checked_.find(digest_of_jwt(token));
  if (found == checked_.end() || found->second.lapses <= Clock::now() || found->second.by.lock() != issuers)
    return nullptr;
  return found->second.claims;
}

HttpWait JwtOperators::wait_for_check(std::string_view token, const std::string& address) {
  return calls_.wait_for(address, [this, tokens = std::vector{std::string(token)}, address] {
    check(tokens, address);
    return HttpRetry{};
  });
}

const std::string& JwtOperators::check(const std::vector<std::string>& tokens, const std::string& address) {
  const Authorities authorities = data_plane_.authorities();
  if (!authorities.issuers) throw ApiError(Status::unauthorized, "no issuer is trusted");
  // One that is good but makes no operator tells more than one that was meant for another service.
  std::optional<JwtRefusal> refusal;
  for (const std::string& token : tokens) {
    JwtVerdict verdict = authorities.issuers->verify(token, std::chrono::system_clock::now(),
                                                     Issuers::Audience::kafka_or_console);
    if (JwtClaims* claims = std::get_if<JwtClaims>(&verdict)) {
      const std::variant<Operator, std::string> found = find_jwt_operator(*claims, authorities);
      if (std::holds_alternative<Operator>(found)) {
        remember(token, std::move(*claims), authorities.issuers);
        return token;
      }
      refusal = {std::get<std::string>(found), claims->subject};
    } else if (!refusal) {
      refusal = std::get<JwtRefusal>(std::move(verdict));
    }
  }
  data_plane_.audit_log().audit({.event = "admin_login_failed",
                                 .login = refusal->subject,
                                 .address = address,
                                 .reason = refusal->reason});
  if (refusal->undecided)
    throw ApiError(Status::unavailable,
                   "the issuer's keys are out of reach, so the JWT cannot be checked; try again");
  throw ApiError(Status::unauthorized, refusal->reason);
}

void JwtOperators::remember(std::string_view token, JwtClaims claims,
                            const std::shared_ptr<const Issuers>& issuers) {
  const std::lock_guard lock(mutex_);
  if (checked_.size() >= most_checked)
    checked_.erase(
        std::ranges::min_element(checked_, {}, [](const auto& entry) { return entry.second.lapses; }));
  checked_[digest_of_jwt(token)] = {std::make_shared<const JwtClaims>(std::move(claims)), issuers,
                                    Clock::now() + check_lifetime};
}

Operator JwtOperators::operator_for(const JwtClaims& claims) const {
  std::variant<Operator, std::string> found = find_jwt_operator(claims, data_plane_.authorities());
  if (const std::string* reason = std::get_if<std::string>(&found))
    throw ApiError(Status::unauthorized, *reason);
  return std::get<Operator>(std::move(found));
}

}  // namespace tenantry
