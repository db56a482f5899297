// TLS over bytes in memory, so that one system call can carry many records.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/config.h"
#include "config/model/tls_context.h"

struct ssl_st;

namespace tenantry {

class TlsContext {
 public:
  using Side = TlsSide;

  /// Throws std::runtime_error.
  TlsContext(const TlsConfig& config, Side side);

  ssl_ctx_st* native_handle() const { return context_.get(); }

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The certificate that a session's peer has shown, if any. It points into the session.
class PeerCertificate {
 public:
  explicit PeerCertificate(const ssl_st* session) : session_(session) {}

  /// Its names of these kinds, in that order, if it was verified. A common name counts only if it is the only
  /// one.
  std::vector<std::string> names(std::span<const CertificateName> kinds) const;
  /// There must be one.
  WallTime expiry() const;
  bool is_trusted_by(const TlsContext& context) const;
  /// Whether the session was made with this context.
  bool was_checked_by(const TlsContext& context) const;

 private:
  const ssl_st* session_;
};

class TlsSession {
 public:
  /// `decrypt` may yield this much more than it is given: the rest of a record that began earlier.
  static constexpr size_t carry_over = size_t{17} << 10U;

  /// The listener's side.
  explicit TlsSession(const TlsContext& context);
  /// The side that connects, and checks that the certificate is for `host`.
  TlsSession(const TlsContext& context, const std::string& host);

  /// Takes all of `received`, and appends any answer of the handshake to `to_send`. Returns how many bytes
  /// it put in `plain`; check `ended` afterwards.
  size_t decrypt(std::string_view received, std::span<char> plain, std::string& to_send);
  void encrypt(std::string_view plain, std::string& to_send);
  /// Appends the alert that tells an orderly end from a cut, if the session is in a state to send one.
  void close(std::string& to_send);

  bool established() const;
  bool ended() const { return ended_; }
  /// Empty if the peer ended the session in good order.
  const std::string& fault() const { return fault_; }
  std::string server_name() const;
  PeerCertificate peer() const { return PeerCertificate(ssl_.get()); }

 private:
  struct Free {
    void operator()(ssl_st* ssl) const;
  };

  void note_failure(int result);

  std::unique_ptr<ssl_st, Free> ssl_;
  bool ended_ = false;
  std::string fault_;
};

}  // namespace tenantry
