// HTTP requests and replies, apart from their transport.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <variant>

#include "base/time.h"
#include "http/api_error.h"
#include "http/url.h"

struct ssl_st;

namespace tenantry {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string authorization;
  std::string body;
  std::string address;  // the peer's, with no port
  std::string content_type{};
  const ssl_st* tls = nullptr;  // the connection's, for a handler on the server's thread alone
};

struct HttpReply {
  Status status = Status::ok;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> more_headers;
  Clock::time_point not_before{};
};

/// Work that blocks, and so waits for a thread.
struct HttpJob {
  std::string queue;       // the queues take turns
  bool is_urgent = false;  // such jobs have threads of their own
  std::function<HttpReply(const HttpRequest&)> run;
  Clock::time_point not_before{};  // the handler must bound how many jobs wait for this
};
/// The handler gets the request again, since what it waited for has come.
struct HttpRetry {};
using WaitOutcome = std::variant<HttpReply, HttpJob, HttpRetry>;

/// Ends a wait. It may be called on any thread, and after the server has gone. Only the first call counts,
/// and only if it is in time.
using Respond = std::function<void(WaitOutcome)>;

/// A wait that holds no thread. The handler must bound how many requests wait.
struct HttpWait {
  /// Runs at once, on the server's thread, and must not block.
  std::function<void(Respond)> start;
  std::chrono::milliseconds time_limit;
  HttpReply timeout_reply;
};

/// What a handler makes of a request.
using HttpOutcome = std::variant<HttpReply, HttpJob, HttpWait>;

/// As JSON, on one line.
HttpReply error_reply(Status status, std::string_view message);

}  // namespace tenantry
