// The listeners' ports: binding them, and accepting clients.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <list>

#include "proxy/services/services.h"

namespace tenantry {

/// For the thread that runs `io`.
class Listeners {
 public:
  /// The socket has no ticket yet.
  using OnAccept = std::function<void(AcceptedSocket)>;

  Listeners(boost::asio::io_context& io, AuditLog& audit_log, OnAccept on_accept);

  /// Binds the listener's own port and its brokers'. Throws std::runtime_error.
  void open(const ListenerConfig& listener, size_t index);
  /// Until then, connections are refused. Throws std::runtime_error.
  void listen();
  void close();

 private:
  struct Port {
    boost::asio::ip::tcp::acceptor acceptor;
    size_t listener;
    uint16_t number;
  };

  void bind(const boost::asio::ip::tcp::endpoint& endpoint, size_t listener, bool one_of_several);
  void accept_on(Port& port);
  bool accept_some(Port& port);
  void accept_later(Port& port);
  bool reject_one(Port& port);

  boost::asio::io_context& io_;
  AuditLog& audit_log_;
  OnAccept on_accept_;
  Descriptor spare_;
  std::list<Port> ports_;
};

}  // namespace tenantry
