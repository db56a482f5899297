#include "http/client.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <list>
#include <memory>
#include <utility>

#include "base/text.h"
#include "base/time.h"
#include "config/model/tls_context.h"
#include "net/dialer.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds longest_connect{10};
/// How long nothing may move before the same address is tried again.
constexpr auto redial_after = 1s;
constexpr int poll_interval_ms = 25;

/// What the attempts of one call share.
struct CallState {
  const HttpCall& call;
  std::shared_ptr<SSL_CTX> trust;  // holds the authorities; null without TLS
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  Clock::time_point heard_at = Clock::now();
  Clock::time_point moved_at = heard_at;  // anything: a dial, a connection or a reply's bytes
  bool has_asked = false;
};

/// One libcurl transfer, to one address of the server.
class Attempt {
 public:
  Attempt(CallState& state, const SocketAddress& address) : state_(state), address_(address) {
    if (!easy_) throw std::bad_alloc();
    set_route();
    set_request();
    if (state.trust) set_tls();
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_PREREQFUNCTION, &on_connected);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    for (const CURLoption option : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
      set(option, this);
    if (curl_multi_add_handle(state.multi.get(), easy_.get()) != CURLM_OK) throw std::bad_alloc();
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { curl_multi_remove_handle(state_.multi.get(), easy_.get()); }

  const CURL* handle() const { return easy_.get(); }
  const SocketAddress& address() const { return address_; }
  bool has_asked() const { return has_asked_; }
  bool was_heard() const { return was_heard_; }
  HttpAnswer take_answer() { return {status(), std::move(body_)}; }

  /// Why the reply will not do, which may show before it has ended.
  std::optional<HttpError> find_bad_status() const {
    if (!state_.call.needs_status_200 || status() <= 200) return std::nullopt;
    return HttpError("http", fmt::format("HTTP status {}", status()));
  }

  HttpError explain(CURLcode code) const {
    const std::string detail = detail_.front() != '\0' ? detail_.data() : curl_easy_strerror(code);
    if (header_bytes_ > largest_reply_head) return {"http", "the reply's headers are larger than 64 KiB"};
    if (is_too_large_ || code == CURLE_FILESIZE_EXCEEDED)
      return {"http", fmt::format("the document is larger than {} MiB", state_.call.size_limit >> 20U)};
    const auto error = static_cast<int>(number(CURLINFO_OS_ERRNO));
    switch (code) {
      case CURLE_PEER_FAILED_VERIFICATION: {
        const bool is_misnamed = detail.find("subject name") != std::string::npos;
        return {"tls", "bad certificate: " + (is_misnamed ? "hostname mismatch" : detail)};
      }
      case CURLE_SSL_CONNECT_ERROR: return {"tls", "TLS failed: " + detail};
      case CURLE_GOT_NOTHING: return {"connect", "it closed the connection"};
      case CURLE_PARTIAL_FILE: return {"http", "the reply is truncated"};
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY: return {"http", "the reply is not HTTP"};
      default: return {header_bytes_ > 0 ? "http" : "connect", error != 0 ? describe_errno(error) : detail};
    }
  }

 private:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  template <typename Setting>
  void set(CURLoption option, Setting value) {
    if (const CURLcode code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK)
      throw HttpError("connect", std::string("libcurl: ") + curl_easy_strerror(code));
  }

  static void append(List& list, const std::string& line) {
    curl_slist* const head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  }

  long number(CURLINFO which) const {
    long value = 0;
    curl_easy_getinfo(easy_.get(), which, &value);
    return value;
  }
  unsigned status() const { return static_cast<unsigned>(number(CURLINFO_RESPONSE_CODE)); }

  void set_route() {
    set(CURLOPT_URL, state_.call.url.c_str());
    append(route_, "::" + to_host_port(address_).text());
    set(CURLOPT_CONNECT_TO, route_.get());
    set(CURLOPT_PROXY, "");  // whatever the environment says
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
  }

  void set_request() {
    const HttpCall& call = state_.call;
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_CUSTOMREQUEST, call.method.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "tenantry");
    set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(call.size_limit));
    append(headers_, "Connection: close");
    if (!call.username.empty()) {
      set(CURLOPT_USERNAME, call.username.c_str());
      set(CURLOPT_PASSWORD, call.password.c_str());
    }
    if (!call.bearer_token.empty()) append(headers_, "Authorization: Bearer " + call.bearer_token);
    for (const std::string& header : call.headers) append(headers_, header);
    if (!call.body.empty()) {
      append(headers_, "Content-Type: " + call.content_type);
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
      set(CURLOPT_POSTFIELDS, call.body.data());
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  /// libcurl's own authorities are left out, so that a `ca` means for an issuer what it means for a broker.
  void set_tls() {
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set(CURLOPT_CA_CACHE_TIMEOUT, 0L);
    set(CURLOPT_SSL_CTX_FUNCTION, &on_tls_context);
    set(CURLOPT_SSL_CTX_DATA, state_.trust.get());
  }

  void note_heard() {
    was_heard_ = true;
    state_.heard_at = state_.moved_at = Clock::now();
  }

  // No exception may pass through libcurl.
  static CURLcode on_tls_context(CURL* /*easy*/, void* context, void* trust) noexcept {
    auto* const tls = static_cast<SSL_CTX*>(context);
    SSL_CTX_set1_cert_store(tls, SSL_CTX_get_cert_store(static_cast<SSL_CTX*>(trust)));
    // Many servers end a reply that has no length by closing, with no alert.
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return CURLE_OK;
  }

  static int on_connected(void* data, char* /*peer*/, char* /*own*/, int /*peer_port*/,
                          int /*own_port*/) noexcept {
    Attempt& self = *static_cast<Attempt*>(data);
    if (self.state_.has_asked && !self.state_.call.silence_limit) return CURL_PREREQFUNC_ABORT;
    self.state_.has_asked = self.has_asked_ = true;
    self.state_.moved_at = Clock::now();
    if (self.state_.trust) self.note_heard();
    return CURL_PREREQFUNC_OK;
  }

  static size_t on_header(char* /*line*/, size_t /*one*/, size_t size, void* data) noexcept {
    Attempt& self = *static_cast<Attempt*>(data);
    self.note_heard();
    self.header_bytes_ += size;
    return self.header_bytes_ <= largest_reply_head ? size : CURL_WRITEFUNC_ERROR;
  }

  static size_t on_body(char* bytes, size_t /*one*/, size_t size, void* data) noexcept {
    Attempt& self = *static_cast<Attempt*>(data);
    self.note_heard();
    self.is_too_large_ = self.body_.size() + size > self.state_.call.size_limit;
    if (self.is_too_large_) return CURL_WRITEFUNC_ERROR;
    try {
      self.body_.append(bytes, size);
      return size;
    } catch (const std::bad_alloc&) {
      return CURL_WRITEFUNC_ERROR;
    }
  }

  CallState& state_;
  SocketAddress address_;
  List route_{nullptr, curl_slist_free_all};
  List headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::string body_;
  size_t header_bytes_ = 0;
  bool has_asked_ = false;
  bool was_heard_ = false;
  bool is_too_large_ = false;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

/// Races the server's addresses, and gives none up for being slow. libcurl alone would stay with the first
/// that accepts a connection, and would wait for a look-up in DNS that hangs.
class HedgedCall {
 public:
  HedgedCall(const HttpCall& call, const HttpUrl& url) : state_{call}, addresses_({url.host, url.port}) {
    if (!state_.multi) throw std::bad_alloc();
    if (url.is_tls) state_.trust = make_tls_context({.authorities = call.authorities_pem}, TlsSide::broker);
  }

  HttpAnswer run() {
    while (true) {
      if (!is_committed()) dial();
      int count = 0;
      require(curl_multi_perform(state_.multi.get(), &count));
      if (std::optional<HttpAnswer> answer = collect()) return std::move(*answer);
      check_time();
      require(curl_multi_poll(state_.multi.get(), nullptr, 0, poll_interval_ms, nullptr));
    }
  }

 private:
  static void require(CURLMcode code) {
    if (code != CURLM_OK) throw HttpError("connect", std::string("libcurl: ") + curl_multi_strerror(code));
  }

  /// Whether a request that may not be repeated has gone out.
  bool is_committed() const { return state_.has_asked && !state_.call.silence_limit; }

  std::optional<HttpAnswer> collect() {
    if (is_committed()) attempts_.remove_if([](const Attempt& attempt) { return !attempt.has_asked(); });
    attempts_.remove_if([this](const Attempt& attempt) {
      const std::optional<HttpError> error = attempt.find_bad_status();
      if (error) note_fault(*error, true);
      return error.has_value();
    });
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(state_.multi.get(), &left)) {
      const auto attempt = std::ranges::find(attempts_, message->easy_handle, &Attempt::handle);
      const CURLcode code = message->data.result;
      if (code == CURLE_OK) {
        prefer_address(addresses_.name(), attempt->address());
        return attempt->take_answer();
      }
      note_fault(attempt->explain(code), code != CURLE_COULDNT_CONNECT);
      attempts_.erase(attempt);
    }
    return std::nullopt;
  }

  /// An address that is refused, as IPv6 often is, must not hide what the server said on another.
  void note_fault(const HttpError& error, bool was_connected) {
    if (is_committed()) throw HttpError(error);
    if (!fault_ || was_connected) fault_ = error;
  }

  void dial() {
    if (!attempts_.empty() && Clock::now() < state_.moved_at + next_address_after) return;
    std::optional<SocketAddress> address = addresses_.next();
    if (!address && attempts_.empty()) {
      const bool may_gain_one = addresses_.is_pending() && (!fault_ || Clock::now() < start_ + redial_after);
      if (may_gain_one) return;
      throw fault_.value_or(HttpError("dns", addresses_.fault()));
    }
    if (!address) {
      // Behind a balancer, the same address may lead elsewhere the next time.
      const bool is_unheard = attempts_.size() == 1 && !attempts_.front().was_heard();
      if (!is_unheard || Clock::now() < state_.moved_at + redial_after || std::exchange(has_redialed_, true))
        return;
      address = attempts_.front().address();
    }
    attempts_.emplace_back(state_, *address);
    state_.moved_at = Clock::now();
  }

  void check_time() const {
    const HttpCall& call = state_.call;
    if (call.abandoned && call.abandoned()) throw HttpError("timeout", "the answer is no longer wanted");
    const auto limit = state_.has_asked ? call.time_limit : std::min(call.time_limit, longest_connect);
    const bool is_silent = call.silence_limit && Clock::now() >= state_.heard_at + *call.silence_limit;
    if (!is_silent && Clock::now() < start_ + limit) return;
    if (!addresses_.has_given_any()) throw HttpError("dns", addresses_.fault());
    throw HttpError("timeout", fmt::format("no complete answer within {} s",
                                           (is_silent ? *call.silence_limit : limit).count()));
  }

  CallState state_;
  AddressQueue addresses_;
  std::list<Attempt> attempts_;
  std::optional<HttpError> fault_;
  Clock::time_point start_ = Clock::now();
  bool has_redialed_ = false;
};

}  // namespace

HttpAnswer call_http(const HttpCall& call) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  const HttpUrl url = parse_url(call.url);
  try {
    return HedgedCall(call, url).run();
  } catch (const std::runtime_error& fault) {
    const auto* known = dynamic_cast<const HttpError*>(&fault);
    // Only the host is quoted, since a path or a query may hold a secret.
    throw HttpError(known != nullptr ? known->cause : "tls",
                    fmt::format("cannot fetch from {}: {}", printable(url.authority), fault.what()));
  }
}

}  // namespace tenantry
