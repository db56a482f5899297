// The server that a URL names, and a request's path and query.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry {

/// An absolute http or https URL.
struct HttpUrl {
  bool is_tls = false;
  std::string authority;  // the host, and the port if one was given
  std::string host;       // without brackets
  uint16_t port = 0;
};

/// Throws std::runtime_error, which does not quote the text: a path or a query may hold a secret.
HttpUrl parse_url(std::string_view text);
/// Why `parse_url` would refuse the text.
std::optional<std::string> find_url_fault(const std::string& url);

using Parameters = std::map<std::string, std::string, std::less<>>;

/// Leaves only letters, digits and `-._~` as they are.
std::string percent_encode(std::string_view text);
/// With a slash before each segment.
std::string encode_path(const std::vector<std::string>& segments);
/// For a query or a form.
std::string encode_parameters(const Parameters& parameters);

/// A request's path and query, decoded.
struct Target {
  std::vector<std::string> path;
  Parameters query;
};

/// Throws ApiError.
Target parse_target(std::string_view target);

}  // namespace tenantry
