// Absolute URLs, read by libcurl since it is libcurl that will call them. Boost.URL 1.81 would take the host
// 127.0.0.1.example.com for 127.0.0.1.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace tenantry {

struct Url {
  std::string scheme;
  std::string host;   // an IPv6 address in brackets
  uint16_t port = 0;  // zero if none is given
};

/// The URL, or why it is not one. That never quotes the text: a path or a query may hold a secret.
std::variant<Url, std::string> split_url(const std::string& text);

}  // namespace tenantry
