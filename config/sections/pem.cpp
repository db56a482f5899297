#include "config/sections/pem.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>

#include "base/text.h"
#include "config/document/files.h"
#include "config/model/tls_context.h"

namespace tenantry {
namespace {

using Input = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Input input_of(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

/// Without this, OpenSSL would ask for a passphrase on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return -1;
}

Certificate next_certificate(const Input& input) {
  return {PEM_read_bio_X509(input.get(), nullptr, no_passphrase, nullptr), X509_free};
}

bool holds_sound_certificates(const std::string& pem) {
  ERR_clear_error();
  const Input input = input_of(pem);
  size_t count = 0;
  while (next_certificate(input)) ++count;
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  return count > 0 && reached_end;
}

/// One message for every file that cannot be used, since a key store is the usual one.
void refuse_file(const Setting& field, std::string_view lack, std::string_view start) {
  field.fault(
      fmt::format("{} holds no PEM {}; give a text file with BEGIN {}, and convert a JKS, PKCS#12 or DER "
                  "file to PEM first",
                  printable(*field.text()), lack, start));
}

/// Empty for a binary file, which holds no PEM.
std::optional<std::string> read_pem(const Setting& field) {
  const std::optional<std::filesystem::path> path = field.path();
  if (!path) return std::nullopt;
  field.report().add_source(*path);
  FileText file = read_text_file(*path);
  if (file.text) return std::move(file.text);
  std::error_code error;
  if (std::filesystem::is_regular_file(*path, error) && std::ifstream(*path)) return "";
  field.fault(fmt::format("cannot read {}: {}; give a PEM file", printable(path->native()), file.error));
  return std::nullopt;
}

/// Reports what OpenSSL would refuse when the proxy starts, such as a short key or a weak signature.
void check_usable(const Setting& certificate, const TlsConfig& tls) {
  try {
    make_tls_context({.certificate = tls.certificate, .key = tls.key}, TlsSide::listener);
  } catch (const std::runtime_error& error) {
    certificate.fault(
        fmt::format("OpenSSL refuses {} ({}); give a certificate and chain with RSA keys of 2048 bits or "
                    "more, or EC keys, "
                    "signed with SHA-256 or better",
                    printable(*certificate.text()), error.what()));
  }
}

void read_identity(const Setting& certificate, const Setting& key, TlsConfig& tls) {
  tls.certificate = read_certificates(certificate);
  if (!key.report().reads_secrets()) {
    key.path();  // refuses a key that stands in place of its file's name
    return;
  }
  const Certificate leaf = next_certificate(input_of(tls.certificate));
  if (leaf && X509_cmp_current_time(X509_get0_notAfter(leaf.get())) < 0) {
    certificate.report().warn(certificate.place(), "this certificate has expired; renew it");
  } else if (leaf && X509_cmp_current_time(X509_get0_notBefore(leaf.get())) > 0) {
    certificate.report().warn(certificate.place(),
                              "this certificate is not valid yet; check this host's clock");
  }
  if (std::optional<std::string> pem = read_pem(key)) {
    tls.key = std::move(*pem);
    const Key parsed(PEM_read_bio_PrivateKey(input_of(tls.key).get(), nullptr, no_passphrase, nullptr),
                     EVP_PKEY_free);
    const std::string name = printable(*key.text());
    if (!parsed && tls.key.find("ENCRYPTED") != std::string::npos) {
      key.fault(fmt::format("the key in {} is encrypted; remove its passphrase with `openssl pkey`", name));
    } else if (!parsed) {
      refuse_file(key, "private key", "PRIVATE KEY");
    } else if (leaf && X509_check_private_key(leaf.get(), parsed.get()) != 1) {
      key.fault(
          fmt::format("the key in {} does not match the first certificate in {}; give its own key, and "
                      "put the rest of the chain after it",
                      name, printable(*certificate.text())));
    } else if (leaf) {
      check_usable(certificate, tls);
    }
  }
  ERR_clear_error();
}

std::vector<CertificateName> read_login_from(const Setting& list) {
  std::vector<CertificateName> kinds;
  if (list.items().empty())
    list.fault(R"("login_from" is empty; give at least one of "cn", "uri" and "dns")");
  for (const Setting& item : list.items()) {
    if (const auto word = item.choice(certificate_name_words)) {
      const auto index = std::ranges::find(certificate_name_words, *word) - certificate_name_words.begin();
      kinds.push_back(static_cast<CertificateName>(index));
    }
  }
  return kinds;
}

}  // namespace

std::string read_certificates(const Setting& field) {
  if (!field.report().reads_secrets()) return field.path().value_or("").string();
  std::optional<std::string> pem = read_pem(field);
  if (!pem) return {};
  if (holds_sound_certificates(*pem)) return std::move(*pem);
  refuse_file(field, "certificate, or a damaged one", "CERTIFICATE");
  return {};
}

std::optional<TlsConfig> read_listener_tls(const Setting& table) {
  if (!table.is_table_of("a listener's tls", {"certificate", "key", "client_ca", "login_from"}))
    return std::nullopt;
  TlsConfig tls{.authorities = read_certificates(table["client_ca"])};
  if (const Setting sources = table["login_from"]) {
    tls.login_from = read_login_from(sources);
    if (!table["client_ca"])
      sources.fault_in_key(R"("login_from" is for clients' certificates; add "client_ca")");
  }
  read_identity(table.require("certificate", R"("server.pem")"), table.require("key", R"("server.key")"),
                tls);
  return tls;
}

std::optional<TlsConfig> read_cluster_tls(const Setting& table) {
  if (!table.is_table_of("a cluster's tls", {"ca", "certificate", "key"})) return std::nullopt;
  TlsConfig tls{.authorities = read_certificates(table["ca"])};
  if (table["certificate"] || table["key"]) {
    read_identity(table.require("certificate", R"("client.pem")"), table.require("key", R"("client.key")"),
                  tls);
  }
  return tls;
}

}  // namespace tenantry
