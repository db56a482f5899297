// [oauth]: which JWTs are good for a login.
#include <fmt/core.h>

#include "config/sections/address.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"

namespace tenantry {
namespace {

void read_key_set(const Setting& field, OAuthConfig& oauth) {
  const std::optional<std::string> text = field.nonempty_text();
  if (!text) return;
  if (text->find("://") == std::string::npos) {
    std::optional<std::string> document = field.file_text();
    if (!document) return;
    if (const std::optional<std::string> fault = find_jwks_fault(*document)) {
      field.fault(fmt::format("{} is not a usable JWKS: {}", printable(*text), *fault));
    }
    oauth.jwks_file = *field.path();
    oauth.jwks_document = std::move(*document);
    return;
  }
  const std::optional<std::string> host = host_of_url(*text);
  if (!host) {
    field.fault(R"("jwks" is not a usable URL; write https://host[:port]/path, with no user or password)");
  } else if (!text->starts_with("https://") && !(text->starts_with("http://") && is_loopback(*host))) {
    field.fault(
        R"(whoever can alter the keys can log in as anyone, so "jwks" must be a file, an https:// URL, )"
        "or an http:// URL on loopback");
  }
  oauth.jwks_url = *text;
}

std::vector<Setting> at_least_one(const Setting& list) {
  std::vector<Setting> items = list.items();
  if (list && items.empty()) list.fault(fmt::format("\"{}\" is empty; give at least one", list.key()));
  return items;
}

}  // namespace

std::optional<OAuthConfig> read_oauth(const Setting& table) {
  if (!table.is_table_of("[oauth]", {"jwks", "ca", "issuer", "audience", "login_claim", "algorithms",
                                     "keys_max_age_seconds"})) {
    return std::nullopt;
  }
  OAuthConfig oauth;
  read_key_set(table.require("jwks", R"("https://login.example.com/jwks.json")"), oauth);
  oauth.authorities = read_certificates(table["ca"]);
  if (table["ca"] && (!oauth.jwks_file.empty() || oauth.jwks_url.starts_with("http://"))) {
    table["ca"].fault_in_key(R"("ca" is only for a "jwks" that is an https:// URL; remove it)");
  }

  JwtRules& rules = oauth.rules;
  rules.issuer = table.require("issuer", R"("https://login.example.com")").nonempty_text().value_or("");
  for (const Setting& item : at_least_one(table.require("audience", R"("kafka")"))) {
    rules.audiences.push_back(item.nonempty_text().value_or(""));
  }
  rules.login_claim = table["login_claim"].nonempty_text().value_or(rules.login_claim);
  if (table["algorithms"]) rules.algorithms.clear();
  const std::vector<std::string_view> supported(supported_jwt_algorithms().begin(),
                                                supported_jwt_algorithms().end());
  for (const Setting& item : at_least_one(table["algorithms"])) {
    if (const auto algorithm = item.choice(supported)) rules.algorithms.emplace_back(*algorithm);
  }
  constexpr int64_t a_week = int64_t{7} * 24 * 3600;
  if (const auto age = table["keys_max_age_seconds"].integer(1, a_week)) {
    rules.keys_max_age = std::chrono::seconds(*age);
  }
  return oauth;
}

}  // namespace tenantry
