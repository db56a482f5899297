#include "http/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/detect_ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/ssl/ssl_stream.hpp>
#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/job_pool.h"
#include "base/process.h"
#include "base/thread.h"
#include "base/time.h"
#include "http/spare_descriptors.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

/// Of requests that have not all come, and replies that have not all gone.
constexpr size_t most_buffered_bytes = size_t{48} << 20U;
/// A new connection has this long to send its request before it can be made to give way.
constexpr auto grace_time = 50ms;
constexpr uint32_t largest_header = uint32_t{16} << 10U;
constexpr uint64_t largest_body = uint64_t{1} << 20U;
constexpr size_t read_size = size_t{8} << 10U;
/// To send a whole request, and to take a whole reply.
constexpr auto peer_limit = 30s;
constexpr auto linger_limit = 2s;
/// For the last replies to go out when the server stops.
constexpr auto flush_limit = 200ms;

using Header = std::pair<const char*, const char*>;
constexpr std::array<Header, 3> security_headers{{
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
}};
constexpr std::array<Header, 2> headers_for_pages{{
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
}};

using Response = http::response<http::string_body>;

struct OutgoingReply {
  explicit OutgoingReply(Response made) : response(std::move(made)) {}

  Response response;
  http::response_serializer<http::string_body> serializer{response};
};

Response response_for(HttpReply reply, bool keep_alive, bool with_body) {
  Response response;
  response.result(static_cast<unsigned>(reply.status));
  response.set(http::field::content_type, reply.content_type);
  response.content_length(reply.body.size());
  response.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : security_headers) response.set(name, value);
  for (const auto& [name, value] : reply.more_headers) response.set(name, value);
  if (with_body) response.body() = std::move(reply.body);
  return response;
}

/// Nothing if the peer has gone.
std::optional<HttpReply> reply_to_read_error(const HttpServer::Shape& shape, const error_code& error,
                                             uint64_t body_limit) {
  if (error.category() != make_error_code(http::error::bad_method).category() ||
      error == http::error::end_of_stream || error == http::error::partial_message)
    return std::nullopt;
  if (error == http::error::body_limit) {
    return shape.error(Status::too_large, fmt::format("the body is over the limit of {} bytes", body_limit));
  }
  if (error == http::error::header_limit) {
    return shape.error(Status::headers_too_large,
                       fmt::format("the headers are over the limit of {} bytes", largest_header));
  }
  return shape.error(Status::bad_request, "this is not an HTTP request: " + error.message());
}

/// Takes tasks from threads that may outlive the server.
class Inbox {
 public:
  explicit Inbox(asio::io_context& io) : io_(&io) {}

  /// It takes a reference, so that a task that is dropped is destroyed outside the lock.
  void post(std::function<void()>& task) {
    const std::lock_guard lock(mutex_);
    if (io_ != nullptr) asio::post(*io_, std::move(task));
  }
  void close() {
    const std::lock_guard lock(mutex_);
    io_ = nullptr;
  }

 private:
  std::recursive_mutex mutex_;  // a task that cannot be posted may post another as it is destroyed
  asio::io_context* io_;
};

class HttpConnection;

/// What the connections of the port share.
struct ServerState {
  std::vector<std::shared_ptr<HttpConnection>> idle_connections() const;
  /// Closes those that have been buffering longest, until the rest are within the budget.
  void shed_buffers(const HttpConnection& spared) const;

  const HttpServer::Shape shape;
  const HttpServer::Handlers handlers;
  SpareDescriptors spares;
  std::shared_ptr<Inbox> inbox;
  std::list<std::weak_ptr<HttpConnection>> connections;  // oldest first
};

struct HandlerPools {
  JobPool ordinary;
  JobPool urgent;
};

