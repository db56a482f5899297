#include "proxy/listeners.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/asio/steady_timer.hpp>
#include <cstring>

#include "net/resolver.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

Descriptor open_spare() {
  return Descriptor(open("/", O_RDONLY | O_CLOEXEC));
}

}  // namespace

Listeners::Listeners(asio::io_context& io, AuditLog& audit_log, OnAccept on_accept)
    : io_(io), audit_log_(audit_log), on_accept_(std::move(on_accept)), spare_(open_spare()) {}

void Listeners::open(const ListenerConfig& listener, size_t index) {
  std::vector<uint16_t> numbers = listener.broker_ports.all();
  numbers.insert(numbers.begin(), listener.bind.port);
  HostPort address = listener.bind;
  try {
    const std::vector<SocketAddress> found = resolve(address);
    for (const uint16_t number : numbers) {
      address.port = number;
      for (const SocketAddress& one : found) {
        tcp::endpoint endpoint;
        std::memcpy(endpoint.data(), &one.storage, std::min<size_t>(one.size, endpoint.capacity()));
        endpoint.port(number);
        bind(endpoint, index, found.size() > 1);
      }
    }
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", address.text(), error.what()));
  }
}

void Listeners::bind(const tcp::endpoint& endpoint, size_t listener, bool one_of_several) {
  try {
    tcp::acceptor acceptor(io_, endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.non_blocking(true);
    tune(acceptor.native_handle());  // accepted sockets inherit it
    ports_.push_back({std::move(acceptor), listener, endpoint.port()});
  } catch (const boost::system::system_error& error) {
    // `localhost` also names ::1 on machines that have no IPv6.
    const bool no_ipv6 =
        one_of_several && endpoint.address().is_v6() && error.code() != asio::error::address_in_use;
    if (!no_ipv6) throw;
  }
}

void Listeners::listen() {
  for (Port& port : ports_) {
    error_code error;
    if (port.acceptor.listen(tcp::acceptor::max_listen_connections, error)) {
      throw std::runtime_error(fmt::format("cannot listen on port {}: {}", port.number, error.message()));
    }
    accept_on(port);
  }
}

void Listeners::close() {
  for (Port& port : ports_) port.acceptor.close();
}

void Listeners::accept_on(Port& port) {
  port.acceptor.async_wait(tcp::acceptor::wait_read, [this, &port](const error_code& error) {
    if (error || !port.acceptor.is_open()) return;
    try {
      accept_some(port) ? accept_on(port) : accept_later(port);
    } catch (const std::exception& fault) {
      if (audit_log_.may_log("close", {})) spdlog::error("closed a new connection: {}", fault.what());
      accept_later(port);
    }
  });
}

/// False if the host lacks something, so that trying again at once would only spin.
bool Listeners::accept_some(Port& port) {
  constexpr int batch = 64;
  for (int count = 0; count < batch; ++count) {
    SocketAddress peer;
    Descriptor socket(accept4(port.acceptor.native_handle(), reinterpret_cast<sockaddr*>(&peer.storage),
                              &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket) {
      on_accept_({std::move(socket), to_host_port(peer), port.listener, port.number, nullptr});
    } else if (errno == EMFILE || errno == ENFILE) {
      if (!reject_one(port)) return false;
    } else if (errno != ECONNABORTED) {
      return errno != ENOMEM && errno != ENOBUFS;
    }
  }
  return true;
}

void Listeners::accept_later(Port& port) {
  auto timer = std::make_shared<asio::steady_timer>(io_, 20ms);
  timer->async_wait([this, &port, timer](const error_code& /*error*/) { accept_on(port); });
}

/// With no descriptor left, gives up a spare one to accept and close, so that the client is not left waiting.
bool Listeners::reject_one(Port& port) {
  const bool had_spare = static_cast<bool>(std::exchange(spare_, {}));
  const bool accepted = had_spare && Descriptor(accept(port.acceptor.native_handle(), nullptr, nullptr));
  spare_ = open_spare();
  if (accepted && audit_log_.may_log("close", {})) {
    spdlog::error(
        "closed a new connection: the proxy has run out of file descriptors; "
        "raise its limit on open files");
  }
  return accepted;
}

}  // namespace tenantry
