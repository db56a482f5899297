#include "http/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>

#include "base/text.h"
#include "net/outbound.h"
#include "net/resolver.h"

namespace tenantry {
namespace {

namespace http = boost::beast::http;
using namespace std::chrono_literals;

constexpr std::chrono::seconds longest_connect{10};
/// Identity providers send kilobytes of cookies and content policies.
constexpr uint32_t largest_header = uint32_t{64} << 10U;
/// How long nothing may move before the next address is tried too, or the same one again.
constexpr auto next_address_after = 300ms;
constexpr auto redial_after = 1s;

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

/// Races the server's addresses, and gives none up for being slow.
class Transfer {
 public:
  Transfer(Url url, const HttpCall& call)
      : url_(std::move(url)),
        call_(&call),
        addresses_({url_.host, static_cast<uint16_t>(std::stoi(url_.port))}) {
    if (url_.is_tls) tls_.emplace(TlsConfig{.authorities = call.authorities_pem}, TlsContext::Side::broker);
  }

  HttpAnswer run() {
    while (true) {
      for (auto attempt = attempts_.begin(); attempt != attempts_.end();) {
        try {
          if (advance(*attempt)) return finish(*attempt);
          ++attempt;
        } catch (const HttpError& error) {
          if (is_committed_) throw;
          if (!fault_ || attempt->outbound.is_connected()) fault_ = error;
          attempt = attempts_.erase(attempt);
        }
      }
      if (!is_committed_) dial();
      check_time();
      std::vector<pollfd> sockets;
      for (const Attempt& attempt : attempts_) sockets.push_back(attempt.outbound.awaited());
      await_sockets(sockets, 25ms);
    }
  }

 private:
  struct Attempt {
    Attempt(const SocketAddress& address, const TlsContext* tls, const std::string& host)
        : outbound(address, tls, host) {}

    Outbound outbound;
    std::optional<http::response_parser<http::string_body>> parser;  // once the request has gone out
  };

  Clock::time_point progress_at() const {
    Clock::time_point latest = dialed_at_;
    for (const Attempt& attempt : attempts_) latest = std::max(latest, attempt.outbound.progress_at());
    return latest;
  }

  void dial() {
    while (attempts_.empty() || Clock::now() >= progress_at() + next_address_after) {
      std::optional<SocketAddress> address = addresses_.next();
      if (!address && attempts_.empty()) {
        const bool may_gain_one =
            addresses_.is_pending() && (!fault_ || Clock::now() < start_ + redial_after);
        if (may_gain_one) return;
        throw fault_.value_or(HttpError("dns", addresses_.fault()));
      }
      if (!address) {
        // Behind a balancer, the same address may lead elsewhere the next time.
        const bool is_unheard =
            attempts_.size() == 1 && attempts_.front().outbound.channel.bytes_received() == 0;
        if (!is_unheard || Clock::now() < progress_at() + redial_after || std::exchange(has_redialed_, true))
          return;
        address = attempts_.front().outbound.address();
      }
      try {
        attempts_.emplace_back(*address, tls_ ? &*tls_ : nullptr, url_.host);
        dialed_at_ = Clock::now();
      } catch (const std::runtime_error& error) {
        if (!fault_) fault_.emplace("connect", error.what());
      }
    }
  }

  void check_time() {
    if (call_->abandoned && call_->abandoned()) throw HttpError("timeout", "the answer is no longer wanted");
    const auto has_asked = [](const Attempt& attempt) { return attempt.parser.has_value(); };
    const auto limit = std::ranges::any_of(attempts_, has_asked)
                           ? call_->time_limit
                           : std::min(call_->time_limit, longest_connect);
    for (const Attempt& attempt : attempts_) {
      if (attempt.outbound.channel.bytes_received() > 0)
        heard_at_ = std::max(heard_at_, attempt.outbound.progress_at());
    }
    const bool is_silent = call_->silence_limit && Clock::now() >= heard_at_ + *call_->silence_limit;
    if (!is_silent && Clock::now() < start_ + limit) return;
    if (!addresses_.has_given_any()) throw HttpError("dns", addresses_.fault());
    throw HttpError("timeout", fmt::format("no complete answer within {} s",
                                           (is_silent ? *call_->silence_limit : limit).count()));
  }

