#include "proxy/session/authenticator.h"

#include <algorithm>
#include <limits>

#include "tenancy/limit_layers.h"

namespace tenantry {
namespace {

/// Kafka answers a request that was sent in time however long that takes. This covers clients' own time-outs.
constexpr std::chrono::minutes longest_reply_after_expiry{1};

}  // namespace

step::Close Authenticator::fail(std::string_view login, const std::string& reason, bool is_subject) {
  // A login that is not known may be a token typed in the wrong place.
  if (!assumed_ && !is_subject && host_.authorities().policy->find_client_or_user(login) == nullptr)
    login = {};
  host_.login_failed(login, reason);
  return {"login " + (login.empty() ? "" : printable(login) + ' ') + "failed: " + reason};
}

std::optional<step::Close> Authenticator::accept(Credential credential) {
  const auto refuse = [&](const std::string& reason) {
    return fail(credential.login, reason, credential.jwt != nullptr);
  };
  credential.address = host_.address();
  AuthenticatedOrReason result = authenticate(credential, host_.authorities());
  if (const std::string* fault = std::get_if<std::string>(&result)) return refuse(*fault);
  auto& [principal, expires] = std::get<Authenticated>(result);
  if (session_ && !principal.is_same_client(session_->principal))
    return refuse("a connection cannot log in again as another client");
  // A newer JWT's claims may match another rule.
  if (session_ && !principal.keeps_all_of(session_->principal))
    return refuse("it has lost a right, or its names have changed");
  if (const Restriction* suspension = principal.suspension()) {
    // The tenant's operators read the refusal, and the client's home may be another tenant's.
    const bool is_own = suspension->tenant.empty() || suspension->tenant == principal.client().tenant;
    step::Close end = refuse(is_own ? describe_suspension(*suspension) : "its home is suspended");
    end.told = describe_suspension(*suspension);
    return end;
  }
  if (!session_) {
    if (std::optional<std::string> fault = host_.check_home(principal.home())) {
      step::Close end = refuse(*fault);
      end.told = std::move(*fault);
      return end;
    }
    if (std::optional<std::string> fault = host_.admit(principal, credential.login))
      return step::Close{std::move(*fault), true};
    session_ = std::make_shared<SessionState>(std::move(principal));
    session_->cluster = host_.serving_cluster();
  } else if (principal.undeclared_client()) {
    move_to(std::move(principal));
  }
  if (credential.token && !credential.is_team_user)
    host_.note_token(session_->principal.client(), *credential.token);
  credential_ = std::move(credential);
  credential_.expires = expires;
  const std::chrono::seconds limit = host_.limits().session_time;
  session_ends_ = limit.count() > 0 && !assumed_ ? std::optional(host_.now() + limit) : std::nullopt;
  return std::nullopt;
}

std::optional<std::string> Authenticator::assume(std::string login) {
  assumed_ = true;
  std::optional<step::Close> end = accept({.login = std::move(login), .is_assumed = true});
  return end ? std::optional(std::move(end->reason)) : std::nullopt;
}

std::optional<std::string> Authenticator::use_certificate() {
  const std::vector<std::string>& names = certificate_->names;
  if (names.empty()) return "its certificate has no name of the kinds in login_from, or several common names";
  const auto known = std::ranges::find_if(names, [&](const std::string& name) {
    return host_.authorities().policy->find_client(name) != nullptr;
  });
  return assume(known != names.end() ? *known : names.front());
}

Step Authenticator::on_handshake(const Value& request, int16_t version, Value& reply) {
  if (assumed_ || exchange_) {
    reply["ErrorCode"].set(ErrorCode::illegal_sasl_state);
    return step::Close{assumed_ ? "it tried SASL, and is logged in by its listener or its certificate"
                                : "it sent a second SaslHandshake"};
  }
  for (const std::string& name : offered_mechanisms(host_.authorities()))
    reply["Mechanisms"].append().set(name);
  const std::string_view mechanism = request["Mechanism"].text();
  std::unique_ptr<SaslServer> server = make_sasl_server(mechanism, host_.authorities());
  if (!server) {
    reply["ErrorCode"].set(ErrorCode::unsupported_sasl_mechanism);
    return step::Close{"the SASL mechanism " + printable(mechanism) + " is not offered"};
  }
  exchange_ = std::make_shared<Sasl>(Sasl{std::move(server), mechanism == "OAUTHBEARER"});
  bare_tokens_ = version == 0;
  return step::Again{};
}

/// A right token that is withheld must look and take the same as a wrong one.
void Authenticator::limit_attempts(Sasl& sasl) {
  SaslStep& result = *sasl.result;
  if (result.state == SaslStep::State::more || result.undecided || std::exchange(sasl.was_limited, true))
    return;
  const Client* client = host_.authorities().policy->find_client_or_user(result.credential.login);
  std::optional<std::string> reason =
      host_.limit_login(client != nullptr ? client->login() : "", result.state == SaslStep::State::done);
  if (!reason || session_) return;
  sasl.withheld = std::move(reason);
  result.state = SaslStep::State::failed;
}

Step Authenticator::on_token(std::string_view token, std::string& reply) {
  if (!exchange_->result) {
    const WallTime now = host_.wall_time();
    if (exchange_->server->is_slow(token)) {
      // Deriving a token's keys on first use takes time that would show the login to exist.
      exchange_->fail_at = host_.now() + std::chrono::milliseconds(100);
      return step::Work{[sasl = exchange_, message = std::string(token), now] {
                          sasl->result = sasl->server->step(message, now);
                        },
                        exchange_->needs_key_set ? step::Work::Kind::jwt : step::Work::Kind::login};
    }
    exchange_->result = exchange_->server->step(token, now);
  }
  limit_attempts(*exchange_);
  if (exchange_->result->state == SaslStep::State::failed && host_.now() < exchange_->fail_at) {
    return step::Blocked{exchange_->fail_at};
  }
  if (exchange_->withheld) return step::Close{*exchange_->withheld, true};
  SaslStep result = *std::exchange(exchange_->result, std::nullopt);
  reply = std::move(result.reply);
  if (result.state == SaslStep::State::more) return step::Again{};

  exchange_.reset();
  if (result.state == SaslStep::State::failed) {
    step::Close end{fail(result.credential.login, result.reason, result.has_subject).reason,
                    result.undecided};
    if (result.may_be_told) end.told = result.reason;
    return end;
  }
  if (std::optional<step::Close> end = accept(std::move(result.credential))) return std::move(*end);
  return step::Again{};
}

Step Authenticator::on_authenticate(const Value& request, Value& reply) {
  if (!exchange_) {
    reply["ErrorCode"].set(ErrorCode::illegal_sasl_state);
    reply["ErrorMessage"].set("SaslAuthenticate must follow a SaslHandshake.");
    return step::Close{"it sent SaslAuthenticate with no SaslHandshake"};
  }
  std::string bytes;
  Step next = on_token(request["AuthBytes"].text(), bytes);
  if (const auto* end = std::get_if<step::Close>(&next)) {
    reply["ErrorCode"].set(ErrorCode::sasl_authentication_failed);
    reply["ErrorMessage"].set("Authentication failed: " +
                              (end->told.empty() ? "Invalid username or password" : end->told));
    return next;
  }
  reply["AuthBytes"].set(bytes);
  if (!exchange_) reply["SessionLifetimeMs"].set(lifetime_ms());
  return next;
}

int64_t Authenticator::lifetime_ms() const {
  if (!session_ends_ && !credential_.expires) return 0;
  using std::chrono::duration_cast;
  using std::chrono::milliseconds;
  // Clients turn this into nanoseconds, so a far date must not overflow. Renewing early does no harm.
  int64_t left = std::numeric_limits<int32_t>::max();
  if (session_ends_) left = std::min(left, duration_cast<milliseconds>(*session_ends_ - host_.now()).count());
  if (credential_.expires)
    left = std::min(left, duration_cast<milliseconds>(*credential_.expires - host_.wall_time()).count());
  return std::max<int64_t>(left, 1);
}

bool Authenticator::has_expired() const {
  return credential_.expires && host_.wall_time() >= *credential_.expires;
}

std::optional<std::string> Authenticator::credential_fault(bool busy) {
  if (certificate_ && host_.wall_time() >= certificate_->expires)
    return "its login has expired with its certificate";
  if (!has_expired()) return std::nullopt;
  // An issuer's tokens are short-lived, so one often expires under a fetch. The client logs in again after
  // it.
  if (!credential_.token && (busy || exchange_) &&
      host_.wall_time() < *credential_.expires + longest_reply_after_expiry)
    renew_by_ = host_.now() + host_.limits().login_time;
  if (host_.now() < renew_by_) return std::nullopt;
  return "its login has expired";
}

std::optional<std::string> Authenticator::session_fault() const {
  if (session_ends_ && host_.now() >= *session_ends_)
    return "its login has expired, and it did not log in again";
  if (has_expired()) return "its login has expired";
  return std::nullopt;
}

std::optional<std::string> Authenticator::follow_policy() {
  if (!session_) return std::nullopt;
  AuthenticatedOrReason result = reauthenticate(credential_, host_.authorities(),
                                                next_principal_ ? *next_principal_ : session_->principal);
  if (std::string* fault = std::get_if<std::string>(&result)) return std::move(*fault);
  auto& [principal, expires] = std::get<Authenticated>(result);
  if (const Restriction* suspension = principal.suspension()) return describe_suspension(*suspension);
  credential_.expires = expires;
  if (credential_.token && has_expired()) return "its login has expired";
  for (const std::string& space : lent_ ? shares_when_lent_ : session_->used_shares) {
    if (!principal.keeps_share_of(session_->principal, space)) return "it has lost a right on a shared topic";
  }
  if (lent_) {
    next_principal_ = std::make_unique<Principal>(std::move(principal));
    return std::nullopt;
  }
  move_to(std::move(principal));
  return std::nullopt;
}

void Authenticator::move_to(Principal principal) {
  if (!session_->pattern_members.empty() && !principal.names_and_lists_like(session_->principal)) {
    for (auto& [key, member] : session_->pattern_members) member.matched_at = 0;
  }
  session_->principal = std::move(principal);
  ++policies_seen_;
}

std::shared_ptr<SessionState> Authenticator::lend_session() {
  shares_when_lent_ = session_->used_shares;
  lent_ = true;
  return session_;
}

void Authenticator::take_session_back() {
  lent_ = false;
  if (const std::unique_ptr<Principal> next = std::move(next_principal_)) move_to(std::move(*next));
}

}  // namespace tenantry
