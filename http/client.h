// A blocking HTTP client on libcurl: for OAuth issuers, the schema registry, and the commands that ask a
// running proxy.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "http/url.h"

struct ssl_ctx_st;

namespace tenantry {

/// Keeps connections to one server open from call to call. Thread-safe.
class KeptConnections {
 public:
  /// A libcurl multi handle, which holds the connections.
  using Handle = std::shared_ptr<void>;

  Handle take();
  void give_back(Handle handle);
  /// Reads the authorities only the first time.
  std::shared_ptr<ssl_ctx_st> trust_for(const std::string& authorities_pem);

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
  std::shared_ptr<ssl_ctx_st> trust_;
};

struct HttpCall {
  std::string url;
  /// An https server must prove its name to these, or to the system's authorities if there are none.
  std::string authorities_pem;
  std::string method = "GET";
  std::string bearer_token;  // must have no control character
  std::string body;
  std::string content_type = "application/json";  // of the body, if there is one
  std::chrono::seconds time_limit{5};
  /// For a call that merely reads: a server that is silent for this long has failed, and meanwhile the
  /// request goes to its other addresses too.
  std::optional<std::chrono::seconds> silence_limit;
  size_t size_limit = size_t{1} << 20;
  bool needs_status_200 = false;    // any other is then a failure, and its body is not waited for
  std::function<bool()> abandoned;  // asked several times a second; true makes the call fail
  std::string username{};           // with the next, for Basic
  std::string password{};
  KeptConnections* kept = nullptr;
  std::vector<std::string> headers{};  // each as `Name: value`, with no control character
};

struct HttpAnswer {
  unsigned status = 0;
  std::string body;
};

struct HttpError : std::runtime_error {
  HttpError(std::string_view kind, const std::string& message) : std::runtime_error(message), cause(kind) {}

  std::string_view cause;  // dns, connect, tls, timeout or http
};

/// Follows no redirect, and ignores proxy variables. Throws HttpError, or std::runtime_error for a bad URL.
HttpAnswer call_http(HttpCall call);

/// Blocks until the answer has come. Call it at most once, on any thread.
using PendingAnswer = std::function<HttpAnswer()>;
/// The first half of `call_http`: does what can be done without waiting, which on a kept connection is to
/// send the request. Both halves throw as it does.
PendingAnswer start_http_call(HttpCall call);

}  // namespace tenantry
