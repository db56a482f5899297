#include "net/resolver.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "base/time.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_lifetime = 1s;
/// A resolver that has come back must not wait for a look-up that began while it was away.
constexpr auto look_up_again_after = 5s;
/// Once DNS says that a name does not exist, its addresses may pass to somebody else.
constexpr auto denied_lifetime = 5min;
constexpr auto unused_lifetime = 24h;
constexpr size_t most_look_ups = 256;
constexpr size_t most_names = 4096;
constexpr size_t most_addresses = 64;
constexpr const char* no_dns_answer = "its name does not resolve: DNS does not answer in time";

struct NameEntry {
  std::vector<SocketAddress> addresses;
  std::string fault;
  int look_ups = 0;
  Clock::time_point used_at;
  Clock::time_point asked_at;
  Clock::time_point resolved_at;
  std::optional<Clock::time_point> answered_at;
};

struct NameTable {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<NameEntry>> names;
  size_t look_ups = 0;
};

/// Never freed, since a look-up may end while the process exits.
NameTable& name_table() {
  static auto* const table = new NameTable;
  return *table;
}

std::optional<SocketAddress> parse_literal(const HostPort& name) {
  SocketAddress address;
  const auto store = [&](const auto& one) {
    std::memcpy(&address.storage, &one, sizeof one);
    address.size = sizeof one;
    return address;
  };
  if (sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(name.port)};
      inet_pton(AF_INET, name.host.c_str(), &v4.sin_addr) == 1)
    return store(v4);
  if (sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(name.port)};
      inet_pton(AF_INET6, name.host.c_str(), &v6.sin6_addr) == 1)
    return store(v6);
  return std::nullopt;
}

/// The families take turns (RFC 8305), so that one that leads nowhere costs one try.
std::vector<SocketAddress> addresses_in(const addrinfo* found) {
  std::vector<SocketAddress> first;
  std::vector<SocketAddress> other;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    SocketAddress address{.size = std::min<socklen_t>(one->ai_addrlen, sizeof(sockaddr_storage))};
    std::memcpy(&address.storage, one->ai_addr, address.size);
    std::vector<SocketAddress>& family = one->ai_family == found->ai_family ? first : other;
    if (family.size() < most_addresses / 2 && std::ranges::find(family, address) == family.end())
      family.push_back(address);
  }
  std::vector<SocketAddress> all;
  for (size_t index = 0; index < std::max(first.size(), other.size()); ++index) {
    if (index < first.size()) all.push_back(first[index]);
    if (index < other.size()) all.push_back(other[index]);
  }
  return all;
}

void move_to_front(std::vector<SocketAddress>& addresses, const SocketAddress& address) {
  const auto found = std::ranges::find(addresses, address);
  if (found != addresses.end()) std::rotate(addresses.begin(), found, found + 1);
}

void run_look_up(const HostPort& name, NameEntry& entry, Clock::time_point asked_at) noexcept {
  std::vector<SocketAddress> addresses;
  std::string fault;
  int result = EAI_MEMORY;
  try {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    result = getaddrinfo(name.host.c_str(), std::to_string(name.port).c_str(), &hints, &found);
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(result == 0 ? found : nullptr,
                                                                   freeaddrinfo);
    addresses = addresses_in(owned.get());
    if (result != 0) fault = result == EAI_SYSTEM ? describe_errno(errno) : gai_strerror(result);
  } catch (const std::exception&) {
    result = EAI_MEMORY;
  }
  const std::lock_guard lock(name_table().mutex);
  --name_table().look_ups;
  --entry.look_ups;
  if (asked_at < entry.resolved_at) return;  // a later one has overtaken it
  entry.answered_at = Clock::now();
  entry.fault = std::move(fault);
  if (!addresses.empty()) {
    if (!entry.addresses.empty()) move_to_front(addresses, entry.addresses.front());
    entry.addresses = std::move(addresses);
    entry.resolved_at = asked_at;
  } else if (result == EAI_NONAME && asked_at - entry.resolved_at > denied_lifetime) {
    entry.addresses.clear();
  }
}

const std::shared_ptr<NameEntry>& entry_for(NameTable& table, const std::string& key, Clock::time_point now) {
  if (const auto found = table.names.find(key); found != table.names.end()) return found->second;
  std::erase_if(table.names, [&](const auto& name) { return now - name.second->used_at > unused_lifetime; });
  if (table.names.size() >= most_names) {
    table.names.erase(
        std::ranges::min_element(table.names, {}, [](const auto& name) { return name.second->used_at; }));
  }
  return table.names.emplace(key, std::make_shared<NameEntry>()).first->second;
}

}  // namespace

bool is_ip_address(const std::string& host) {
  return parse_literal({host, 0}).has_value();
}

Resolution look_up_name(const HostPort& name) {
  if (const std::optional<SocketAddress> literal = parse_literal(name)) return {{*literal}};
  NameTable& table = name_table();
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(table.mutex);
  const std::shared_ptr<NameEntry>& entry = entry_for(table, name.text(), now);
  entry->used_at = now;
  const bool is_old = !entry->answered_at || now - *entry->answered_at >= answer_lifetime;
  const bool may_ask = entry->look_ups == 0 || now - entry->asked_at >= look_up_again_after;
  if (is_old && may_ask && table.look_ups < most_look_ups) {
    try {
      std::thread([name, entry, now] { run_look_up(name, *entry, now); }).detach();
      ++table.look_ups;
      ++entry->look_ups;
      entry->asked_at = now;
    } catch (const std::system_error& error) {
      entry->answered_at = now;
      entry->fault = error.what();
    }
  }
  return {entry->addresses, is_old,
          entry->fault.empty() ? no_dns_answer : "its name does not resolve: " + entry->fault};
}

void prefer_address(const HostPort& name, const SocketAddress& address) {
  if (is_ip_address(name.host)) return;
  NameTable& table = name_table();
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.names.find(name.text()); found != table.names.end())
    move_to_front(found->second->addresses, address);
}

std::vector<SocketAddress> resolve(const HostPort& name) {
  // Longer than glibc waits for its first server, and shorter than a stop may take.
  const Clock::time_point deadline = Clock::now() + 7s;
  for (;; std::this_thread::sleep_for(2ms)) {
    Resolution found = look_up_name(name);
    if (!found.addresses.empty()) return std::move(found.addresses);
    if (!found.pending || Clock::now() >= deadline) throw std::runtime_error(found.fault);
  }
}

std::optional<SocketAddress> AddressQueue::next() {
  last_ = look_up_name(name_);
  for (const SocketAddress& address : last_.addresses) {
    if (std::ranges::find(given_, address) == given_.end()) return given_.emplace_back(address);
  }
  return std::nullopt;
}

std::string AddressQueue::fault() const {
  return last_.fault;
}

}  // namespace tenantry
