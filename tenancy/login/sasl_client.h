// The proxy's side of its own SASL login to a broker: messages in, messages out, no I/O.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tenantry {

/// The broker's message is malformed, reports a failure, or does not prove that it knows the password.
struct SaslError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class SaslClient {
 public:
  virtual ~SaslClient() = default;
  virtual std::string first_message() = 0;
  /// The answer to a message from the broker, or nothing when the login is complete. Throws SaslError.
  virtual std::optional<std::string> next_message(std::string_view from_broker) = 0;
};

/// The service account. Thread-safe. It keeps the SCRAM keys that it derives, so only its first login is
/// slow.
class SaslAccount {
 public:
  virtual ~SaslAccount() = default;
  /// Throws SaslError if it has nothing to log in with.
  virtual std::unique_ptr<SaslClient> start_login() const = 0;
  /// False while it is making its first try to get that.
  virtual bool is_ready() const { return true; }
  /// A broker has refused a login.
  virtual void note_refusal() const {}
};

using SaslExtensions = std::map<std::string, std::string>;

std::unique_ptr<SaslClient> start_bearer_login(std::string_view token, const SaslExtensions& extensions);

/// `secret` is the password, or the token for OAUTHBEARER. Null for an unknown mechanism.
std::shared_ptr<const SaslAccount> make_sasl_account(std::string_view mechanism, std::string username,
                                                     std::string secret,
                                                     const SaslExtensions& extensions = {});

}  // namespace tenantry
