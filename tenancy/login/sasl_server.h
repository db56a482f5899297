// The proxy's side of a client's SASL login: messages in, messages out, no I/O.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/login/authenticate.h"

namespace tenantry {

struct SaslStep {
  enum class State : uint8_t { more, done, failed };
  State state = State::failed;
  std::string reply;      // bytes for the client, unless failed
  Credential credential;  // when done; when failed, only the login that was claimed, if any
  std::string reason;     // when failed: for the operator alone, and free of secrets
  /// When failed: the credential may be good, and cannot be checked now. A client that is told that it is
  /// wrong gives up, so the connection is closed without an answer.
  bool undecided = false;
  /// When failed: the login is a JWT's subject, and so no secret even if no client has it.
  bool has_subject = false;
  /// When failed: the client has proved who it is, and may learn the reason.
  bool may_be_told = false;
};

class SaslServer {
 public:
  virtual ~SaslServer() = default;
  virtual SaslStep step(std::string_view message, WallTime now) = 0;
  /// Whether `step` may derive or fetch keys, and so must run off the I/O threads.
  virtual bool is_slow(std::string_view message) const = 0;
};

std::vector<std::string> offered_mechanisms(const Authorities& authorities);
/// Null for a mechanism that is not offered.
std::unique_ptr<SaslServer> make_sasl_server(std::string_view mechanism, const Authorities& authorities);

}  // namespace tenantry
