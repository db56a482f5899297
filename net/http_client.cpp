#include "net/http_client.h"

#include <fmt/core.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <future>
#include <thread>

#include "tenancy/text.h"

namespace tenantry {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds longest_connect{10};
constexpr size_t largest_buffer = size_t{1} << 20;

struct Url {
  bool is_tls = false;
  std::string authority;
  std::string host;
  std::string port;
  std::string target;
};

Url parse_url(std::string_view text) {
  Url url;
  url.is_tls = text.starts_with("https://");
  if (!url.is_tls && !text.starts_with("http://")) throw std::runtime_error("the URL is not http or https");
  if (std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~'; })) {
    throw std::runtime_error("the URL has a character that must be percent-encoded");
  }
  text.remove_prefix(text.find("//") + 2);
  text = text.substr(0, text.find('#'));
  url.authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(url.authority.size());
  if (!url.target.starts_with('/')) url.target.insert(0, 1, '/');
  if (url.authority.find('@') != std::string::npos) throw std::runtime_error("the URL has a user name");

  const size_t colon = url.authority.ends_with(']') ? std::string::npos : url.authority.rfind(':');
  url.host = url.authority.substr(0, colon);
  if (url.host.starts_with('[') && url.host.ends_with(']'))
    url.host = url.host.substr(1, url.host.size() - 2);
  if (url.host.empty()) throw std::runtime_error("the URL has no host");
  url.port = url.is_tls ? "443" : "80";
  if (colon != std::string::npos) url.port = url.authority.substr(colon + 1);
  if (url.port.empty() || url.port.size() > 5 ||
      url.port.find_first_not_of("0123456789") != std::string::npos || std::stoi(url.port) > 65535) {
    throw std::runtime_error("the URL has a bad port");
  }
  return url;
}

class Transfer {
 public:
  Transfer(Url url, const HttpCall& call) : url_(std::move(url)), call_(&call) {}

  HttpAnswer run() {
    const tcp::resolver::results_type addresses = resolve();
    tcp::socket socket(io_);
    check(finish([&](auto done) { asio::async_connect(socket, addresses, done); }));
    if (!url_.is_tls) return request(socket);

    asio::ssl::context context(asio::ssl::context::tls_client);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_verify_mode(asio::ssl::verify_peer);
    if (call_->authorities_pem.empty()) {
      context.set_default_verify_paths();
    } else {
      context.add_certificate_authority(asio::buffer(call_->authorities_pem));
    }
    asio::ssl::stream<tcp::socket&> stream(socket, context);
    expect_name(stream.native_handle());
    const error_code error = finish([&](auto done) { stream.async_handshake(stream.client, done); });
    if (const long verdict = SSL_get_verify_result(stream.native_handle()); verdict != X509_V_OK) {
      throw std::runtime_error(fmt::format("bad certificate: {}", X509_verify_cert_error_string(verdict)));
    }
    check(error);
    return request(stream);
  }

 private:
  void check(const error_code& error) const {
    if (error == http::error::body_limit) {
      throw std::runtime_error(fmt::format("the document is larger than {} MiB", call_->size_limit >> 20U));
    }
    if (error == asio::error::timed_out) {
      throw std::runtime_error(fmt::format("no complete answer within {} s", time_limit_.count()));
    }
    if (error) throw std::runtime_error(error.message());
  }

  // A lookup cannot be cancelled, so it gets a thread that may outlive the deadline.
  tcp::resolver::results_type resolve() const {
    std::packaged_task lookup([host = url_.host, port = url_.port] {
      asio::io_context io;
      error_code error;
      auto found = tcp::resolver(io).resolve(host, port, tcp::resolver::numeric_service, error);
      if (error) throw std::runtime_error(error.message());
      return found;
    });
    auto addresses = lookup.get_future();
    std::thread(std::move(lookup)).detach();
    if (addresses.wait_until(start_ + time_limit_) != std::future_status::ready)
      check(asio::error::timed_out);
    return addresses.get();
  }

  void expect_name(SSL* tls) const {
    X509_VERIFY_PARAM* expected = SSL_get0_param(tls);
    if (X509_VERIFY_PARAM_set1_ip_asc(expected, url_.host.c_str()) == 1) return;
    X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(tls, url_.host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, url_.host.c_str()) != 1) {
      throw std::runtime_error("the host is not a name that TLS can verify");
    }
  }

  // Runs one operation to its end or to the deadline. After a timeout `io_` must not run again.
  template <typename Start>
  error_code finish(Start start) {
    error_code result = asio::error::timed_out;
    start([&result](const error_code& error, auto&&...) { result = error; });
    io_.restart();
    io_.run_until(start_ + time_limit_);
    return result;
  }

  std::string request_text() const {
    std::string text = fmt::format(
        "{} {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: tenantry\r\n"
        "Accept: */*\r\nConnection: close\r\n",
        call_->method, url_.target, url_.authority);
    if (!call_->bearer_token.empty())
      text += fmt::format("Authorization: Bearer {}\r\n", call_->bearer_token);
    if (!call_->json.empty()) {
      text += fmt::format("Content-Type: application/json\r\nContent-Length: {}\r\n", call_->json.size());
    }
    return text + "\r\n" + call_->json;
  }

  template <typename Stream>
  HttpAnswer request(Stream& stream) {
    time_limit_ = call_->time_limit;
    const std::string text = request_text();
    // A server that refuses a large body may close before it has all been sent, and its reply says why.
    const error_code sent = finish([&](auto done) { asio::async_write(stream, asio::buffer(text), done); });
    if (sent == asio::error::timed_out) check(sent);

    boost::beast::flat_buffer buffer(largest_buffer);
    http::response_parser<http::string_body> parser;
    parser.body_limit(call_->size_limit);
    // Piece by piece: Beast's eager read loses the size error when a body
    // arrives with its header.
    while (!parser.is_done()) {
      check(finish([&](auto done) { http::async_read_some(stream, buffer, parser, done); }));
      if (const unsigned status = parser.get().result_int();
          call_->needs_status_200 && parser.is_header_done() && status != 200) {
        throw std::runtime_error(fmt::format("HTTP status {}", status));
      }
    }
    return {parser.get().result_int(), std::move(parser.get().body())};
  }

  Url url_;
  const HttpCall* call_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::seconds time_limit_ = std::min(call_->time_limit, longest_connect);  // until connected
  asio::io_context io_;
};

}  // namespace

HttpAnswer call_http(const HttpCall& call) {
  Url parts = parse_url(call.url);
  // Only the host is quoted, since a path or a query may hold a secret.
  const std::string server = printable(parts.authority);
  try {
    return Transfer(std::move(parts), call).run();
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(fmt::format("cannot fetch from {}: {}", server, fault.what()));
  }
}

std::string https_get(const std::string& url, const std::string& authorities_pem) {
  return call_http({.url = url, .authorities_pem = authorities_pem, .needs_status_200 = true}).body;
}

std::optional<std::string> find_url_fault(const std::string& url) {
  try {
    parse_url(url);
    return std::nullopt;
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

}  // namespace tenantry
