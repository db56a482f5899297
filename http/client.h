// A blocking HTTP client on libcurl: for OAuth issuers, AWS, and the commands that ask a running proxy.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "http/url.h"

namespace tenantry {

/// Identity providers send kilobytes of cookies and content policies.
inline constexpr uint32_t largest_reply_head = uint32_t{64} << 10U;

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
  std::vector<std::string> headers{};  // each as `Name: value`, with no control character
};

struct HttpAnswer {
  unsigned status = 0;
  std::string body;
};

/// Blocks until the answer has come. Call it at most once, on any thread.
using PendingAnswer = std::function<HttpAnswer()>;

struct HttpError : std::runtime_error {
  HttpError(std::string_view kind, const std::string& message) : std::runtime_error(message), cause(kind) {}

  std::string_view cause;  // dns, connect, tls, timeout or http
};

/// Follows no redirect, and ignores proxy variables. Throws HttpError, or std::runtime_error for a bad URL.
HttpAnswer call_http(const HttpCall& call);

}  // namespace tenantry
