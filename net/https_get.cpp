#include "net/https_get.h"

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

constexpr std::chrono::seconds time_limit{5};
constexpr size_t max_body_size = size_t{1} << 20;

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

class Download {
 public:
  explicit Download(Url url) : url_(std::move(url)) {}

  std::string run(const std::string& authorities_pem) {
    const tcp::resolver::results_type addresses = resolve();
    tcp::socket socket(io_);
    check(finish([&](auto done) { asio::async_connect(socket, addresses, done); }));
    if (!url_.is_tls) return request(socket);

    asio::ssl::context context(asio::ssl::context::tls_client);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_verify_mode(asio::ssl::verify_peer);
    if (authorities_pem.empty()) {
      context.set_default_verify_paths();
    } else {
      context.add_certificate_authority(asio::buffer(authorities_pem));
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
  static void check(const error_code& error) {
    if (error == http::error::body_limit) throw std::runtime_error("the document is larger than 1 MiB");
    if (error == asio::error::timed_out) throw std::runtime_error("no complete answer within 5 s");
    if (error) throw std::runtime_error(error.message());
  }

  // A lookup cannot be cancelled, so it gets a thread that may outlive the deadline.
  tcp::resolver::results_type resolve() const {
    std::packaged_task lookup([host = url_.host, port = url_.port] {
      asio::io_context io;
      error_code error;
      auto found = tcp::resolver(io).resolve(host, port, tcp::resolver::numeric_service, error);
      check(error);
      return found;
    });
    auto addresses = lookup.get_future();
    std::thread(std::move(lookup)).detach();
    if (addresses.wait_until(deadline_) != std::future_status::ready) check(asio::error::timed_out);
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
    io_.run_until(deadline_);
    return result;
  }

  template <typename Stream>
  std::string request(Stream& stream) {
    const std::string text = fmt::format(
        "GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: tenantry\r\nAccept: */*\r\nConnection: close\r\n\r\n",
        url_.target, url_.authority);
    check(finish([&](auto done) { asio::async_write(stream, asio::buffer(text), done); }));

    boost::beast::flat_buffer buffer(max_body_size);
    http::response_parser<http::string_body> parser;
    parser.body_limit(max_body_size);
    // Piece by piece: Beast's eager read loses the size error when a body arrives with its header.
    while (!parser.is_done()) {
      check(finish([&](auto done) { http::async_read_some(stream, buffer, parser, done); }));
      if (const unsigned status = parser.get().result_int(); parser.is_header_done() && status != 200) {
        throw std::runtime_error(fmt::format("HTTP status {}", status));
      }
    }
    return std::move(parser.get().body());
  }

  Url url_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + time_limit;
  asio::io_context io_;
};

}  // namespace

std::string https_get(const std::string& url, const std::string& authorities_pem) {
  Url parts = parse_url(url);
  // Only the host is quoted, since a path or a query may hold a secret.
  const std::string server = printable(parts.authority);
  try {
    return Download(std::move(parts)).run(authorities_pem);
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(fmt::format("cannot fetch from {}: {}", server, fault.what()));
  }
}

}  // namespace tenantry
