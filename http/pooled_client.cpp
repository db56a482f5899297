#include "http/pooled_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <utility>

#include "base/crypto.h"
#include "base/text.h"

namespace tenantry {
namespace {

using BeastError = boost::beast::http::error;

constexpr std::chrono::milliseconds abandon_check_interval{25};

void require_wanted(const PooledClient::Abandoned& abandoned) {
  if (abandoned()) throw std::runtime_error("the answer is no longer wanted");
}

/// A connection has ended before the first byte of its reply.
struct Unanswered : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One reply, less any interim ones before it.
class ReplyReader {
 public:
  explicit ReplyReader(size_t size_limit) : size_limit_(size_limit) { restart(); }

  /// Removes from `bytes` what it has used.
  void take(std::string& bytes) {
    std::string_view rest = bytes;
    while (!rest.empty() && !is_done()) {
      boost::system::error_code error;
      rest.remove_prefix(parser_->put(boost::asio::buffer(rest), error));
      // The parser bounds a head, but not the line before a chunk.
      if (error == BeastError::need_more && rest.size() <= largest_reply_head) break;
      if (error) throw std::runtime_error(explain(error));
      if (is_done() && parser_->get().result_int() < 200) restart();
    }
    std::string(rest).swap(bytes);
  }

  /// A reply with no length ends with its connection.
  void take_end() {
    boost::system::error_code error = BeastError::partial_message;
    if (parser_->is_header_done()) parser_->put_eof(error);
    if (error) throw std::runtime_error("the reply is truncated");
  }

  bool is_done() const { return parser_->is_done(); }
  bool keeps_alive() const { return parser_->keep_alive(); }
  HttpAnswer answer() { return {parser_->get().result_int(), std::move(parser_->get().body())}; }

 private:
  void restart() {
    parser_.emplace();
    parser_->header_limit(largest_reply_head);
    parser_->body_limit(size_limit_);
  }

  std::string explain(const boost::system::error_code& error) const {
    if (error == BeastError::body_limit)
      return fmt::format("the document is larger than {} MiB", size_limit_ >> 20U);
    if (error == BeastError::header_limit) return "the reply's headers are larger than 64 KiB";
    return "the reply is not HTTP";
  }

  size_t size_limit_;
  std::optional<boost::beast::http::response_parser<boost::beast::http::string_body>> parser_;
};

}  // namespace

PooledClient::PooledClient(const Server& server)
    : url_(parse_url(server.url)),
      base_path_(server.url, std::min(server.url.find('/', server.url.find("//") + 2), server.url.size())),
      headers_(fmt::format("Host: {}\r\nUser-Agent: tenantry\r\nAccept: */*\r\n", url_.authority)),
      content_type_(server.content_type),
      size_limit_(server.size_limit) {
  if (url_.is_tls) tls_.emplace(TlsConfig{.authorities = server.authorities_pem}, TlsSide::broker);
  if (!server.username.empty())
    headers_ += "Authorization: Basic " + crypto::to_base64(server.username + ':' + server.password) + "\r\n";
}

PendingAnswer PooledClient::send(std::string_view method, std::string_view target, std::string_view body,
                                 Abandoned abandoned) {
  const auto is_one_word = [](std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
  };
  if (!is_one_word(method) || !is_one_word(target))
    throw std::runtime_error("the URL has a character that must be percent-encoded");
  std::string request = fmt::format("{} {}{} HTTP/1.1\r\n{}", method, base_path_, target, headers_);
  if (!body.empty() || method == "POST" || method == "PUT")
    request += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", content_type_, body.size());
  request.append("\r\n").append(body);

  const auto exchange =
      std::make_shared<Exchange>(Exchange{std::move(request), std::move(abandoned), take_idle()});
  if (exchange->kept) {
    exchange->kept->channel.write(exchange->request);
  } else {
    exchange->dialer = dial();
  }
  return [this, exchange] { return finish(*exchange); };
}

Dialer PooledClient::dial() const {
  return {{url_.host, url_.port}, tls_ ? &*tls_ : nullptr};
}

PooledClient::Connection PooledClient::take_idle() {
  const std::vector<SocketAddress> addresses = look_up_name({url_.host, url_.port}).addresses;
  const std::lock_guard lock(mutex_);
  while (!idle_.empty()) {
    Connection connection = std::move(idle_.back());
    idle_.pop_back();
    connection->advance();
    // Bytes that nobody asked for must not pass for the next caller's answer.
    const bool is_quiet = connection->received.empty() && !connection->channel.ended();
    if (is_quiet && std::ranges::count(addresses, connection->address()) > 0) return connection;
  }
  return nullptr;
}

HttpAnswer PooledClient::finish(Exchange& exchange) {
  try {
    try {
      if (exchange.kept) return receive(std::move(exchange.kept), exchange.abandoned);
    } catch (const Unanswered&) {  // the server may close an idle connection just as a request goes out
    }
    Dialer dialer = exchange.dialer ? std::move(*exchange.dialer) : dial();
    Connection fresh;
    while (!fresh) {
      require_wanted(exchange.abandoned);
      fresh = dialer.await(abandon_check_interval);
    }
    fresh->channel.write(exchange.request);
    return receive(std::move(fresh), exchange.abandoned);
  } catch (const std::runtime_error& fault) {
    // If the server's host has gone, each of these would cost a later call all of its time.
    const std::lock_guard lock(mutex_);
    idle_.clear();
    // Only the host is quoted, since a path may hold a secret.
    throw std::runtime_error(
        fmt::format("cannot fetch from {}: {}", printable(url_.authority), fault.what()));
  }
}

HttpAnswer PooledClient::receive(Connection connection, const Abandoned& abandoned) {
  const Channel& channel = connection->channel;
  ReplyReader reply(size_limit_);
  std::vector<pollfd> socket(1);
  bool has_heard = false;
  while (!reply.is_done()) {
    require_wanted(abandoned);
    socket.front() = connection->awaited();
    await_sockets(socket, abandon_check_interval);
    connection->advance();
    has_heard |= !connection->received.empty();
    reply.take(connection->received);
    if (reply.is_done() || !channel.ended()) continue;
    if (!has_heard) throw Unanswered(channel.cause_of_end());
    if (!channel.fault().empty()) throw std::runtime_error(channel.fault());
    reply.take_end();
  }
  // A server that answers before it has read the request would take the next one for the rest of it.
  if (reply.keeps_alive() && !channel.congested()) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
  }
  return reply.answer();
}

}  // namespace tenantry
