#include "config/sections/ports.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/sections/address.h"

namespace tenantry {
namespace {

std::optional<BrokerPorts> read_port_table(const Setting& table) {
  BrokerPorts ports;
  std::map<int64_t, int64_t> broker_on;
  const std::vector<Setting> entries = table.entries();
  if (entries.empty())
    table.fault(fmt::format("\"{}\" is empty; map broker ids to ports: {{ 1 = 9093 }}", table.key()));
  for (const Setting& entry : entries) {
    const std::optional<int64_t> broker = parse_number(entry.key(), 0, INT32_MAX);
    const std::optional<int64_t> port = entry.integer(1, UINT16_MAX);
    if (!broker) {
      entry.fault_in_key(
          fmt::format("{} is not a broker id; use a number from 0 up", printable(entry.key())));
    }
    if (!broker || !port) continue;
    if (const auto [other, is_new] = broker_on.emplace(*port, *broker); !is_new) {
      entry.fault(fmt::format("brokers {} and {} are both on port {}; give each its own", other->second,
                              *broker, *port));
    } else if (!ports.table.emplace(static_cast<int32_t>(*broker), static_cast<uint16_t>(*port)).second) {
      entry.fault_in_key(fmt::format("broker {} is given twice; keep one", *broker));
    }
  }
  if (entries.empty() || ports.table.size() != entries.size()) return std::nullopt;
  return ports;
}

bool overlap(const std::string& a, const std::string& b) {
  const auto covers = [](const std::string& wide, const std::string& host) {
    return wide == "::" || (wide == "0.0.0.0" && host.find(':') == std::string::npos) ||
           (wide == "localhost" && host == "127.0.0.1");
  };
  return a == b || covers(a, b) || covers(b, a);
}

}  // namespace

std::optional<BrokerPorts> read_broker_ports(const Setting& field) {
  if (!field) return std::nullopt;
  if (field.is<Node::Table>()) return read_port_table(field);
  if (field.is<int64_t>()) {
    const std::optional<int64_t> port = field.integer(1, UINT16_MAX);
    return port ? std::optional(BrokerPorts{static_cast<uint16_t>(*port), 1}) : std::nullopt;
  }
  const std::string range = field.is<std::string>() ? *field.text() : "";
  const size_t dash = range.find('-');
  const std::optional<uint16_t> first = parse_port(range.substr(0, dash));
  const std::optional<uint16_t> last = dash == std::string::npos ? first : parse_port(range.substr(dash + 1));
  if (first && last && *first <= *last) return BrokerPorts{*first, static_cast<uint16_t>(*last - *first + 1)};
  field.fault(fmt::format(R"("{}" must be a rising range of ports up to 65535 with a plain hyphen, such as )"
                          R"("9093-9102", or a table from broker id to port, such as {{ 1 = 9093 }})",
                          field.key()));
  return std::nullopt;
}

bool have_same_shape(const BrokerPorts& a, const BrokerPorts& b) {
  return a.count == b.count && std::ranges::equal(a.table, b.table, [](const auto& x, const auto& y) {
           return x.first == y.first;
         });
}

void OpenPorts::open(const std::string& host, const std::vector<uint16_t>& ports, const Setting& field,
                     const std::string& use) {
  for (const uint16_t port : ports) {
    const auto [begin, end] = uses_.equal_range(port);
    const auto clash =
        std::find_if(begin, end, [&](const auto& other) { return overlap(other.second.host, host); });
    if (clash != end) {
      field.fault(fmt::format("port {} is in {} and also in {} ({}); move one of them", port, use,
                              clash->second.name, clash->second.place.seen_from(field.place())));
      return;
    }
    uses_.emplace(port, Use{host, field.place(), use});
  }
}

}  // namespace tenantry
