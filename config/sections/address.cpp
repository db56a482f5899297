#include "config/sections/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/text.h"
#include "base/url.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

std::optional<std::string> parse_ip(int family, const std::string& text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> shortest{};
  if (text.find('\0') != npos || inet_pton(family, text.c_str(), &address) != 1) return std::nullopt;
  return inet_ntop(family, &address, shortest.data(), shortest.size());
}

}  // namespace

std::optional<int64_t> parse_number(std::string_view digits, int64_t min, int64_t max) {
  while (digits.starts_with(' ')) digits.remove_prefix(1);
  while (digits.ends_with(' ')) digits.remove_suffix(1);
  int64_t number = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  if (error != std::errc{} || end != last || number < min || number > max) return std::nullopt;
  return number;
}

std::optional<uint16_t> parse_port(std::string_view digits) {
  const std::optional<int64_t> port = parse_number(digits, 1, UINT16_MAX);
  return port ? std::optional(static_cast<uint16_t>(*port)) : std::nullopt;
}

std::optional<std::string> parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    return parse_ip(AF_INET6, std::string(text.substr(1, text.size() - 2)));
  }
  if (text.find(':') != npos) return parse_ip(AF_INET6, std::string(text));
  if (text.find_first_not_of("0123456789.") == npos) return parse_ip(AF_INET, std::string(text));
  constexpr size_t longest_name = 253;
  if (text.size() > longest_name || !std::ranges::all_of(text, is_topic_letter)) return std::nullopt;
  return std::string(text);
}

std::optional<std::string> host_of_url(const std::string& text) {
  const std::variant<Url, std::string> url = split_url(text);
  return std::holds_alternative<Url>(url) ? parse_host(std::get<Url>(url).host) : std::nullopt;
}

bool is_loopback(const std::string& host) {
  return lower_case(host) == "localhost" || lower_case(host) == "localhost." || host == "::1" ||
         (host.starts_with("127.") && parse_ip(AF_INET, host));
}

bool is_protected_url(const std::string& text) {
  const std::optional<std::string> host = host_of_url(text);
  return host && (text.starts_with("https://") || (text.starts_with("http://") && is_loopback(*host)));
}

bool is_wildcard(std::string_view host) {
  return host == "0.0.0.0" || host == "::";
}

std::optional<HostPort> read_address(const Setting& field, std::string_view text, bool has_tls) {
  const auto refuse = [&](std::string_view why) {
    field.fault(fmt::format("{} in \"{}\" {}", printable(text), field.key(), why));
    return std::nullopt;
  };
  if (text.find('@') != npos) {
    field.fault(fmt::format("\"{}\" takes host:port, with no user or password before it", field.key()));
    return std::nullopt;
  }
  std::string_view rest = text;
  if (const size_t end = rest.find("://"); end != npos) {
    const std::string protocol = lower_case(rest.substr(0, end));
    if ((protocol == "ssl" || protocol == "sasl_ssl") && !has_tls) {
      return refuse("asks for TLS, and this table has no \"tls\"; add it, or drop the protocol");
    }
    rest.remove_prefix(end + 3);
  }
  const size_t colon = rest.rfind(':');
  if (colon == npos || rest.ends_with(']')) return refuse("has no port; write host:port");
  const std::string_view host_text = rest.substr(0, colon);
  if (host_text.find(':') != npos && !host_text.starts_with('[')) {
    return refuse(
        "is not host:port; put commas between addresses, and an IPv6 address in brackets: [::1]:9092");
  }
  const std::optional<uint16_t> port = parse_port(rest.substr(colon + 1));
  if (!port) return refuse("has a bad port; use a number from 1 to 65535");
  std::optional<std::string> host = parse_host(host_text.empty() ? "0.0.0.0" : host_text);
  if (!host) return refuse("has a bad host; use a host name or an IP address");
  return HostPort{std::move(*host), *port};
}

}  // namespace tenantry
