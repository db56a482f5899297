#include "net/channel.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/uio.h>

#include <array>
#include <vector>

namespace tenantry {
namespace {

constexpr size_t pieces_per_call = 128;
constexpr size_t tls_record_size = size_t{16} << 10U;

/// Scratch, empty between calls.
std::string& cipher_text() {
  thread_local std::string bytes;
  return bytes;
}

}  // namespace

void Channel::start_tls(std::unique_ptr<TlsSession> session) {
  tls_ = std::move(session);
  std::string hello;
  std::array<char, 1> unused{};
  tls_->decrypt({}, unused, hello);
  if (!hello.empty()) send({{Piece{hello, nullptr}}}, false);
}

void Channel::notify(bool readable, bool writable, bool hung_up) {
  readable_ |= (readable || hung_up) && !ended_;
  writable_ |= writable || hung_up;
  hung_up_ |= hung_up;
}

void Channel::set_low_water(size_t bytes) {
  const auto mark = static_cast<int>(bytes);
  if (std::exchange(low_water_, mark) != mark) setsockopt(fd(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
}

void Channel::fail(std::string why) {
  if (fault_.empty()) fault_ = std::move(why);
  ended_ = true;
  readable_ = false;
  backlog_.clear();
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
  if (tls_) return read_tls(buffer);
  return {buffer.data(), receive(buffer.first(std::min(limit, buffer.size())))};
}

std::string_view Channel::read_tls(std::span<char> buffer) {
  thread_local std::vector<char> cipher(buffer_size - TlsSession::carry_over);
  const std::string_view received(cipher.data(), receive(cipher));
  if (received.empty()) return {};
  if (!std::exchange(heard_tls_, true) && received.front() != '\x16' && received.front() != '\x15') {
    fail("it speaks plaintext, and this side expects TLS");
    return {};
  }
  std::string answer;
  const size_t size = tls_->decrypt(received, buffer, answer);
  if (!answer.empty()) send({{Piece{answer, nullptr}}}, false);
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
  thread_local std::vector<Piece> pieces;
  output.for_each([](std::string_view bytes, const Output::Owner& owner) {
    pieces.push_back({bytes, owner});
  });
  send(pieces, more);
  pieces.clear();
}

void Channel::write_tls(const Output& output, bool more) {
  // Small pieces are joined, so that records are full.
  thread_local std::string joined;
  std::string& cipher = cipher_text();
  Output::Owner room;
  output.for_each([&](std::string_view bytes, const Output::Owner& owner) {
    if (owner) room = owner;
    if (!joined.empty()) {
      const size_t taken = std::min(bytes.size(), tls_record_size - joined.size());
      joined += bytes.substr(0, taken);
      bytes.remove_prefix(taken);
      if (joined.size() < tls_record_size) return;
      tls_->encrypt(joined, cipher);
    }
    const size_t whole = bytes.size() - bytes.size() % tls_record_size;
    tls_->encrypt(bytes.substr(0, whole), cipher);
    joined = bytes.substr(whole);
  });
  tls_->encrypt(joined, cipher);
  joined.clear();
  if (!tls_->fault().empty()) fail(tls_->fault());

  if (cipher.size() > 2 * buffer_size) {
    // A held frame: its room stays taken until the cipher text has gone too.
    const auto kept =
        std::make_shared<std::pair<std::string, Output::Owner>>(std::exchange(cipher, {}), room);
    send({{Piece{kept->first, kept}}}, more);
  } else {
    send({{Piece{cipher, nullptr}}}, more);
    cipher.clear();
  }
}

size_t Channel::send_some(std::span<const Piece> pieces, bool more) {
  const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
  size_t wanted = 0;
  ssize_t size = 0;
  do {
    if (pieces.size() == 1) {
      wanted = pieces.front().bytes.size();
      size = ::send(fd(), pieces.front().bytes.data(), wanted, flags);
    } else {
      iovec vectors[pieces_per_call];
      wanted = 0;
      for (size_t index = 0; index < pieces.size(); ++index) {
        vectors[index] = {const_cast<char*>(pieces[index].bytes.data()), pieces[index].bytes.size()};
        wanted += pieces[index].bytes.size();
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

void Channel::send(std::span<const Piece> pieces, bool more) {
  size_t sent = 0;  // of the first piece that is left
  while (!pieces.empty() && writable_ && !congested() && fault_.empty()) {
    sent = send_some(pieces.first(std::min(pieces.size(), pieces_per_call)), more);
    for (; !pieces.empty() && sent >= pieces.front().bytes.size(); pieces = pieces.subspan(1)) {
      sent -= pieces.front().bytes.size();
    }
  }
  if (!fault_.empty()) return;

  // What has no owner is about to be overwritten, so it is copied: one string for each run of such pieces.
  std::shared_ptr<std::string> copy;
  for (const Piece& piece : pieces) {
    const std::string_view rest = piece.bytes.substr(std::exchange(sent, 0));
    if (piece.owner) {
      copy.reset();
      backlog_.push_back({rest, piece.owner});
      continue;
    }
    if (!copy) {
      copy = std::make_shared<std::string>();
      backlog_.push_back({{}, copy});
    }
    backlog_.back().bytes = copy->append(rest);
  }
}

void Channel::flush() {
  if (pipe_) drain_pipe(false);
  while (!pipe_ && !backlog_.empty() && writable_) {
    const size_t sent = send_some({&backlog_.front(), 1}, false);
    if (backlog_.empty()) return;  // it failed
    backlog_.front().bytes.remove_prefix(sent);
    if (backlog_.front().bytes.empty()) backlog_.pop_front();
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
