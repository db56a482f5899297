// Hosts and ports as people and Kafka's own settings write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "config/document/setting.h"
#include "config/model/config.h"

namespace tenantry {

std::optional<int64_t> parse_number(std::string_view digits, int64_t min, int64_t max);
std::optional<uint16_t> parse_port(std::string_view digits);

/// A name or an IP address, the latter in its shortest form and without brackets.
std::optional<std::string> parse_host(std::string_view text);
/// The host of `scheme://host[:port][/path]`; nothing if it is malformed or carries a user.
std::optional<std::string> host_of_url(const std::string& text);
bool is_loopback(const std::string& host);
/// Whether nobody on the network can read or alter a call to it: it is https, or http on loopback.
bool is_protected_url(const std::string& text);
bool is_wildcard(std::string_view host);

/// `host:port`, perhaps after a protocol such as `PLAINTEXT://`. An empty host is the wildcard.
/// A protocol that promises TLS is a fault unless `has_tls`.
std::optional<HostPort> read_address(const Setting& field, std::string_view text, bool has_tls);

}  // namespace tenantry