  /// True once the whole reply has come.
  bool advance(Attempt& attempt) {
    Outbound& outbound = attempt.outbound;
    try {
      outbound.advance();
    } catch (const std::runtime_error& error) {
      throw HttpError("connect", error.what());
    }
    const Channel& channel = outbound.channel;
    if (attempt.parser) return parse(attempt);
    if (channel.ended()) {
      const bool is_untrusted = channel.fault().find("certificate verify failed") != std::string::npos;
      throw HttpError(tls_ ? "tls" : "connect",
                      is_untrusted ? "bad certificate" + channel.fault().substr(channel.fault().rfind(':'))
                      : channel.fault().empty() ? "it closed the connection"
                                                : channel.fault());
    }
    if (!outbound.is_established()) return false;
    if (!call_->silence_limit) {
      is_committed_ = true;
      attempts_.remove_if([&](const Attempt& other) { return &other != &attempt; });
    }
    start_parser(attempt);
    outbound.channel.write(request_text());
    return false;
  }

  void start_parser(Attempt& attempt) const {
    attempt.parser.emplace();
    attempt.parser->header_limit(largest_header);
    attempt.parser->body_limit(call_->size_limit);
  }

  bool parse(Attempt& attempt) const {
    std::string& received = attempt.outbound.received;
    std::string_view rest = received;
    boost::system::error_code error;
    // Piece by piece: Beast's eager read loses the size error when a body arrives with its header.
    while (!error && !rest.empty() && !attempt.parser->is_done()) {
      rest.remove_prefix(attempt.parser->put(boost::asio::buffer(rest), error));
      if (error || !attempt.parser->is_header_done()) continue;
      const unsigned status = attempt.parser->get().result_int();
      if (status / 100 == 1) {
        start_parser(attempt);  // an interim reply, such as a CDN's early hints
      } else if (call_->needs_status_200 && status != 200) {
        throw HttpError("http", fmt::format("HTTP status {}", status));
      }
    }
    received.erase(0, received.size() - rest.size());
    if (error == http::error::body_limit)
      throw HttpError("http", fmt::format("the document is larger than {} MiB", call_->size_limit >> 20U));
    if (error && (error != http::error::need_more || received.size() > largest_header))
      throw HttpError("http", "the reply is not HTTP: " + error.message());
    const Channel& channel = attempt.outbound.channel;
    if (attempt.parser->is_done() || !channel.ended()) return attempt.parser->is_done();
    if (!attempt.parser->got_some())
      throw HttpError("connect", channel.fault().empty() ? "it closed the connection" : channel.fault());
    attempt.parser->put_eof(error);
    if (error) throw HttpError("http", "the reply is truncated");
    return true;
  }

  HttpAnswer finish(Attempt& attempt) const {
    prefer_address(addresses_.name(), attempt.outbound.address());
    auto& reply = attempt.parser->get();
    return {reply.result_int(), std::move(reply.body())};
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

  Url url_;
  const HttpCall* call_;
  AddressQueue addresses_;
  std::optional<TlsContext> tls_;
  std::list<Attempt> attempts_;
  std::optional<HttpError> fault_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point dialed_at_ = start_;
  Clock::time_point heard_at_ = start_;
  bool has_redialed_ = false;
  bool is_committed_ = false;  // a request that may not be repeated has gone out
};

}  // namespace

HttpAnswer call_http(const HttpCall& call) {
  Url parts = parse_url(call.url);
  // Only the host is quoted, since a path or a query may hold a secret.
  const std::string server = printable(parts.authority);
  try {
    return Transfer(std::move(parts), call).run();
  } catch (const std::runtime_error& fault) {
    const auto* known = dynamic_cast<const HttpError*>(&fault);
    throw HttpError(known != nullptr ? known->cause : "tls",
                    fmt::format("cannot fetch from {}: {}", server, fault.what()));
  }
}

std::string https_get(const std::string& url, const std::string& authorities_pem,
                      std::function<bool()> abandoned) {
  return call_http({.url = url,
                    .authorities_pem = authorities_pem,
                    .time_limit = 20s,
                    .silence_limit = 5s,
                    .needs_status_200 = true,
                    .abandoned = std::move(abandoned)})
      .body;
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