/// It lives as long as a read, a write, a job or a wait holds it, so an exception ends it.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(tcp::socket socket, ServerState& server, HandlerPools& pools)
      : stream_(std::move(socket)), timer_(stream_.get_executor()), server_(server), pools_(pools) {
    error_code ignored;
    stream_.socket().set_option(tcp::no_delay(true), ignored);
    stream_.socket().non_blocking(true);
    address_ = stream_.socket().remote_endpoint(ignored).address().to_string();
    input_.reserve(read_size);
  }

  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection() { close(); }

  void start(const std::optional<TlsContext>& tls) {
    if (!tls) return await_request();
    close_after(peer_limit);
    beast::async_detect_ssl(
        stream_, input_, [self = shared_from_this(), context = *tls](const error_code& error, bool is_tls) {
          if (error) return;
          if (is_tls) return self->shake_hands(context);
          self->reply(self->server_.shape.error(Status::bad_request, "this port speaks TLS; use https"));
        });
  }

  const std::string& address() const { return address_; }
  /// Whether it is open, and waits for its peer and not for a handler.
  bool is_idle() const { return stream_.socket().is_open() && !is_handling_; }
  bool is_new() const { return Clock::now() < opened_at_ + grace_time; }
  bool is_writing() const { return output_.has_value(); }
  /// When it began to read its request, or to send its reply.
  Clock::time_point waiting_since() const { return waiting_since_; }
  size_t buffered_bytes() const {
    return (output_ ? output_->response.body().size() : 0) + (parser_ ? parser_->get().body().size() : 0);
  }

  void close() {
    error_code ignored;
    if (stream_.socket().is_open()) server_.spares.recycle(Descriptor(stream_.socket().release(ignored)));
  }

 private:
  using Step = void (HttpConnection::*)();

  /// Not by the stream's own expiry, which would close the descriptor that the spares may need back.
  void close_after(std::chrono::seconds time) {
    waiting_since_ = Clock::now();
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](const error_code& error) {
      if (const auto self = weak.lock(); self && !error && !self->is_handling_) self->close();
    });
  }

  template <typename Operation>
  void on_stream(Operation operation) {
    if (tls_) return operation(*tls_);
    operation(stream_);
  }

  void shake_hands(const TlsContext& tls) {
    SSL_CTX_up_ref(tls.native_handle());  // Asio's context frees one reference, and the stream has its own
    asio::ssl::context context(tls.native_handle());
    tls_.emplace(stream_, context);
    // Beast 1.81 checks the handler against a signature without `used`, and calls it with it.
    tls_->async_handshake(asio::ssl::stream_base::server, input_.data(),
                          [self = shared_from_this()](const error_code& error, size_t used = 0) {
                            if (error) return;
                            self->input_.consume(used);
                            self->await_request();
                          });
  }

  void await_request() {
    parser_.emplace();
    parser_->header_limit(largest_header);
    parser_->body_limit(UINT64_MAX);  // until the head has come
    body_limit_ = 0;
    has_continued_ = keep_alive_ = false;
    with_body_ = true;
    close_after(peer_limit);
    read();
  }

  /// Piece by piece, so that a body counts against the budget as it comes.
  void read() {
    on_stream([this](auto& stream) {
      http::async_read_some(
          stream, input_, *parser_,
          [self = shared_from_this()](const error_code& error, size_t /*size*/) { self->on_read(error); });
    });
  }

  bool takes_upload() const {
    const auto& head = parser_->get();
    return server_.handlers.takes_upload &&
           server_.handlers.takes_upload({std::string(head.method_string()), std::string(head.target()),
                                          std::string(head[http::field::authorization])});
  }

  /// A parser that is not eager stops after the head, so none of the body has been taken yet.
  error_code limit_body() {
    body_limit_ = takes_upload() ? HttpServer::largest_upload : largest_body;
    parser_->body_limit(body_limit_);
    return parser_->content_length().value_or(0) > body_limit_ ? http::error::body_limit : error_code();
  }

  void on_read(error_code error) {
    if (!stream_.socket().is_open()) return;
    if (!error && body_limit_ == 0 && parser_->is_header_done()) error = limit_body();
    if (error) {
      parser_.reset();
      if (std::optional<HttpReply> refusal = reply_to_read_error(server_.shape, error, body_limit_))
        reply(std::move(*refusal));
      return;
    }
    if (parser_->is_done()) return handle();
    if (parser_->get().count(http::field::expect) > 0 && !std::exchange(has_continued_, true)) {
      output_.emplace(Response(http::status::continue_, 11));
      return write(&HttpConnection::read);
    }
    server_.shed_buffers(*this);
    read();
  }

  void handle() {
    keep_alive_ = parser_->keep_alive();
    auto message = parser_->release();
    parser_.reset();
    timer_.cancel();
    is_handling_ = true;
    with_body_ = message.method() != http::verb::head;
    request_ = {with_body_ ? std::string(message.method_string()) : "GET",
                std::string(message.target()),
                std::string(message[http::field::authorization]),
                std::move(message.body()),
                address_,
                std::string(message[http::field::content_type]),
                tls_ ? tls_->native_handle() : nullptr};
    std::optional<HttpReply> page = server_.handlers.pages ? server_.handlers.pages(*request_) : std::nullopt;
    page ? reply(std::move(*page)) : proceed(HttpRetry{});
  }

  void proceed(HttpRetry /*again*/) {
    std::visit([this](auto&& outcome) { proceed(std::forward<decltype(outcome)>(outcome)); },
               server_.handlers.api(*request_));
  }

  /// False if its time has come.
  template <typename Outcome>
  bool put_off(Outcome& outcome) {
    if (outcome.not_before == Clock::time_point() || outcome.not_before <= Clock::now()) return false;
    timer_.expires_at(outcome.not_before);
    timer_.async_wait(
        [self = shared_from_this(), later = std::move(outcome)](const error_code& error) mutable {
          if (!error) self->proceed(std::move(later));
        });
    return true;
  }

  void proceed(HttpReply made) {
    is_handling_ = false;  // so that it counts as idle while it is put off
    request_.reset();
    if (!put_off(made)) reply(std::move(made));
  }

  void proceed(HttpJob job) {
    if (put_off(job)) return;
    auto work = [self = shared_from_this(), run = std::move(job.run),
                 request = std::move(*request_)]() mutable {
      // What the job holds is given back before its peer can send the next request.
      HttpReply made = std::exchange(run, nullptr)(request);
      self->begin_reply(std::move(made));
      const auto executor = self->timer_.get_executor();
      asio::post(executor, [owner = std::move(self)] { owner->finish_reply(); });
    };
    JobPool& pool = job.is_urgent ? pools_.urgent : pools_.ordinary;
    if (!pool.submit(job.queue, {std::move(work), weak_from_this()}))
      reply(
          server_.shape.error(Status::too_many, "too many of this caller's requests are waiting; try again"));
  }

  /// Only the timer holds the connection meanwhile, so a callback that is kept for ever holds nothing.
  void proceed(HttpWait wait) {
    const uint64_t number = ++wait_number_;
    timer_.expires_after(wait.time_limit);
    timer_.async_wait(
        [self = shared_from_this(), number, late = std::move(wait.timeout_reply)](const error_code& error) {
          if (!error) self->end_wait(number, late);
        });
    wait.start([inbox = server_.inbox, weak = weak_from_this(), number](WaitOutcome given) {
      std::function<void()> task = [weak, number, outcome = std::move(given)]() mutable {
        if (const auto self = weak.lock()) self->end_wait(number, std::move(outcome));
      };
      inbox->post(task);
    });
  }

  void end_wait(uint64_t number, WaitOutcome outcome) {
    if (number != wait_number_) return;
    ++wait_number_;
    timer_.cancel();
    std::visit([this](auto& next) { proceed(std::move(next)); }, outcome);
  }

  void reply(HttpReply message) {
    begin_reply(std::move(message));
    finish_reply();
  }

  /// Sends what the socket takes at once. A job's thread may call it, which saves the peer a wake-up of the
  /// server's: that touches nothing of a connection that is being handled.
  void begin_reply(HttpReply message) {
    if (server_.handlers.pages)
      message.more_headers.insert(headers_for_pages.begin(), headers_for_pages.end());
    output_.emplace(response_for(std::move(message), keep_alive_, with_body_));
    error_code found_again;  // by `write`
    if (!tls_) http::write(stream_.socket(), output_->serializer, found_again);
  }

  void finish_reply() {
    is_handling_ = false;
    request_.reset();
    if (!output_->serializer.is_done()) close_after(peer_limit);
    write(keep_alive_ ? &HttpConnection::await_request : &HttpConnection::linger);
  }

  /// What is left of `output_`.
  void write(Step next) {
    const auto then = [self = shared_from_this(), next](const error_code& error, size_t /*size*/) {
      self->output_.reset();
      if (!error) (*self.*next)();
    };
    if (output_->serializer.is_done()) return then({}, 0);
    server_.shed_buffers(*this);
    on_stream([&](auto& stream) { http::async_write(stream, output_->serializer, then); });
  }

  /// Closing with bytes unread would reset the connection, and the peer could lose the reply.
  void linger() {
    error_code ignored;
    stream_.socket().shutdown(tcp::socket::shutdown_send, ignored);
    close_after(linger_limit);
    input_.clear();
    discard();
  }

  void discard() {
    stream_.socket().async_read_some(input_.prepare(read_size),
                                     [self = shared_from_this()](const error_code& error, size_t /*size*/) {
                                       if (!error) self->discard();
                                     });
  }

  beast::tcp_stream stream_;
  std::optional<beast::ssl_stream<beast::tcp_stream&>> tls_;
  asio::steady_timer timer_;
  ServerState& server_;
  HandlerPools& pools_;
  Clock::time_point opened_at_ = Clock::now();
  Clock::time_point waiting_since_;
  std::string address_;
  beast::flat_buffer input_{size_t{2} * largest_header};
  std::optional<http::request_parser<http::string_body>> parser_;
  std::optional<HttpRequest> request_;
  std::optional<OutgoingReply> output_;
  uint64_t body_limit_ = 0;   // zero until the head has come
  uint64_t wait_number_ = 0;  // rises when a wait starts and when it ends
  bool keep_alive_ = false;
  bool with_body_ = true;
  bool has_continued_ = false;
  bool is_handling_ = false;
};

