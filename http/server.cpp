#include "http/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/job_pool.h"
#include "base/process.h"
#include "base/rate_limiter.h"
#include "http/spare_descriptors.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

/// Besides those that wait for a job, which the queues bound.
constexpr uint64_t most_connections = 256;
/// Of requests that have not all come, and replies that have not all gone.
constexpr size_t most_buffered_bytes = size_t{48} << 20U;
/// A new connection has this long to send its request before it can be made to give way.
constexpr auto grace_time = 50ms;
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

class Peer;

/// What the connections of the port share.
struct Connections {
  /// Closes those that have been buffering longest, until the rest are within the budget.
  void shed_buffers(const Peer& spared);

  const HttpServer::Handlers handlers;
  SpareDescriptors spares;
  std::list<std::weak_ptr<Peer>> peers;  // oldest first
};

struct HandlerPools {
  JobPool ordinary{
      {.name = "admin-api", .threads = 16, .running_per_key = 8, .queued_per_key = 64, .queued = 80}};
  JobPool urgent{
      {.name = "admin-revoke", .threads = 4, .running_per_key = 2, .queued_per_key = 64, .queued = 128}};
};

/// One connection. It lives as long as a read, a write or a job holds it, so an exception ends it.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(tcp::socket socket, const std::optional<TlsContext>& tls, Connections& all, HandlerPools& pools)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), all_(all), pools_(pools) {
    if (tls) tls_.emplace(*tls);
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    address_ = socket_.remote_endpoint(ignored).address().to_string();
  }

  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { close(); }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(largest_header);
    parser_->body_limit(largest_body);
    continued_ = false;
    close_after(peer_limit);
    parse();
  }

  const std::string& address() const { return address_; }
  /// Whether it is open, and waits for its peer and not for a job.
  bool is_idle() const { return socket_.is_open() && !has_job_; }
  bool is_new() const { return Clock::now() < opened_at_ + grace_time; }
  /// When it began to read its request, or to send its reply.
  Clock::time_point waiting_since() const { return waiting_since_; }
  size_t buffered_bytes() const { return output_.size() + (parser_ ? parser_->get().body().size() : 0); }

  void close() {
    error_code ignored;
    if (socket_.is_open()) all_.spares.recycle(Descriptor(socket_.release(ignored)));
  }

 private:
  using Next = void (Peer::*)();

  void close_after(std::chrono::seconds time) {
    waiting_since_ = Clock::now();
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
      if (!error) continue;
      parser_.reset();
      return reply(complaint_about(error), false);
    }
    if (parser_->is_done()) return answer();
    if (parser_->is_header_done() && parser_->get().count(http::field::expect) > 0 &&
        !std::exchange(continued_, true)) {
      return write("HTTP/1.1 100 Continue\r\n\r\n", &Peer::read);
    }
    if (parser_->is_header_done()) all_.shed_buffers(*this);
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
    if (const std::optional<HttpReply> page = all_.handlers.pages(request))
      return reply(*page, keep_alive, with_body);
    ReplyOrJob outcome = all_.handlers.api(request);
    if (const HttpReply* refusal = std::get_if<HttpReply>(&outcome))
      return reply(*refusal, keep_alive, with_body);

    auto& job = std::get<HttpJob>(outcome);
    auto work = [self = shared_from_this(), run = std::move(job.run), request = std::move(request),
                 keep_alive, with_body]() mutable {
      // What the job holds is given back before its peer can send the next request.
      HttpReply made = std::exchange(run, nullptr)(request);
      const auto executor = self->timer_.get_executor();
      asio::post(executor, [self = std::move(self), made = std::move(made), keep_alive, with_body] {
        self->reply(made, keep_alive, with_body);
      });
    };
    has_job_ = true;
    if (!(job.is_urgent ? pools_.urgent : pools_.ordinary)
             .submit(job.queue, {std::move(work), weak_from_this()})) {
      reply(error_reply(Status::too_many, "too many of this operator's requests are waiting; try again"),
            keep_alive, with_body);
    }
  }

  void reply(const HttpReply& message, bool keep_alive, bool with_body = true) {
    has_job_ = false;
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
    all_.shed_buffers(*this);
    flush(next);
  }

  void flush(Next next) {
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this(), next](const error_code& error, size_t /*size*/) {
                        std::string().swap(self->output_);  // assigning would keep its memory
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
  Connections& all_;
  HandlerPools& pools_;
  Clock::time_point opened_at_ = Clock::now();
  Clock::time_point waiting_since_;
  std::string address_;
  std::optional<TlsSession> tls_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::array<char, 8'192> chunk_{};
  std::string input_;
  std::string output_;
  bool heard_ = false;
  bool continued_ = false;
  bool has_job_ = false;
};

