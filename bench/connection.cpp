#include "bench/connection.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

namespace tenantry::bench {
namespace {

constexpr timeval patience{.tv_sec = 60, .tv_usec = 0};
constexpr size_t largest_reply = size_t{256} << 20;

[[noreturn]] void fail(const std::string& action) {
  if (const unsigned long code = ERR_get_error(); code != 0) {
    std::array<char, 256> reason{};
    ERR_error_string_n(code, reason.data(), reason.size());
    throw std::runtime_error(action + ": " + reason.data());
  }
  if (errno == EAGAIN) throw std::runtime_error(action + ": the peer is silent");
  throw std::system_error(errno, std::generic_category(), action);
}

SSL_CTX* new_tls_context(const std::string& authority) {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  // One version and one cipher, so that every target does the same work.
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (SSL_CTX_load_verify_file(context, authority.c_str()) != 1) fail("cannot read " + authority);
  return context;
}

}  // namespace

Connection::Socket::Socket(const Options& options) {
  const std::string port = std::to_string(options.port);
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(options.host.c_str(), port.c_str(), &hints, &found); error != 0) {
    throw std::runtime_error("cannot resolve " + options.host + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  descriptor = ::socket(AF_INET, SOCK_STREAM, 0);
  if (descriptor < 0) fail("cannot open a socket");
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (::connect(descriptor, address->ai_addr, address->ai_addrlen) != 0) {
    const int error = errno;
    ::close(descriptor);
    throw std::system_error(error, std::generic_category(), "cannot connect to " + options.host + ':' + port);
  }
}

Connection::Socket::~Socket() {
  ::close(descriptor);
}

Connection::Connection(const Options& options) : socket_(options) {
  if (!options.authority.empty()) start_tls(options);
  call({api_versions_api, Writer()}).expect_no_error("ApiVersions");
  if (!options.login.empty()) log_in(options);
}

void Connection::start_tls(const Options& options) {
  static SSL_CTX* const context = new_tls_context(options.authority);
  tls_.reset(SSL_new(context));
  SSL_set_fd(tls_.get(), socket_.descriptor);
  if (SSL_connect(tls_.get()) != 1) fail("the TLS handshake failed");
}

void Connection::log_in(const Options& options) {
  call({sasl_handshake_api, Writer().string("PLAIN")}).expect_no_error("SaslHandshake");
  const std::string secret = '\0' + options.login + '\0' + options.token;
  call({sasl_authenticate_api, Writer().compact(secret).no_tags()}).expect_no_error("SaslAuthenticate");
}

void Connection::send(Request& request) {
  request.set_correlation_id(++sent_);
  for (std::string_view rest = request.frame; !rest.empty();) {
    const ssize_t count = tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                               : ::write(socket_.descriptor, rest.data(), rest.size());
    if (count <= 0) fail("cannot send a request");
    rest.remove_prefix(static_cast<size_t>(count));
  }
}

void Connection::buffer_at_least(size_t count) {
  if (begin_ + count > input_.size() || begin_ == end_) {
    std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    if (count > input_.size()) input_.resize(count);
  }
  while (end_ - begin_ < count) {
    const size_t room = input_.size() - end_;
    const ssize_t got = tls_ ? SSL_read(tls_.get(), &input_[end_], static_cast<int>(room))
                             : ::read(socket_.descriptor, &input_[end_], room);
    if (got == 0) throw std::runtime_error("the peer closed the connection");
    if (got < 0) fail("cannot read a reply");
    end_ += static_cast<size_t>(got);
  }
}

Reader Connection::receive(Api api) {
  buffer_at_least(4);
  const size_t size = Reader({&input_[begin_], 4}).fixed<uint32_t>();
  if (size > largest_reply) throw std::runtime_error("a reply claims " + std::to_string(size) + " bytes");
  buffer_at_least(4 + size);
  Reader reply({input_.data() + begin_ + 4, size});
  begin_ += 4 + size;
  if (reply.fixed<int32_t>() != ++received_) throw std::runtime_error("a reply came out of order");
  if (api.flexible) reply.skip_tags();
  return reply;
}

Reader Connection::call(Request request) {
  send(request);
  return receive(request.api);
}

bool Connection::is_quiet() const {
  pollfd watched{.fd = socket_.descriptor, .events = POLLIN, .revents = 0};
  return ::poll(&watched, 1, 0) == 0;
}

}  // namespace tenantry::bench
