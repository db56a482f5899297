// A blocking HTTP client: for an issuer's key set, and for the commands that ask a running proxy.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace tenantry {

struct HttpCall {
  std::string url;
  /// An https server must prove its name to these, or to the system's authorities if there are none.
  std::string authorities_pem;
  std::string method = "GET";
  std::string bearer_token;  // must have no control character
  std::string json;          // the body, if there is one
  std::chrono::seconds time_limit{5};
  size_t size_limit = size_t{1} << 20;
  bool needs_status_200 = false;  // any other is then a failure, and its body is not waited for
};

struct HttpAnswer {
  unsigned status = 0;
  std::string body;
};

/// Follows no redirect. Throws std::runtime_error.
HttpAnswer call_http(const HttpCall& call);

/// The body of a 200 reply, within the default limits of a call.
std::string https_get(const std::string& url, const std::string& authorities_pem);

/// Why the text is not a URL that can be called, without quoting it.
std::optional<std::string> find_url_fault(const std::string& url);

}  // namespace tenantry
