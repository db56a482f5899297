#include "net/outbound.h"

#include <memory>
#include <stdexcept>

namespace tenantry {

Outbound::Outbound(const SocketAddress& address, const TlsContext* tls, const std::string& host)
    : address_(address), session_(tls != nullptr ? std::make_unique<TlsSession>(*tls, host) : nullptr) {
  Descriptor socket = start_connecting(address);
  if (!socket) throw std::runtime_error(describe_errno(errno));
  channel = Channel(std::move(socket));
}

void Outbound::advance() {
  pollfd socket{.fd = channel.fd(), .events = POLLIN | POLLOUT | POLLRDHUP};
  if (poll(&socket, 1, 0) <= 0) return;
  if (!connected_) {
    if (const int error = connect_error(channel.fd()); error != 0)
      throw std::runtime_error(describe_errno(error));
    connected_ = true;
    note_progress();
    if (session_) channel.start_tls(std::move(session_));
  }
  const bool was_established = is_established();
  const bool was_silent = channel.bytes_received() == 0;
  channel.notify((socket.revents & POLLIN) != 0, (socket.revents & POLLOUT) != 0,
                 (socket.revents & (POLLRDHUP | POLLHUP | POLLERR)) != 0);
  channel.flush();
  // A few reads only, so that the owner can check what has come against its limit.
  constexpr int most_reads = 4;
  for (int reads = 0; reads < most_reads && channel.readable(); ++reads) {
    thread_local const auto buffer = std::make_unique_for_overwrite<char[]>(Channel::buffer_size);
    received += channel.read({buffer.get(), Channel::buffer_size});
  }
  constexpr uint64_t bytes_per_step = uint64_t{16} << 10U;
  if (is_established() != was_established || (was_silent && channel.bytes_received() > 0) ||
      channel.bytes_received() + channel.bytes_sent() - bytes_at_progress_ >= bytes_per_step)
    note_progress();
}

bool Outbound::is_established() const {
  return connected_ && (channel.tls() == nullptr || channel.tls()->established());
}

void Outbound::note_progress() {
  progress_at_ = Clock::now();
  bytes_at_progress_ = channel.bytes_received() + channel.bytes_sent();
}

pollfd Outbound::awaited() const {
  const bool to_write = !connected_ || channel.congested();
  return {.fd = channel.fd(), .events = static_cast<int16_t>(POLLIN | (to_write ? POLLOUT : 0))};
}

void await_sockets(std::vector<pollfd>& sockets, std::chrono::milliseconds limit) {
  // With no socket, a name is being looked up, which usually takes no longer than this.
  constexpr int look_up_ms = 5;
  poll(sockets.data(), sockets.size(), sockets.empty() ? look_up_ms : static_cast<int>(limit.count()));
}

}  // namespace tenantry
