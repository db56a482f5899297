#include "control/http_server.h"

#include <fmt/core.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <mutex>
#include <thread>

#include "proxy/machine.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr size_t most_connections = 256;
constexpr size_t handler_threads = 16;
constexpr uint32_t largest_header = uint32_t{16} << 10U;
constexpr uint64_t largest_body = uint64_t{1} << 20U;
/// To send a whole request, and to take a whole reply.
constexpr auto peer_limit = 30s;
constexpr auto linger_limit = 2s;
constexpr char tls_handshake = 0x16;

constexpr std::string_view security_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-store\r\n";

std::string text_of(const HttpReply& reply, bool keep_alive, bool with_body) {
  const auto status = static_cast<unsigned>(reply.status);
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}{}\r\n{}", status,
      std::string_view(http::obsolete_reason(http::int_to_status(status))), reply.content_type,
      reply.body.size(), keep_alive ? "keep-alive" : "close", security_headers, reply.more_headers,
      with_body ? std::string_view(reply.body) : "");
}

HttpReply complaint_about(const error_code& error) {
  if (error == http::error::body_limit) {
    return error_reply(Status::too_large,
                       fmt::format("the body is over the limit of {} bytes", largest_body));
  }
  if (error == http::error::header_limit) {
    return error_reply(Status::headers_too_large,
                       fmt::format("the headers are over the limit of {} bytes", largest_header));
  }
  return error_reply(Status::bad_request, "this is not an HTTP request: " + error.message());
}

/// One connection. It lives as long as a read, a write or a handler holds it.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(tcp::socket socket, const std::optional<TlsContext>& tls, const HttpServer::Handlers& handlers,
       asio::thread_pool& pool)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), handlers_(handlers), pool_(pool) {
    if (tls) tls_.emplace(*tls);
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    address_ = socket_.remote_endpoint(ignored).address().to_string();
  }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(largest_header);
    parser_->body_limit(largest_body);
    continued_ = false;
    close_after(peer_limit);
    parse();
  }

  bool is_answering() const { return !parser_; }
  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  using Next = void (Peer::*)();

  void close_after(std::chrono::seconds time) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](const error_code& error) {
      if (const std::shared_ptr<Peer> self = weak.lock(); self && !error) self->close();
    });
  }

  void read() {
    socket_.async_read_some(asio::buffer(chunk_),
                            [self = shared_from_this()](const error_code& error, size_t size) {
                              if (!error) self->receive({self->chunk_.data(), size});
                            });
  }

  void receive(std::string_view bytes) {
    if (!std::exchange(heard_, true) && tls_ && bytes.front() != tls_handshake) {
      tls_.reset();
      return reply(error_reply(Status::bad_request, "this port speaks TLS; use https"), false);
    }
    if (!tls_) {
      input_ += bytes;
      return parse();
    }
    std::string plain(bytes.size() + TlsSession::carry_over, '\0');
    output_.clear();
    input_.append(plain.data(), tls_->decrypt(bytes, plain, output_));
    flush(tls_->ended() ? &Peer::close : &Peer::parse);
  }

  void parse() {
    while (!input_.empty() && !parser_->is_done()) {
      error_code error;
      input_.erase(0, parser_->put(asio::buffer(input_), error));
      if (error == http::error::need_more && input_.size() <= largest_header &&
          input_.front() != tls_handshake)
        break;
      if (error) return reply(complaint_about(error), false);
    }
    if (parser_->is_done()) return answer();
    if (parser_->is_header_done() && parser_->get().count(http::field::expect) > 0 &&
        !std::exchange(continued_, true)) {
      return write("HTTP/1.1 100 Continue\r\n\r\n", &Peer::read);
    }
    read();
  }

  void answer() {
    const bool keep_alive = parser_->keep_alive();
    auto message = parser_->release();
    parser_.reset();
    timer_.cancel();
    const bool with_body = message.method() != http::verb::head;
    HttpRequest request{with_body ? std::string(message.method_string()) : "GET",
                        std::string(message.target()), std::string(message[http::field::authorization]),
                        std::move(message.body()), address_};
    if (const std::optional<HttpReply> quick = handlers_.quick(request))
      return reply(*quick, keep_alive, with_body);
    asio::post(pool_,
               [self = shared_from_this(), request = std::move(request), keep_alive, with_body]() mutable {
                 yield_to_workers();
                 HttpReply slow = self->handlers_.slow(request);
                 const auto executor = self->timer_.get_executor();
                 asio::post(executor, [self = std::move(self), slow = std::move(slow), keep_alive,
                                       with_body] { self->reply(slow, keep_alive, with_body); });
               });
  }

  void reply(const HttpReply& message, bool keep_alive, bool with_body = true) {
    close_after(peer_limit);
    write(text_of(message, keep_alive, with_body), keep_alive ? &Peer::await_request : &Peer::linger);
  }

  void write(std::string plain, Next next) {
    output_.clear();
    if (tls_) {
      tls_->encrypt(plain, output_);
    } else {
      output_ = std::move(plain);
    }
    flush(next);
  }

  void flush(Next next) {
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this(), next](const error_code& error, size_t /*size*/) {
                        self->output_ = std::string();
                        if (!error) (*self.*next)();
                      });
  }

  /// Closing with bytes unread would reset the connection, and the peer could lose the reply.
  void linger() {
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    close_after(linger_limit);
    discard();
  }

  void discard() {
    socket_.async_read_some(asio::buffer(chunk_),
                            [self = shared_from_this()](const error_code& error, size_t /*size*/) {
                              if (!error) self->discard();
                            });
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  const HttpServer::Handlers& handlers_;
  asio::thread_pool& pool_;
  std::string address_;
  std::optional<TlsSession> tls_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::array<char, 8'192> chunk_{};
  std::string input_;
  std::string output_;
  bool heard_ = false;
  bool continued_ = false;
};

}  // namespace

