#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <stdexcept>

namespace tenantry {
namespace {

/// What the session that is running on this thread reads from and writes to.
struct Wire {
  std::string_view received;
  std::string* to_send = nullptr;
};
thread_local Wire wire;

int read_wire(BIO* bio, char* bytes, size_t size, size_t* done) {
  BIO_clear_retry_flags(bio);
  *done = wire.received.copy(bytes, size);
  wire.received.remove_prefix(*done);
  if (*done == 0) BIO_set_retry_read(bio);
  return *done > 0 ? 1 : 0;
}

int write_wire(BIO* /*bio*/, const char* bytes, size_t size, size_t* done) {
  wire.to_send->append(bytes, size);
  *done = size;
  return 1;
}

BIO* new_wire_bio() {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "wire");
    BIO_meth_set_read_ex(made, read_wire);
    BIO_meth_set_write_ex(made, write_wire);
    BIO_meth_set_ctrl(made,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return BIO_new(method);
}

std::string last_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

void require(bool done, const char* what) {
  if (!done) throw std::runtime_error(std::string("TLS: cannot ") + what + ": " + last_error());
}

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Bio open_pem(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

std::vector<Certificate> read_certificates(const std::string& pem) {
  std::vector<Certificate> certificates;
  const Bio bio = open_pem(pem);
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(next, X509_free);
  require(!certificates.empty(), "read a certificate");
  ERR_clear_error();
  return certificates;
}

void use_identity(SSL_CTX* context, const TlsConfig& config) {
  const std::vector<Certificate> chain = read_certificates(config.certificate);
  require(SSL_CTX_use_certificate(context, chain.front().get()) == 1, "use the certificate");
  for (const Certificate& issuer : std::span(chain).subspan(1)) {
    require(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1, "use the certificate's chain");
  }
  const auto no_passphrase = [](char*, int, int, void*) { return 0; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(open_pem(config.key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  require(key && SSL_CTX_use_PrivateKey(context, key.get()) == 1, "use the key");
}

}  // namespace

TlsContext::TlsContext(const TlsConfig& config, Side side)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  require(context != nullptr, "start");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Kafka's connections last long, so resuming saves little, and would outlive a change of authorities.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  require(
      SSL_CTX_set_cipher_list(context, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20:DHE+AESGCM") == 1 &&
          SSL_CTX_set_ciphersuites(
              context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") == 1,
      "choose ciphers");
  if (!config.certificate.empty()) use_identity(context, config);

  if (!config.authorities.empty()) {
    for (const Certificate& authority : read_certificates(config.authorities)) {
      require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1,
              "trust an authority");
      if (side == Side::listener) SSL_CTX_add_client_CA(context, authority.get());
    }
    // An operator who names an intermediate authority means that one, not its root.
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  } else if (side == Side::broker) {
    require(SSL_CTX_set_default_verify_paths(context) == 1, "read the system's authorities");
  }
  if (side == Side::broker || !config.authorities.empty()) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
}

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
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), host.c_str()) == 1) return;
  SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require(
      SSL_set1_host(ssl_.get(), host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl_.get(), host.c_str()) == 1,
      "ask for the broker's name");
}

size_t TlsSession::decrypt(std::string_view received, std::span<char> plain, std::string& to_send) {
  wire = {received, &to_send};
  ERR_clear_error();
  size_t total = 0;
  while (!ended_) {
    size_t size = 0;
    const int result = SSL_read_ex(ssl_.get(), plain.data() + total, plain.size() - total, &size);
    total += size;
    if (result != 1) note_failure(result);
    if (result != 1 || (wire.received.empty() && SSL_pending(ssl_.get()) == 0)) break;
  }
  wire = {};
  return total;
}

void TlsSession::encrypt(std::string_view plain, std::string& to_send) {
  if (plain.empty() || ended_) return;
  wire = {{}, &to_send};
  size_t written = 0;
  if (const int result = SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written); result != 1) {
    note_failure(result);
    ended_ = true;
  }
  wire = {};
}

void TlsSession::close(std::string& to_send) {
  if (!established() || !fault_.empty()) return;
  wire = {{}, &to_send};
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
  wire = {};
}

void TlsSession::note_failure(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  ended_ = true;
  if (error == SSL_ERROR_ZERO_RETURN) return;
  fault_ = "TLS failed: " + last_error();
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

WallTime TlsSession::peer_expiry() const {
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(SSL_get0_peer_certificate(ssl_.get())));
  constexpr int most_days = 36'500;  // a certificate that lasts until the year 9999 would overflow the clock
  return std::chrono::system_clock::now() + std::chrono::days(std::min(days, most_days)) +
         std::chrono::seconds(seconds);
}

bool TlsSession::peer_is_trusted_by(const TlsContext& context) const {
  X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  return certificate != nullptr && check &&
         X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context.context_.get()), certificate,
                             SSL_get_peer_cert_chain(ssl_.get())) == 1 &&
         X509_verify_cert(check.get()) == 1;
}

std::optional<std::string> TlsSession::peer_name() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr || SSL_get_verify_result(ssl_.get()) != X509_V_OK) return std::nullopt;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, index) >= 0) return std::nullopt;
  unsigned char* text = nullptr;
  const int size = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  if (size < 0) return std::nullopt;
  std::string name(reinterpret_cast<const char*>(text), static_cast<size_t>(size));
  OPENSSL_free(text);
  return name;
}

}  // namespace tenantry
