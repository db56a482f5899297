#include "net/channel.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <vector>

#include "net/scratch.h"

namespace tenantry {
namespace {

constexpr size_t pieces_per_call = 128;
constexpr size_t tls_record_size = size_t{16} << 10U;

thread_local Scratch<std::string> cipher_text;

}  // namespace

void Channel::start_tls(std::unique_ptr<TlsSession> session) {
  tls_ = std::move(session);
  std::string hello;
  std::array<char, 1> unused{};
  tls_->decrypt({}, unused, hello);
  if (!hello.empty()) send(hello);
}

void Channel::notify(bool readable, bool writable, bool hung_up) {
  readable_ |= (readable || hung_up) && !ended_;
  writable_ |= writable || hung_up;
  hung_up_ |= hung_up;
}

void Channel::set_low_water(size_t bytes) {
  // Part of a TLS record may have been read already, and waiting for it again would stall until the next
  // tick.
  if (tls_) bytes -= std::min(bytes - 1, TlsSession::carry_over);
  const auto mark = static_cast<int>(bytes);
  if (std::exchange(low_water_, mark) != mark) setsockopt(fd(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
}

/// Linux grows a socket's buffer to hold its low-water mark, and leaves it so.
void Channel::widen_window() {
  constexpr size_t wide = size_t{4} << 20U;
  const auto mark = static_cast<size_t>(low_water_);
  set_low_water(wide);
  set_low_water(mark);
}

void Channel::fail(std::string why) {
  if (fault_.empty()) fault_ = std::move(why);
  ended_ = true;
  readable_ = false;
  backlog_ = {};
  unencrypted_ = {};
  pipe_.reset();
}

void Channel::note_errno(bool& readiness) {
  if (errno == EAGAIN) {
    readiness = false;
  } else if (errno != EINTR) {
    fail(describe_errno(errno));
  }
}

size_t Channel::receive(std::span<char> buffer, int flags) {
  const ssize_t size = recv(fd(), buffer.data(), buffer.size(), flags);
  if (size < 0) {
    note_errno(readable_);
    return 0;
  }
  ended_ = size == 0;
  // A short read has emptied the socket, which saves the call that would say so. The end of the stream
  // brings no edge of its own when it arrives with the last bytes.
  if (ended_ || (static_cast<size_t>(size) < buffer.size() && !hung_up_)) readable_ = false;
  if (flags == 0) received_ += static_cast<size_t>(size);
  return static_cast<size_t>(size);
}

std::string_view Channel::peek(std::span<char> buffer) {
  const size_t size = receive(buffer, MSG_PEEK);
  readable_ = false;
  ended_ |= hung_up_ && size < buffer.size();
  return {buffer.data(), size};
}

std::string_view Channel::read(std::span<char> buffer, size_t limit) {
  if (tls_) return read_tls(buffer, limit);
  return {buffer.data(), receive(buffer.first(std::min(limit, buffer.size())))};
}

std::string_view Channel::read_tls(std::span<char> buffer, size_t limit) {
  thread_local std::vector<char> cipher(buffer_size - TlsSession::carry_over);
  const std::string_view received(cipher.data(), receive({cipher.data(), std::min(limit, cipher.size())}));
  if (received.empty()) return {};
  if (!std::exchange(heard_tls_, true) && received.front() != '\x16' && received.front() != '\x15') {
    fail("it speaks plaintext, and this side expects TLS");
    return {};
  }
  std::string answer;
  const size_t size = tls_->decrypt(received, buffer, answer);
  if (!answer.empty()) send(answer);
  if (!tls_->fault().empty()) fail(tls_->fault());
  if (tls_->ended()) {
    ended_ = true;
    readable_ = false;
  }
  return {buffer.data(), size};
}

void Channel::write(std::string_view bytes) {
  Output output;
  output.borrow(bytes);
  write(output);
}

void Channel::write(const Output& output, bool more) {
  if (!fault_.empty()) return;
  if (tls_) return write_tls(output, more);
  std::array<Piece, pieces_per_call> pieces;
  size_t count = 0;
  output.for_each([&](std::string_view bytes, const Output::Owner& owner) {
    if (count == pieces.size()) send({pieces.data(), std::exchange(count, 0)}, true);
    pieces[count++] = {bytes.data(), bytes.size(), owner ? &owner : nullptr};
  });
  send({pieces.data(), count}, more);
}

void Channel::write_tls(const Output& output, bool more) {
  // A large frame is encrypted as the peer takes it, and so is never held twice.
  if (!unencrypted_.empty() || output.size() > 2 * buffer_size) {
    output.for_each([&](std::string_view bytes, const Output::Owner& owner) {
      unencrypted_.add(bytes, owner ? &owner : nullptr);
    });
    return flush();
  }
  const auto cipher = cipher_text.lease();
  // Small pieces are joined, so that records are full.
  std::array<char, tls_record_size> joined;
  size_t used = 0;
  output.for_each([&](std::string_view bytes, const Output::Owner& /*owner*/) {
    if (used > 0) {
      const size_t taken = bytes.copy(joined.data() + used, joined.size() - used);
      bytes.remove_prefix(taken);
      used += taken;
      if (used < joined.size()) return;
      tls_->encrypt({joined.data(), used}, *cipher);
    }
    const size_t whole = bytes.size() - bytes.size() % tls_record_size;
    tls_->encrypt(bytes.substr(0, whole), *cipher);
    used = bytes.copy(joined.data(), joined.size(), whole);
  });
  tls_->encrypt({joined.data(), used}, *cipher);
  if (!tls_->fault().empty()) return fail(tls_->fault());
  send(*cipher, more);
}

void Channel::encrypt_more() {
  constexpr size_t at_once = 4 * tls_record_size;
  const auto cipher = cipher_text.lease();
  const std::string_view plain = unencrypted_.front().substr(0, at_once);
  tls_->encrypt(plain, *cipher);
  unencrypted_.remove(plain.size());
  if (!tls_->fault().empty()) return fail(tls_->fault());
  send(*cipher);
}

size_t Channel::send_some(std::span<const Piece> pieces, bool more) {
  const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
  size_t wanted = 0;
  ssize_t size = 0;
  do {
    if (pieces.size() == 1) {
      wanted = pieces.front().size;
      size = ::send(fd(), pieces.front().data, wanted, flags);
    } else {
      iovec vectors[pieces_per_call];
      wanted = 0;
      for (size_t index = 0; index < pieces.size(); ++index) {
        vectors[index] = {const_cast<char*>(pieces[index].data), pieces[index].size};
        wanted += pieces[index].size;
      }
      const msghdr message{.msg_iov = vectors, .msg_iovlen = pieces.size()};
      size = sendmsg(fd(), &message, flags);
    }
  } while (size < 0 && errno == EINTR);
  if (size < 0) {
    note_errno(writable_);
    return 0;
  }
  if (static_cast<size_t>(size) < wanted) writable_ = false;
  sent_ += static_cast<size_t>(size);
  return static_cast<size_t>(size);
}

void Channel::send(std::string_view bytes, bool more) {
  send({{Piece{bytes.data(), bytes.size(), nullptr}}}, more);
}

void Channel::send(std::span<const Piece> pieces, bool more) {
  size_t sent = 0;  // of the first piece that is left
  while (!pieces.empty() && writable_ && backlog_.empty() && !pipe_ && fault_.empty()) {
    sent = send_some(pieces.first(std::min(pieces.size(), pieces_per_call)), more);
    for (; !pieces.empty() && sent >= pieces.front().size; pieces = pieces.subspan(1)) {
      sent -= pieces.front().size;
    }
  }
  if (!fault_.empty()) return;
  for (const Piece& piece : pieces)
    backlog_.add(std::string_view(piece.data, piece.size).substr(std::exchange(sent, 0)), piece.owner);
}

void Channel::flush() {
  if (pipe_) drain_pipe(false);
  while (!pipe_ && congested() && writable_) {
    if (backlog_.empty()) {
      encrypt_more();
      continue;
    }
    const std::string_view bytes = backlog_.front();
    const size_t sent = send_some({{Piece{bytes.data(), bytes.size(), nullptr}}}, false);
    if (fault_.empty()) backlog_.remove(sent);
  }
}

bool Channel::is_near() {
  constexpr uint32_t near_microseconds = 100;
  if (!near_) {
    tcp_info info{};
    socklen_t size = sizeof info;
    near_ =
        getsockopt(fd(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_min_rtt <= near_microseconds;
  }
  return *near_;
}

/// One try: a peer that has left no room for the alert would not read it.
void Channel::end_tls() {
  if (!tls_ || !fault_.empty()) return;
  std::string alert;
  tls_->close(alert);
  if (!alert.empty()) ::send(fd(), alert.data(), alert.size(), MSG_NOSIGNAL);
}

void Channel::stop_writing() {
  end_tls();
  shutdown(fd(), SHUT_WR);
}

void Channel::close() {
  end_tls();
  *this = {};
}

void Channel::drain_pipe(bool more) {
  while (pipe_ && writable_) {
    const ssize_t size = splice(pipe_->read_end.get(), nullptr, fd(), nullptr, pipe_->bytes,
                                SPLICE_F_NONBLOCK | SPLICE_F_MOVE | (more ? SPLICE_F_MORE : 0));
    if (size < 0) {
      note_errno(writable_);
      continue;
    }
    sent_ += static_cast<size_t>(size);
    pipe_->bytes -= static_cast<size_t>(size);
    if (pipe_->bytes == 0) pipe_.reset();
  }
}

std::optional<size_t> Channel::splice_from(Channel& source, size_t size, bool ends_frame) {
  BorrowedPipe pipe = tls_ || source.tls_ || congested() ? nullptr : borrow_pipe();
  if (!pipe) return std::nullopt;
  const ssize_t moved = splice(source.fd(), nullptr, pipe->write_end.get(), nullptr,
                               std::min(size, Pipe::capacity), SPLICE_F_NONBLOCK | SPLICE_F_MOVE);
  if (moved < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNRESET) return std::nullopt;
  if (moved < 0) source.note_errno(source.readable_);
  // Zero is the end of the stream, or urgent data, which only a plain read gets past.
  if (moved <= 0) return moved < 0 ? std::optional<size_t>(0) : std::nullopt;
  pipe->bytes = static_cast<size_t>(moved);
  source.received_ += pipe->bytes;
  pipe_ = std::move(pipe);
  drain_pipe(!ends_frame || static_cast<size_t>(moved) < size);
  return static_cast<size_t>(moved);
}

}  // namespace tenantry
