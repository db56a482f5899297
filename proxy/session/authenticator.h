// Who a connection is: its SASL login, renewals of it, and its end. No I/O.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/value.h"
#include "proxy/session/session_host.h"
#include "proxy/session/step.h"
#include "tenancy/login/authenticate.h"
#include "tenancy/rules/session_state.h"

namespace tenantry {

class Authenticator {
 public:
  explicit Authenticator(SessionHost& host) : host_(host) {}

  /// Null until a login has succeeded.
  SessionState* session() { return session_.get(); }
  const SessionState* session() const { return session_.get(); }
  const std::string& login() const { return credential_.login; }
  /// Logged in by its listener or its certificate.
  bool is_assumed() const { return assumed_ && session_; }
  bool in_exchange() const { return exchange_ != nullptr; }
  /// After SaslHandshake v0, tokens come with a length and no header.
  bool expects_bare_token() const { return exchange_ && bare_tokens_; }

  /// For a listener's fixed client. Returns the reason if it is refused.
  std::optional<std::string> assume(std::string login);
  /// A verified certificate. The first of its names that a client has is the login, unless the client begins
  /// with SASL.
  void offer_certificate(std::vector<std::string> names, WallTime expires) {
    certificate_ = std::make_unique<Certificate>(Certificate{std::move(names), expires});
  }
  bool may_use_certificate() const { return certificate_ && !session_ && !exchange_; }
  /// Returns the reason if it is refused.
  std::optional<std::string> use_certificate();

  /// With `step::Work` or `step::Blocked`, call again with the same request. Otherwise `reply` is to be sent.
  Step on_handshake(const Value& request, int16_t version, Value& reply);
  Step on_authenticate(const Value& request, Value& reply);
  /// `reply` is to be sent unless the login failed.
  Step on_token(std::string_view token, std::string& reply);

  /// Why the connection may send nothing but a new login.
  std::optional<std::string> session_fault() const;
  /// Why the connection must end even if it sends nothing. `busy` says that a request awaits its reply.
  std::optional<std::string> credential_fault(bool busy);
  /// Moves to the host's current policy. Returns the reason if the client has lost something.
  std::optional<std::string> follow_policy();
  /// Changes whenever the session moves to a new policy.
  uint64_t policies_seen() const { return policies_seen_; }

  /// Until it is taken back, another thread uses the session's state, and a new policy waits.
  std::shared_ptr<SessionState> lend_session();
  void take_session_back();

 private:
  struct Certificate {
    std::vector<std::string> names;
    WallTime expires;
  };
  struct Sasl {
    std::unique_ptr<SaslServer> server;
    bool needs_key_set = false;
    std::optional<SaslStep> result{};  // set by a slow step, on another thread
    Clock::time_point fail_at{};
    bool was_limited = false;
    std::optional<std::string> withheld{};  // why the client may not learn the result
  };

  /// Nothing if the connection may stay.
  std::optional<step::Close> accept(Credential credential);
  step::Close fail(std::string_view login, const std::string& reason, bool is_subject);
  void limit_attempts(Sasl& sasl);
  int64_t lifetime_ms() const;
  bool has_expired() const;
  void move_to(Principal principal);

  SessionHost& host_;
  uint64_t policies_seen_ = 0;
  std::shared_ptr<SessionState> session_;
  std::unique_ptr<Principal> next_principal_;  // while the session is lent
  std::unique_ptr<Certificate> certificate_;
  Credential credential_;
  std::shared_ptr<Sasl> exchange_;
  std::optional<Clock::time_point> session_ends_;
  Clock::time_point renew_by_;  // for a JWT that expired under a request
  bool lent_ = false;
  std::set<std::string> shares_when_lent_;  // the borrower may be adding to the session's own
  bool bare_tokens_ = false;
  bool assumed_ = false;
};

}  // namespace tenantry
