#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <new>
#include <stdexcept>

#include "net/socket.h"

namespace tenantry {
namespace {

/// What the session that is running on this thread reads from and writes to.
struct Wire {
  std::string_view received;
  std::string* to_send = nullptr;
};
thread_local Wire wire;

/// Lends the thread's wire and OpenSSL's error queue to one session, and leaves both empty however that ends.
class WireLoan {
 public:
  WireLoan(std::string_view received, std::string& to_send) {
    wire = {received, &to_send};
    clear_errors();
  }
  WireLoan(const WireLoan&) = delete;
  WireLoan& operator=(const WireLoan&) = delete;
  ~WireLoan() {
    wire = {};
    clear_errors();
  }

 private:
  /// Looking is much cheaper than clearing.
  static void clear_errors() {
    if (ERR_peek_error() != 0) ERR_clear_error();
  }
};

int read_wire(BIO* bio, char* bytes, size_t size, size_t* done) {
  BIO_clear_retry_flags(bio);
  *done = wire.received.copy(bytes, size);
  wire.received.remove_prefix(*done);
  if (*done == 0) BIO_set_retry_read(bio);
  return *done > 0 ? 1 : 0;
}

/// An exception must not pass through OpenSSL, so a failure is reported to it, and ends the session.
int write_wire(BIO* bio, const char* bytes, size_t size, size_t* done) noexcept {
  BIO_clear_retry_flags(bio);
  try {
    wire.to_send->append(bytes, size);
  } catch (const std::exception&) {
    ERR_raise(ERR_LIB_BIO, ERR_R_MALLOC_FAILURE);
    return 0;
  }
  *done = size;
  return 1;
}

BIO* new_wire_bio() {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire");
    if (made == nullptr) throw std::bad_alloc();
    BIO_meth_set_read_ex(made, read_wire);
    BIO_meth_set_write_ex(made, write_wire);
    BIO_meth_set_ctrl(made,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return BIO_new(method);
}

void require(bool done, const char* what) {
  if (!done) throw std::runtime_error(std::string("TLS: cannot ") + what + ": " + take_tls_error());
}

void add_name(const ASN1_STRING* name, std::vector<std::string>& names) {
  unsigned char* text = nullptr;
  const int size = ASN1_STRING_to_UTF8(&text, name);
  const auto free_text = [](unsigned char* bytes) { OPENSSL_free(bytes); };
  const std::unique_ptr<unsigned char, decltype(free_text)> owned(text, free_text);
  if (size >= 0) names.emplace_back(reinterpret_cast<const char*>(text), static_cast<size_t>(size));
}

void add_common_name(const X509& certificate, std::vector<std::string>& names) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index >= 0 && X509_NAME_get_index_by_NID(subject, NID_commonName, index) < 0)
    add_name(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)), names);
}

void add_alternative_names(const X509& certificate, int type, std::vector<std::string>& names) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> all(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int index = 0; index < sk_GENERAL_NAME_num(all.get()); ++index) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(all.get(), index);
    if (name->type == type) add_name(name->d.ia5, names);
  }
}

}  // namespace

TlsContext::TlsContext(const TlsConfig& config, Side side) : context_(make_tls_context(config, side)) {}

void TlsSession::Free::operator()(ssl_st* ssl) const {
  SSL_free(ssl);
}

TlsSession::TlsSession(const TlsContext& context) : ssl_(SSL_new(context.context_.get())) {
  BIO* bio = ssl_ ? new_wire_bio() : nullptr;
  require(bio != nullptr, "start a session");
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
}

TlsSession::TlsSession(const TlsContext& context, const std::string& host) : TlsSession(context) {
  SSL_set_connect_state(ssl_.get());
  const std::string name(without_final_dot(host));
  // To OpenSSL an empty name means any host, and a leading dot any host under a domain.
  if (name.empty() || name.starts_with('.') || name.find('\0') != std::string::npos)
    throw std::runtime_error("its host is not a name that TLS can verify");
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), name.c_str()) == 1;
  ERR_clear_error();
  if (is_address) return;
  SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require(
      SSL_set1_host(ssl_.get(), name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl_.get(), name.c_str()) == 1,
      "ask for the server's name");
}

size_t TlsSession::decrypt(std::string_view received, std::span<char> plain, std::string& to_send) {
  const WireLoan loan(received, to_send);
  size_t total = 0;
  while (!ended_) {
    size_t size = 0;
    const int result = SSL_read_ex(ssl_.get(), plain.data() + total, plain.size() - total, &size);
    total += size;
    if (result != 1) note_failure(result);
    if (result != 1 || (wire.received.empty() && SSL_pending(ssl_.get()) == 0)) break;
  }
  return total;
}

void TlsSession::encrypt(std::string_view plain, std::string& to_send) {
  if (plain.empty() || ended_) return;
  const WireLoan loan({}, to_send);
  size_t written = 0;
  if (const int result = SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written); result != 1) {
    ended_ = true;
    note_failure(result);
    if (fault_.empty()) fault_ = "TLS failed: cannot write";
  }
}

void TlsSession::close(std::string& to_send) {
  if (!established() || !fault_.empty()) return;
  const WireLoan loan({}, to_send);
  SSL_shutdown(ssl_.get());
}

void TlsSession::note_failure(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  ended_ = true;
  if (error == SSL_ERROR_ZERO_RETURN) return;
  fault_ = "TLS failed: " + take_tls_error();
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    fault_.append(": ").append(X509_verify_cert_error_string(verdict));
  }
}

bool TlsSession::established() const {
  return SSL_is_init_finished(ssl_.get()) == 1;
}

std::string TlsSession::server_name() const {
  const char* name = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name);
  return name != nullptr ? name : "";
}

WallTime PeerCertificate::expiry() const {
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(SSL_get0_peer_certificate(session_)));
  constexpr int most_days = 36'500;  // a certificate that lasts until the year 9999 would overflow the clock
  return std::chrono::system_clock::now() + std::chrono::days(std::min(days, most_days)) +
         std::chrono::seconds(seconds);
}

bool PeerCertificate::is_trusted_by(const TlsContext& context) const {
  X509* certificate = SSL_get0_peer_certificate(session_);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  const bool is_trusted = certificate != nullptr && check &&
                          X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context.native_handle()),
                                              certificate, SSL_get_peer_cert_chain(session_)) == 1 &&
                          X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  return is_trusted;
}

bool PeerCertificate::was_checked_by(const TlsContext& context) const {
  return SSL_get_SSL_CTX(session_) == context.native_handle();
}

std::vector<std::string> PeerCertificate::names(std::span<const CertificateName> kinds) const {
  std::vector<std::string> names;
  const X509* certificate = SSL_get0_peer_certificate(session_);
  if (certificate == nullptr || SSL_get_verify_result(session_) != X509_V_OK) return names;
  for (const CertificateName kind : kinds) {
    if (kind == CertificateName::cn) {
      add_common_name(*certificate, names);
    } else {
      add_alternative_names(*certificate, kind == CertificateName::uri ? GEN_URI : GEN_DNS, names);
    }
  }
  ERR_clear_error();
  return names;
}

}  // namespace tenantry
