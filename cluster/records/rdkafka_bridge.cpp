#include "cluster/records/rdkafka_bridge.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <charconv>

#include "base/thread.h"
#include "cluster/connection/broker_client.h"
#include "protocol/frame.h"

namespace tenantry::rdkafka {
namespace {

/// librdkafka keeps the brackets of an IPv6 address that it was given, and adds none to one from a broker.
std::optional<HostPort> parse_broker(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  uint16_t port = 0;
  if (std::from_chars(text.data() + colon + 1, text.data() + text.size(), port).ec != std::errc{})
    return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return HostPort{std::string(host), port};
}

bool append_from(int socket, size_t size, std::string& bytes) {
  size_t done = bytes.size();
  bytes.resize(done + size);
  while (done < bytes.size()) {
    const ssize_t got = recv(socket, bytes.data() + done, bytes.size() - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += static_cast<size_t>(got);
  }
  return true;
}

std::optional<std::string> next_frame(int socket) {
  std::string frame;
  if (!append_from(socket, frame_length_size, frame)) return std::nullopt;
  const auto size = static_cast<uint32_t>(Reader(frame).number<int32_t>());
  constexpr uint32_t largest_frame = uint32_t{100} << 20U;  // what a broker takes by default
  if (size > largest_frame || !append_from(socket, size, frame)) return std::nullopt;
  return frame;
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

/// One request at a time, which is how a broker takes them. The login is then renewed between two.
void carry(int socket, const std::shared_ptr<const Upstream>& upstream, const HostPort& address) {
  try {
    BrokerClient broker(upstream, address, [socket] {
      pollfd client{.fd = socket, .events = POLLRDHUP};
      return poll(&client, 1, 0) > 0;
    });
    while (const std::optional<std::string> request = next_frame(socket)) {
      const std::string reply = broker.forward(*request);
      std::string length;
      Writer(length).number(static_cast<int32_t>(reply.size()));
      if (!send_all(socket, length) || !send_all(socket, reply)) return;
    }
  } catch (const std::exception& error) {
    spdlog::debug("cluster {}: {}", upstream->config.name, error.what());
  }
}

}  // namespace

Bridge::Bridge(const ClusterConfig& cluster) : upstream_(std::make_shared<const Upstream>(cluster)) {}

int Bridge::connect(int socket, std::string_view broker) {
  const std::optional<HostPort> address = parse_broker(broker);
  if (!address) return EINVAL;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  if (fcntl(theirs.get(), F_SETFL, O_NONBLOCK) != 0 || dup3(theirs.get(), socket, O_CLOEXEC) < 0)
    return errno;

  const std::scoped_lock lock(mutex_);
  std::erase_if(connections_, [](const std::future<void>& connection) {
    return connection.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    connections_.push_back(std::async(std::launch::async, [this, end = std::move(ours), address]() mutable {
      name_this_thread("rdkafka-bridge");
      const Descriptor closed_at_end = std::move(end);
      carry(closed_at_end.get(), upstream_, *address);
    }));
  } catch (const std::system_error& error) {
    return error.code().value();
  }
  return 0;
}

}  // namespace tenantry::rdkafka
