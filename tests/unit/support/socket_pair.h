// A channel whose other end the test holds, with no network and no event loop.
#pragma once

#include <sys/socket.h>

#include <array>
#include <stdexcept>
#include <string>

#include "net/channel.h"

namespace tenantry {

class SocketPair {
 public:
  SocketPair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0)
      throw std::runtime_error("no socket pair");
    channel = Channel(Descriptor(ends[0]));
    far_end_ = Descriptor(ends[1]);
  }

  /// The peer sends as much as there is room for, and gives that count.
  size_t send(std::string_view bytes) {
    const ssize_t sent = ::send(far_end_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    channel.notify(true, false, false);
    return sent < 0 ? 0 : static_cast<size_t>(sent);
  }

  /// The peer reads all that has come.
  std::string receive() {
    std::string bytes;
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = recv(far_end_.get(), piece.data(), piece.size(), 0)) > 0;)
      bytes.append(piece.data(), static_cast<size_t>(size));
    channel.notify(false, true, false);
    return bytes;
  }

  void hang_up() {
    far_end_ = {};
    channel.notify(true, true, true);
  }

  Channel channel;

 private:
  Descriptor far_end_;
};

}  // namespace tenantry
