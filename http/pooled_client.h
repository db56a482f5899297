// An HTTP/1.1 client for one server that is called often, the schema registry. It keeps its connections open.
// `call_http` does not, since libcurl's set-up for each call would be a third of what a look-up adds.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "http/client.h"
#include "net/dialer.h"

namespace tenantry {

/// Thread-safe. It must outlive its pending answers.
class PooledClient {
 public:
  struct Server {
    std::string url;  // with any path, which goes before each target
    /// An https server must prove its name to these, or to the system's authorities if there are none.
    std::string authorities_pem{};
    std::string username{};  // with the next, for Basic
    std::string password{};
    std::string content_type = "application/json";  // of the bodies that it is sent
    size_t size_limit = size_t{1} << 20;
  };
  using Abandoned = std::function<bool()>;

  /// Throws std::runtime_error for a bad URL or bad authorities.
  explicit PooledClient(const Server& server);

  /// Does not block: on a kept connection the request goes out at once, and otherwise when its answer is
  /// asked for. `abandoned` is asked several times a second, and is the only limit on time. Follows no
  /// redirect. It or its result throws std::runtime_error with the cause.
  PendingAnswer send(std::string_view method, std::string_view target, std::string_view body,
                     Abandoned abandoned);

 private:
  using Connection = std::unique_ptr<Outbound>;
  struct Exchange {
    std::string request;
    Abandoned abandoned;
    Connection kept;  // on which the request has gone out; if null, `dialer` is at work
    std::optional<Dialer> dialer{};
  };

  /// Null if there is none that is still good.
  Connection take_idle();
  Dialer dial() const;
  HttpAnswer finish(Exchange& exchange);
  HttpAnswer receive(Connection connection, const Abandoned& abandoned);

  HttpUrl url_;
  std::optional<TlsContext> tls_;
  std::string base_path_;
  std::string headers_;  // of every request
  std::string content_type_;
  size_t size_limit_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

}  // namespace tenantry
