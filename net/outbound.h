// A connection that the proxy opens, from the first packet through any TLS handshake. No call blocks.
#pragma once

#include <poll.h>

#include <chrono>
#include <string>
#include <vector>

#include "base/time.h"
#include "net/channel.h"

namespace tenantry {

class Outbound {
 public:
  /// With `tls`, the peer must prove that it is `host`. Throws std::runtime_error with the cause.
  Outbound(const SocketAddress& address, const TlsContext* tls, const std::string& host);

  /// Sends what waits, and adds what has come to `received`. Throws std::runtime_error if it cannot connect.
  void advance();
  /// Whether the channel may be written to.
  bool is_established() const;
  bool is_connected() const { return connected_; }
  const SocketAddress& address() const { return address_; }
  /// When the peer last took a step. A trickle of bytes is none, so it cannot hold a deadline off.
  Clock::time_point progress_at() const { return progress_at_; }
  void note_progress();
  pollfd awaited() const;

  Channel channel;
  std::string received;

 private:
  SocketAddress address_;
  std::unique_ptr<TlsSession> session_;  // until connected
  Clock::time_point progress_at_ = Clock::now();
  uint64_t bytes_at_progress_ = 0;
  bool connected_ = false;
};

/// Returns once one of the sockets is ready, or after `limit`.
void await_sockets(std::vector<pollfd>& sockets, std::chrono::milliseconds limit);

}  // namespace tenantry
