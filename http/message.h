// HTTP requests and replies, apart from their transport.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "http/api_error.h"

namespace tenantry {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string authorization;
  std::string body;
  std::string address;  // the peer's, with no port
};

struct HttpReply {
  Status status = Status::ok;
  std::string content_type;
  std::string body;
  std::string more_headers;  // whole lines
};

/// Work that blocks, and so waits for a thread.
struct HttpJob {
  std::string queue;       // the queues take turns
  bool is_urgent = false;  // such jobs have threads of their own
  std::function<HttpReply(const HttpRequest&)> run;
};
using ReplyOrJob = std::variant<HttpReply, HttpJob>;

struct Target {
  std::vector<std::string> path;
  std::map<std::string, std::string, std::less<>> query;
};

/// Decodes each part. Throws a Rejection.
Target parse_target(std::string_view target);

/// As JSON, on one line.
HttpReply error_reply(Status status, std::string_view message);

}  // namespace tenantry
