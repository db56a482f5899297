// The server of the admin port and of the schema registry's front door: HTTP/1.1, plain or over TLS, on
// threads of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/job_pool.h"
#include "config/model/config.h"
#include "http/message.h"
#include "net/tls.h"

namespace tenantry {

class HttpServer {
 public:
  static constexpr uint64_t largest_upload = uint64_t{8} << 20U;

  /// They run on the server's own thread, and must not block. What they or a job throw ends one connection.
  struct Handlers {
    /// Nothing passes the request on to `api`. Empty if the port has nothing for a browser to show.
    std::function<std::optional<HttpReply>(const HttpRequest&)> pages;
    std::function<HttpOutcome(const HttpRequest&)> api;
    /// Whether a request, of which only the head has come, may have a body of `largest_upload`. May be empty.
    std::function<bool(const HttpRequest&)> takes_upload{};
  };

  struct Shape {
    const char* name;  // of its own thread
    JobPool::Shape jobs;
    JobPool::Shape urgent_jobs;
    /// Besides those that wait for a handler, which its queues bound.
    uint64_t idle_connections = 256;
    /// For the errors that the server itself answers.
    HttpReply (*error)(Status, std::string_view) = error_reply;
  };

  /// Throws std::runtime_error if it cannot listen.
  HttpServer(const Shape& shape, const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers);
  /// Waits for the jobs that are running, and sends their replies. Requests that wait lose their connection.
  ~HttpServer();

  /// The one that it listens on, which the system chooses if `bind` has 0.
  uint16_t port() const;
  /// For connections that come later.
  void set_tls(std::optional<TlsContext> tls);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace tenantry
