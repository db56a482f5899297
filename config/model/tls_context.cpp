#include "config/model/tls_context.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <span>
#include <stdexcept>
#include <vector>

namespace tenantry {
namespace {

void require(bool done, const char* what) {
  if (!done) throw std::runtime_error(std::string("TLS: cannot ") + what + ": " + take_tls_error());
}

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Bio open_pem(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

std::vector<Certificate> parse_certificates(const std::string& pem) {
  std::vector<Certificate> certificates;
  const Bio bio = open_pem(pem);
  while (Certificate next{PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr), X509_free})
    certificates.push_back(std::move(next));
  require(!certificates.empty(), "read a certificate");
  ERR_clear_error();
  return certificates;
}

void use_identity(SSL_CTX* context, const TlsConfig& config) {
  const std::vector<Certificate> chain = parse_certificates(config.certificate);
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

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

std::shared_ptr<ssl_ctx_st> make_tls_context(const TlsConfig& config, TlsSide side) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> owned(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* context = owned.get();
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
    for (const Certificate& authority : parse_certificates(config.authorities)) {
      require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1,
              "trust an authority");
      if (side == TlsSide::listener) SSL_CTX_add_client_CA(context, authority.get());
    }
    // An operator who names an intermediate authority means that one, not its root.
    X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_PARTIAL_CHAIN);
  } else if (side == TlsSide::broker) {
    require(SSL_CTX_set_default_verify_paths(context) == 1, "read the system's authorities");
  }
  if (side == TlsSide::broker || !config.authorities.empty()) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return owned;
}

}  // namespace tenantry
