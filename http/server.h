// The admin port: HTTP/1.1, plain or over TLS, on threads of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "config/model/config.h"
#include "http/message.h"
#include "net/tls.h"

namespace tenantry {

class HttpServer {
 public:
  /// Both run on the server's own thread, and must not block. What they or a job throw ends one connection.
  struct Handlers {
    /// Nothing passes the request on to `api`.
    std::function<std::optional<HttpReply>(const HttpRequest&)> pages;
    std::function<ReplyOrJob(const HttpRequest&)> api;
  };

  /// Throws std::runtime_error if it cannot listen.
  HttpServer(const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers);
  /// Waits for the handlers that are running, and sends their replies.
  ~HttpServer();

  /// For connections that come later.
  void set_tls(std::optional<TlsContext> tls);

 private:
  class Port;
  std::unique_ptr<Port> port_;
};

}  // namespace tenantry