class HttpServer::Port {
 public:
  Port(const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers)
      : handlers_(std::move(handlers)), tls_(std::move(tls)) {
    try {
      const auto found =
          tcp::resolver(io_).resolve(bind.host, std::to_string(bind.port), tcp::resolver::numeric_service);
      // `localhost` also names ::1, which not every machine has.
      const auto v4 = std::find_if(found.begin(), found.end(),
                                   [](const auto& result) { return result.endpoint().address().is_v4(); });
      acceptor_ = tcp::acceptor(io_, (v4 != found.end() ? v4 : found.begin())->endpoint());
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}: {}", bind.text(), error.code().message()));
    }
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }

  ~Port() {
    pool_.stop();
    pool_.join();
    asio::post(io_, [this] { io_.stop(); });
    thread_.join();
  }

  void set_tls(std::optional<TlsContext> tls) {
    const std::lock_guard lock(tls_mutex_);
    tls_ = std::move(tls);
  }

 private:
  std::optional<TlsContext> current_tls() {
    const std::lock_guard lock(tls_mutex_);
    return tls_;
  }

  void accept() {
    acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
      if (!error && make_room()) {
        const auto peer = std::make_shared<Peer>(std::move(socket), current_tls(), handlers_, pool_);
        peers_.push_back(peer);
        peer->await_request();
      }
      // Such as having run out of descriptors, which trying again at once would not cure.
      retry_timer_.expires_after(error ? 100ms : 0ms);
      retry_timer_.async_wait([this](const error_code& /*error*/) { accept(); });
    });
  }

  /// The oldest connection that is not being answered gives way, so that idle ones cannot lock a health probe
  /// out.
  bool make_room() {
    peers_.remove_if([](const std::weak_ptr<Peer>& peer) { return peer.expired(); });
    if (peers_.size() < most_connections) return true;
    for (auto entry = peers_.begin(); entry != peers_.end(); ++entry) {
      const std::shared_ptr<Peer> peer = entry->lock();
      if (peer && peer->is_answering()) continue;
      if (peer) peer->close();
      peers_.erase(entry);
      return true;
    }
    return false;
  }

  const Handlers handlers_;
  asio::io_context io_{1};
  asio::thread_pool pool_{handler_threads};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer retry_timer_{io_};
  std::mutex tls_mutex_;
  std::optional<TlsContext> tls_;
  std::list<std::weak_ptr<Peer>> peers_;
  std::thread thread_;
};

HttpServer::HttpServer(const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers)
    : port_(std::make_unique<Port>(bind, std::move(tls), std::move(handlers))) {}

HttpServer::~HttpServer() = default;

void HttpServer::set_tls(std::optional<TlsContext> tls) {
  port_->set_tls(std::move(tls));
}

}  // namespace tenantry
