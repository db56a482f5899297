// Stands for the network between a proxy and its broker, where `netem` is missing.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>
#include <iostream>
#include <memory>
#include <system_error>
#include <thread>

#include "bench/load.h"

namespace tenantry::bench {
namespace {

constexpr size_t most_at_once = size_t{256} << 10U;

struct Link {
  Link(int accepted, int connected) : client(accepted), broker(connected) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    ::close(client);
    ::close(broker);
  }
  int client;
  int broker;
};

sockaddr_in on_loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int open_socket() {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return socket;
}

bool send_all(int to, std::string_view bytes) {
  return ::send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

void copy(int from, int to) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(most_at_once);
  ssize_t size = 0;
  do {
    size = ::read(from, buffer.get(), most_at_once);
  } while (size > 0 && send_all(to, {buffer.get(), static_cast<size_t>(size)}));
  ::shutdown(to, SHUT_WR);
}

/// It goes on reading while earlier bytes wait, so that each is late by the same time.
void copy_late(int from, int to, std::chrono::nanoseconds delay) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(most_at_once);
  std::deque<std::pair<Clock::time_point, std::string>> waiting;
  pollfd source{.fd = from, .events = POLLIN, .revents = 0};
  while (source.fd >= 0 || !waiting.empty()) {
    const auto left = waiting.empty() ? delay : waiting.front().first - Clock::now();
    if (!waiting.empty() && left.count() <= 0) {
      if (!send_all(to, waiting.front().second)) break;
      waiting.pop_front();
      continue;
    }
    const timespec timeout{.tv_sec = 0, .tv_nsec = left.count()};
    if (::ppoll(&source, 1, waiting.empty() ? nullptr : &timeout, nullptr) <= 0) continue;
    if (const ssize_t size = ::read(from, buffer.get(), most_at_once); size > 0) {
      waiting.emplace_back(Clock::now() + delay, std::string(buffer.get(), static_cast<size_t>(size)));
    } else {
      source.fd = -1;
    }
  }
  ::shutdown(to, SHUT_WR);
}

}  // namespace

Figures delay(const Options& options) {
  prctl(PR_SET_TIMERSLACK, 1);
  const int listener = open_socket();
  const sockaddr_in own = on_loopback(options.listen);
  if (::bind(listener, reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0 ||
      ::listen(listener, SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  std::thread([listener, broker = on_loopback(options.port), late = options.delay_us] {
    for (int client = 0; (client = ::accept(listener, nullptr, nullptr)) >= 0;) {
      const auto link = std::make_shared<Link>(client, open_socket());
      if (::connect(link->broker, reinterpret_cast<const sockaddr*>(&broker), sizeof broker) != 0) continue;
      std::thread([link, late] {
        copy_late(link->client, link->broker, std::chrono::microseconds(late));
      }).detach();
      std::thread([link] { copy(link->broker, link->client); }).detach();
    }
  }).detach();
  std::cout << "open" << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  return {{"delay_us", options.delay_us}};
}

}  // namespace tenantry::bench