std::vector<std::shared_ptr<Peer>> idle_among(const std::list<std::weak_ptr<Peer>>& peers) {
  std::vector<std::shared_ptr<Peer>> idle;
  for (const std::weak_ptr<Peer>& entry : peers) {
    if (std::shared_ptr<Peer> peer = entry.lock(); peer && peer->is_idle()) idle.push_back(std::move(peer));
  }
  return idle;
}

void Connections::shed_buffers(const Peer& spared) {
  constexpr size_t negligible = size_t{64} << 10U;
  if (spared.buffered_bytes() <= negligible) return;
  std::vector<std::shared_ptr<Peer>> holders = idle_among(peers);
  std::erase_if(holders, [](const auto& peer) { return peer->buffered_bytes() <= negligible; });
  std::ranges::sort(holders, std::ranges::greater(), &Peer::waiting_since);
  size_t total = 0;
  for (const std::shared_ptr<Peer>& peer : holders) {
    total += peer->buffered_bytes();
    if (total > most_buffered_bytes && peer.get() != &spared) peer->close();
  }
}

}  // namespace

class HttpServer::Port {
 public:
  Port(const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers)
      : all_{std::move(handlers)}, tls_(std::move(tls)) {
    try {
      const auto found =
          tcp::resolver(io_).resolve(bind.host, std::to_string(bind.port), tcp::resolver::numeric_service);
      // `localhost` also names ::1, which not every machine has.
      const auto v4 = std::find_if(found.begin(), found.end(),
                                   [](const auto& result) { return result.endpoint().address().is_v4(); });
      acceptor_ = tcp::acceptor(io_, (v4 != found.end() ? v4 : found.begin())->endpoint());
      acceptor_.non_blocking(true);
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}: {}", bind.text(), error.code().message()));
    }
    thread_ = std::thread([this] { run(); });
  }

  ~Port() {
    pools_.ordinary.stop();
    pools_.urgent.stop();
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

  void run() {
    pthread_setname_np(pthread_self(), "admin-port");
    while (!io_.stopped()) {
      try {
        if (!is_accepting_) accept_soon(0ms);
        io_.run();
      } catch (const std::exception& error) {
        spdlog::error("closed a connection to the admin port: {}", error.what());
      }
    }
  }

  void accept_soon(std::chrono::milliseconds pause) {
    retry_timer_.expires_after(pause);
    retry_timer_.async_wait([this](const error_code& /*error*/) {
      is_accepting_ = false;
      if (has_principal()) return accept_soon(accept() ? 0ms : 10ms);
      acceptor_.async_wait(tcp::acceptor::wait_read, [this](const error_code& /*error*/) {
        is_accepting_ = false;
        accept_soon(0ms);
      });
      is_accepting_ = true;
    });
    is_accepting_ = true;
  }

  bool has_principal() {
    pollfd listener{.fd = acceptor_.native_handle(), .events = POLLIN};
    return poll(&listener, 1, 0) != 0;
  }

  /// False if trying again at once would not help.
  bool accept() {
    all_.peers.remove_if([](const std::weak_ptr<Peer>& peer) { return peer.expired(); });
    // Strangers on this port may not take the descriptors that clients need.
    const uint64_t room = std::clamp<uint64_t>(file_limit() / 4, 8, most_connections);
    if (idle_among(all_.peers).size() >= room && !close_an_idle_one()) return false;
    error_code error;
    tcp::socket socket = acceptor_.accept(error);
    while (error == asio::error::no_descriptors &&
           (all_.spares.release() || (close_an_idle_one() && all_.spares.release())))
      socket = acceptor_.accept(error);
    if (error) return false;
    const auto peer = std::make_shared<Peer>(std::move(socket), current_tls(), all_, pools_);
    all_.peers.push_back(peer);
    peer->await_request();
    return true;
  }

  /// The oldest of the address that has the most, so that idle connections cannot lock a health probe out.
  bool close_an_idle_one() {
    std::vector<std::shared_ptr<Peer>> idle = idle_among(all_.peers);
    std::map<std::string_view, size_t> counts;
    for (const std::shared_ptr<Peer>& peer : idle) ++counts[peer->address()];
    const auto chosen =
        std::ranges::max_element(idle, {}, [&](const auto& peer) { return counts[peer->address()]; });
    if (chosen == idle.end() || (*chosen)->is_new()) return false;
    (*chosen)->close();
    return true;
  }

  Connections all_;
  asio::io_context io_{1};
  HandlerPools pools_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer retry_timer_{io_};
  std::mutex tls_mutex_;
  std::optional<TlsContext> tls_;
  bool is_accepting_ = false;  // false while no wait is set, as after an exception
  std::thread thread_;
};

HttpServer::HttpServer(const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers)
    : port_(std::make_unique<Port>(bind, std::move(tls), std::move(handlers))) {}

HttpServer::~HttpServer() = default;

void HttpServer::set_tls(std::optional<TlsContext> tls) {
  port_->set_tls(std::move(tls));
}

}  // namespace tenantry
