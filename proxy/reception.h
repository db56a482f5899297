// Who a connection is: its SASL login, renewals of it, and its end. No I/O.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocol/value.h"
#include "proxy/host.h"
#include "proxy/step.h"
#include "tenancy/rules/session.h"

namespace tenantry {

class Reception {
 public:
  explicit Reception(Host& host) : host_(host) {}

  /// Null until a login has succeeded.
  Session* session() { return session_.get(); }
  const Session* session() const { return session_.get(); }
  const std::string& login() const { return identity_.login; }
  bool in_exchange() const { return exchange_ != nullptr; }
  /// After SaslHandshake v0, tokens come with a length and no header.
  bool expects_bare_token() const { return exchange_ && bare_tokens_; }

  /// For a certificate or a listener's fixed client. Returns the reason if it is refused.
  std::optional<std::string> assume(std::string login, std::optional<WallTime> expires = std::nullopt);

  /// With `step::Work` or `step::Blocked`, call again with the same request. Otherwise `reply` is to be sent.
  Step on_handshake(const Value& request, int16_t version, Value& reply);
  Step on_authenticate(const Value& request, Value& reply);
  /// `reply` is to be sent unless the login failed.
  Step on_token(std::string_view token, std::string& reply);

  /// Why the connection may send nothing but a new login.
  std::optional<std::string> session_fault() const;
  /// Why the connection must end even if it is idle.
  std::optional<std::string> credential_fault() const;
  /// Moves to the host's current policy. Returns the reason if the client has lost something.
  std::optional<std::string> follow_policy();
  /// Changes whenever the session moves to a new policy.
  uint64_t policies_seen() const { return policies_seen_; }

 private:
  struct Sasl {
    std::unique_ptr<SaslServer> server;
    bool needs_key_set = false;
    std::optional<SaslStep> result{};  // set by a slow step, on another thread
    Clock::time_point fail_at{};
  };

  /// Nothing if the connection may stay.
  std::optional<step::Close> accept(Identity identity);
  step::Close fail(std::string_view login, const std::string& reason);
  /// Finds the client in the current policy, and brings the identity's expiry up to date.
  std::variant<const Client*, std::string> look_up(Identity& identity) const;
  int64_t lifetime_ms() const;

  Host& host_;
  uint64_t policies_seen_ = 0;
  std::unique_ptr<Session> session_;
  Identity identity_;
  std::shared_ptr<Sasl> exchange_;
  std::optional<Clock::time_point> session_ends_;
  bool bare_tokens_ = false;
  bool assumed_ = false;
};

}  // namespace tenantry
