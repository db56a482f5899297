// A cluster's `sasl`: how the proxy logs in to it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "config/document/secrets.h"
#include "config/sections/address.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"

namespace tenantry {
namespace {

void allow_only(const Setting& table, std::string_view way, Words keys) {
  for (const Setting& entry : table.entries()) {
    if (entry.key() != "mechanism" && std::ranges::find(keys, entry.key()) == keys.end())
      entry.fault_in_key(fmt::format("{} does not use \"{}\"; remove it", way, entry.key()));
  }
}

/// As RFC 7628 has them.
void read_extensions(const Setting& table, SaslConfig& sasl) {
  if (table && !table.is<Node::Table>())
    return table.fault(R"("extensions" must be a table, such as { logicalCluster = "lkc-1" })");
  for (const Setting& entry : table.entries()) {
    const std::string& key = entry.key();
    const std::string& value = sasl.extensions[key] = entry.nonempty_text().value_or("");
    if (key.empty() || key == "auth" ||
        !std::ranges::all_of(key, [](unsigned char c) { return std::isalpha(c); }))
      entry.fault_in_key(R"(an extension's name has only the letters A to Z, and is not "auth")");
    if (!std::ranges::all_of(value, [](unsigned char c) { return std::isprint(c); }))
      entry.fault("an extension's value has only printable ASCII");
  }
}

void read_client_credentials(const Setting& table, SaslConfig& sasl) {
  allow_only(table, "a login with \"token_url\"",
             {"token_url", "token_ca", "client_id", "client_secret", "scope", "extensions"});
  const Setting url = table.require("token_url", R"("https://login.example.com/token")");
  sasl.token_url = url.nonempty_text().value_or("");
  if (!sasl.token_url.empty() && (!host_of_url(sasl.token_url) || !is_protected_url(sasl.token_url))) {
    url.fault(
        R"(the client's secret goes to "token_url", so it must be an https:// URL, or an http:// URL on )"
        "loopback, with no user or password");
  }
  sasl.token_authorities = read_certificates(table["token_ca"]);
  sasl.username = table.require("client_id", R"("tenantry")").nonempty_text().value_or("");
  sasl.secret = read_secret(table.require("client_secret", R"({ env = "CLIENT_SECRET" })")).value_or("");
  sasl.scope = table["scope"].nonempty_text().value_or("");
}

void read_region(const Setting& table, SaslConfig& sasl) {
  allow_only(table, sasl.mechanism, {"region"});
  const Setting region = table.require("region", R"("eu-west-1")");
  sasl.region = region.nonempty_text().value_or("");
  if (sasl.region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    region.fault(R"("region" must be the code of an AWS region, such as "eu-west-1")");
}

}  // namespace

std::optional<SaslConfig> read_sasl(const Setting& table) {
  const size_t faults = table.report().fault_count();
  if (!table.is_table_of("a cluster's sasl",
                         {"mechanism", "username", "password", "token", "token_url", "token_ca", "client_id",
                          "client_secret", "scope", "extensions", "region"}))
    return std::nullopt;
  const bool has_unknown_key = table.report().fault_count() > faults;
  constexpr std::array<std::string_view, 5> mechanisms{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512",
                                                       "OAUTHBEARER", msk_iam_mechanism};
  const auto mechanism = table.require("mechanism", R"("SCRAM-SHA-512")").choice(mechanisms);
  if (!mechanism) return std::nullopt;

  SaslConfig sasl{.mechanism = std::string(*mechanism)};
  if (has_unknown_key) return sasl;  // it may be a slip for one that would be found missing
  if (*mechanism == msk_iam_mechanism) {
    read_region(table, sasl);
  } else if (*mechanism != "OAUTHBEARER") {
    allow_only(table, *mechanism, {"username", "password"});
    sasl.username = table.require("username", R"("tenantry")").nonempty_text().value_or("");
    sasl.secret = read_secret(table.require("password", R"({ env = "KAFKA_PASSWORD" })")).value_or("");
  } else if (table["token_url"] || table["client_id"] || table["client_secret"]) {
    read_client_credentials(table, sasl);
  } else {
    allow_only(table, *mechanism, {"token", "extensions"});
    sasl.secret = read_secret(table.require("token", R"({ file = "token.jwt" })")).value_or("");
  }
  read_extensions(table["extensions"], sasl);
  return sasl;
}

}  // namespace tenantry
