// Who a request is from: the Kafka side's logins, read from HTTP.
#pragma once

#include <functional>

#include "base/job_pool.h"
#include "http/message.h"
#include "net/tls.h"
#include "proxy/services/control_plane.h"
#include "tenancy/login/sasl_server.h"

namespace tenantry::schemas {

/// Thread-safe.
class Logins {
 public:
  /// Gets what a client has proved. It runs in `identify`, or later on another thread, and must not block.
  using Admit = std::function<std::variant<HttpReply, HttpJob>(Credential)>;

  explicit Logins(DataPlane& data_plane) : data_plane_(data_plane) {}

  /// `config` has a `[schema_registry]`, and `tls` is made from it. It does not block.
  HttpOutcome identify(const HttpRequest& request, const Config& config, const std::optional<TlsContext>& tls,
                       const Admit& admit);
  /// Audits the failure, and gives its reply.
  HttpReply fail(std::string_view login, const std::string& address, const std::string& reason,
                 bool is_subject = false);
  uint64_t failures() const { return failures_; }
  void stop();

 private:
  std::variant<HttpReply, HttpJob> conclude(SaslStep step, const std::string& address,
                                            int64_t failures_per_minute, const Admit& admit);
  HttpOutcome by_certificate(const HttpRequest& request, const TlsConfig& settings, const Admit& admit);

  DataPlane& data_plane_;
  std::atomic<uint64_t> failures_ = 0;
  std::shared_ptr<const void> alive_ = std::make_shared<bool>();
  // Apart, so that an issuer that hangs holds up no password.
  JobPool passwords_{
      {.name = "schema-login", .threads = 2, .running_per_key = 2, .queued_per_key = 32, .queued = 64}};
  JobPool jwts_{
      {.name = "schema-jwt", .threads = 4, .running_per_key = 4, .queued_per_key = 32, .queued = 64}};
};

}  // namespace tenantry::schemas