std::vector<std::shared_ptr<HttpConnection>> ServerState::idle_connections() const {
  std::vector<std::shared_ptr<HttpConnection>> idle;
  for (const std::weak_ptr<HttpConnection>& entry : connections) {
    if (auto connection = entry.lock(); connection && connection->is_idle())
      idle.push_back(std::move(connection));
  }
  return idle;
}

void ServerState::shed_buffers(const HttpConnection& spared) const {
  constexpr size_t negligible = size_t{64} << 10U;
  if (spared.buffered_bytes() <= negligible) return;
  std::vector<std::shared_ptr<HttpConnection>> holders = idle_connections();
  std::erase_if(holders, [](const auto& holder) { return holder->buffered_bytes() <= negligible; });
  std::ranges::sort(holders, std::ranges::greater(), &HttpConnection::waiting_since);
  size_t total = 0;
  for (const std::shared_ptr<HttpConnection>& holder : holders) {
    total += holder->buffered_bytes();
    if (total > most_buffered_bytes && holder.get() != &spared) holder->close();
  }
}

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const Shape& shape, const HostPort& bind, std::optional<TlsContext> tls, Handlers handlers)
      : state_{shape, std::move(handlers)},
        pools_{JobPool(shape.jobs), JobPool(shape.urgent_jobs)},
        tls_(std::move(tls)) {
    state_.inbox = std::make_shared<Inbox>(io_);
    try {
      const auto found =
          tcp::resolver(io_).resolve(bind.host, std::to_string(bind.port), tcp::resolver::numeric_service);
      // `localhost` also names ::1, which not every machine has.
      const auto v4 = std::find_if(found.begin(), found.end(),
                                   [](const auto& result) { return result.endpoint().address().is_v4(); });
      acceptor_ = tcp::acceptor(io_, (v4 != found.end() ? v4 : found.begin())->endpoint());
      acceptor_.non_blocking(true);
      port_ = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}: {}", bind.text(), error.code().message()));
    }
    thread_ = start_service_thread(shape.name, [this](const std::stop_token& /*stop*/) { run(); });
  }

  ~Listener() {
    state_.inbox->close();
    pools_.ordinary.stop();
    pools_.urgent.stop();
    asio::post(io_, [this] { io_.stop(); });
    thread_.join();
  }

  uint16_t port() const { return port_; }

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
    while (!io_.stopped()) {
      try {
        if (!is_accepting_) accept_soon(0ms);
        io_.run();
      } catch (const std::exception& error) {
        spdlog::error("closed a connection to port {}: {}", port_, error.what());
      }
    }
    io_.restart();
    const Clock::time_point deadline = Clock::now() + flush_limit;
    while (std::ranges::any_of(state_.idle_connections(), &HttpConnection::is_writing) &&
           Clock::now() < deadline)
      io_.run_one_until(deadline);
  }

  void accept_soon(std::chrono::milliseconds pause) {
    retry_timer_.expires_after(pause);
    retry_timer_.async_wait([this](const error_code& /*error*/) {
      is_accepting_ = false;
      if (has_backlog()) return accept_soon(accept() ? 0ms : 10ms);
      acceptor_.async_wait(tcp::acceptor::wait_read, [this](const error_code& /*error*/) {
        is_accepting_ = false;
        accept_soon(0ms);
      });
      is_accepting_ = true;
    });
    is_accepting_ = true;
  }

  bool has_backlog() {
    pollfd listener{.fd = acceptor_.native_handle(), .events = POLLIN};
    return poll(&listener, 1, 0) != 0;
  }

  /// False if trying again at once would not help.
  bool accept() {
    state_.connections.remove_if([](const auto& connection) { return connection.expired(); });
    // Strangers on this port may not take the descriptors that clients need.
    const uint64_t room = std::clamp<uint64_t>(file_limit() / 4, 8, state_.shape.idle_connections);
    if (state_.idle_connections().size() >= room && !close_an_idle_one()) return false;
    error_code error;
    tcp::socket socket = acceptor_.accept(error);
    while (error == asio::error::no_descriptors &&
           (state_.spares.release() || (close_an_idle_one() && state_.spares.release())))
      socket = acceptor_.accept(error);
    if (error) return false;
    const auto connection = std::make_shared<HttpConnection>(std::move(socket), state_, pools_);
    state_.connections.push_back(connection);
    connection->start(current_tls());
    return true;
  }

  /// The oldest of the address that has the most, so that idle connections cannot lock a health probe out.
  bool close_an_idle_one() {
    std::vector<std::shared_ptr<HttpConnection>> idle = state_.idle_connections();
    std::map<std::string_view, size_t> counts;
    for (const auto& connection : idle) ++counts[connection->address()];
    const auto chosen = std::ranges::max_element(
        idle, {}, [&](const auto& connection) { return counts[connection->address()]; });
    if (chosen == idle.end() || (*chosen)->is_new()) return false;
    (*chosen)->close();
    return true;
  }

  ServerState state_;
  asio::io_context io_{1};
  HandlerPools pools_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer retry_timer_{io_};
  uint16_t port_ = 0;
  std::mutex tls_mutex_;
  std::optional<TlsContext> tls_;
  bool is_accepting_ = false;  // false while no wait is set, as after an exception
  std::jthread thread_;
};

HttpServer::HttpServer(const Shape& shape, const HostPort& bind, std::optional<TlsContext> tls,
                       Handlers handlers)
    : listener_(std::make_unique<Listener>(shape, bind, std::move(tls), std::move(handlers))) {}

HttpServer::~HttpServer() = default;

uint16_t HttpServer::port() const {
  return listener_->port();
}

void HttpServer::set_tls(std::optional<TlsContext> tls) {
  listener_->set_tls(std::move(tls));
}

}  // namespace tenantry
