// A non-blocking socket, plain or TLS. It holds a buffer only while its peer is slow to read.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "net/backlog.h"
#include "net/pipe.h"
#include "net/socket.h"
#include "net/tls.h"
#include "protocol/output.h"

namespace tenantry {

class Channel {
 public:
  /// The size of buffer that `read` needs for TLS.
  static constexpr size_t buffer_size = size_t{256} << 10U;

  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  bool is_open() const { return static_cast<bool>(socket_); }
  const TlsSession* tls() const { return tls_.get(); }
  /// From here on, `read` also runs the handshake. Write only once that is done.
  void start_tls(std::unique_ptr<TlsSession> session);

  /// Readiness is reported by edge, so the channel remembers it until a call finds it gone.
  void notify(bool readable, bool writable, bool hung_up);
  bool readable() const { return readable_; }
  /// Nothing more can be read; or, with a fault, written.
  bool ended() const { return ended_; }
  /// The peer has closed its side, though what it sent before may be unread.
  bool hung_up() const { return hung_up_; }
  const std::string& fault() const { return fault_; }
  std::string cause_of_end() const { return fault_.empty() ? "it closed the connection" : fault_; }
  /// Bytes that have been received and sent, which tells a slow peer from a stalled one.
  uint64_t bytes_received() const { return received_; }
  uint64_t bytes_sent() const { return sent_; }

  /// Asks not to be woken for fewer bytes than this. Reading still takes whatever has come.
  void set_low_water(size_t bytes);
  /// Lets the kernel take more of what the peer has sent, so that a close behind those bytes can arrive.
  void widen_window();
  bool has_low_water() const { return low_water_ > 1; }

  /// Takes at most `limit` bytes from the socket. Empty if nothing has come.
  std::string_view read(std::span<char> buffer, size_t limit = buffer_size);
  /// Shows what has come, beneath any TLS, and leaves it to be read.
  std::string_view peek(std::span<char> buffer);

  /// Takes all of `output`, and keeps what the socket does not. `more` lets the kernel wait to fill a packet.
  void write(const Output& output, bool more = false);
  void write(std::string_view bytes);
  bool congested() const { return !backlog_.empty() || !unencrypted_.empty() || pipe_ != nullptr; }
  size_t copied_bytes() const { return backlog_.copied_bytes() + unencrypted_.copied_bytes(); }
  void flush();
  void stop_writing();
  /// Nothing may be waiting to go out.
  void close();
  /// Whether the peer is on this machine or as good as: its round trip is shorter than a broker takes to
  /// answer.
  bool is_near();

  /// Moves up to `size` bytes from `source` within the kernel. Nothing if that cannot be done: copy instead.
  /// `ends_frame` says that the peer is waiting for the last of them.
  std::optional<size_t> splice_from(Channel& source, size_t size, bool ends_frame);

 private:
  struct Piece {
    const char* data;
    size_t size;
    const Output::Owner* owner;  // null for none
  };

  size_t receive(std::span<char> buffer, int flags = 0);
  std::string_view read_tls(std::span<char> buffer, size_t limit);
  void write_tls(const Output& output, bool more);
  void encrypt_more();
  void send(std::string_view bytes, bool more = false);
  void send(std::span<const Piece> pieces, bool more);
  size_t send_some(std::span<const Piece> pieces, bool more);
  void drain_pipe(bool more);
  void end_tls();
  void note_errno(bool& readiness);
  void fail(std::string why);

  Descriptor socket_;
  std::unique_ptr<TlsSession> tls_;
  BorrowedPipe pipe_;  // goes out before the backlog
  Backlog backlog_;
  Backlog unencrypted_;  // goes out after the backlog
  std::string fault_;
  uint64_t received_ = 0;
  uint64_t sent_ = 0;
  int low_water_ = 1;
  std::optional<bool> near_;
  bool readable_ = false;
  bool writable_ = true;
  bool hung_up_ = false;
  bool ended_ = false;
  bool heard_tls_ = false;
};

}  // namespace tenantry
