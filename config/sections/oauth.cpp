// [oauth] or [[oauth]]: which JWTs are good for a login, and whom they may stand for.
#include <fmt/core.h>

#include <algorithm>

#include "config/document/secrets.h"
#include "config/sections/address.h"
#include "config/sections/clients.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"
#include "tenancy/login/issuers.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

constexpr size_t most_rules = 1'000;

void read_key_set(const Setting& field, KeySetConfig& keys) {
  const std::optional<std::string> text = field.nonempty_text();
  if (!text) return;
  if (text->find("://") == std::string::npos) {
    if (!field.report().reads_secrets()) return;
    std::optional<std::string> document = field.file_text();
    if (!document) return;
    if (const std::optional<std::string> fault = find_jwks_fault(*document)) {
      field.fault(fmt::format("{} is not a usable JWKS: {}", printable(*text), *fault));
    }
    keys.file = *field.path();
    keys.document = std::move(*document);
    return;
  }
  if (!host_of_url(*text)) {
    field.fault(R"("jwks" is not a usable URL; write https://host[:port]/path, with no user or password)");
  } else if (!is_protected_url(*text)) {
    field.fault(
        R"(whoever can alter the keys can log in as anyone, so "jwks" must be a file, an https:// URL, )"
        "or an http:// URL on loopback");
  }
  keys.url = *text;
}

/// It goes into a header or a form, on one line.
std::string read_issuer_secret(const Setting& field) {
  std::string secret = field ? read_secret(field).value_or("") : "";
  if (std::ranges::any_of(secret, [](unsigned char c) { return c < ' ' || c == 0x7F; }))
    field.fault(
        fmt::format(R"("{}" has several lines or a control character; keep only the secret)", field.key()));
  return secret;
}

void read_endpoints(const Setting& table, OAuthConfig& oauth) {
  KeySetConfig& keys = oauth.keys;
  read_key_set(table["jwks"], keys);
  keys.authorities = read_certificates(table["ca"]);
  keys.bearer_token = read_issuer_secret(table["jwks_token"]);
  oauth.trust.console_client_id = table["console_client_id"].nonempty_text().value_or("");
  oauth.console_client_secret = read_issuer_secret(table["console_client_secret"]);

  const std::string& issuer = oauth.rules.issuer;
  const bool discovers = !table["jwks"] || table["console_client_id"];
  if (discovers && !issuer.empty() && !is_protected_url(issuer)) {
    table["issuer"].fault(fmt::format(
        R"(OpenID discovery needs an "issuer" that is an https:// URL, or an http:// URL on loopback; correct it, or {})",
        table["console_client_id"] ? R"(remove "console_client_id")" : R"(give the keys with "jwks")"));
  }
  const bool may_use_tls = (discovers && !issuer.starts_with("http://")) ||
                           (table["jwks"] && keys.file.empty() && !keys.url.starts_with("http://"));
  if (table["ca"] && !may_use_tls)
    table["ca"].fault_in_key(R"("ca" is only for an issuer that is reached at an https:// URL; remove it)");
  if (table["jwks_token"] && !keys.file.empty())
    table["jwks_token"].fault_in_key(R"("jwks_token" is only for keys that are fetched; remove it)");
  if (table["console_client_secret"] && !table["console_client_id"])
    table["console_client_secret"].fault_in_key(R"("console_client_secret" needs "console_client_id")");
}

std::vector<Setting> at_least_one(const Setting& list) {
  std::vector<Setting> items = list.items();
  if (list && items.empty()) list.fault(fmt::format("\"{}\" is empty; give at least one", list.key()));
  return items;
}

JwtRules read_jwt_rules(const Setting& table, bool checks_audience) {
  JwtRules rules;
  rules.issuer = table.require("issuer", R"("https://login.example.com")").nonempty_text().value_or("");
  if (checks_audience) {
    for (const Setting& item : at_least_one(table.require("audience", R"("kafka")")))
      rules.audiences.push_back(item.nonempty_text().value_or(""));
  } else if (const Setting audience = table["audience"]) {
    audience.fault_in_key(
        R"(with check_audience = false, "audience" would not be checked; remove one of them)");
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
  return rules;
}

/// Empty for `"*"`.
std::vector<std::string> read_named_tenants(const Setting& list) {
  std::vector<std::string> tenants;
  bool has_all = false;
  for (const Setting& item : at_least_one(list)) {
    if (item.is<std::string>() && item.text() == "*") {
      has_all = true;
    } else {
      tenants.push_back(read_part(item));
    }
  }
  return has_all ? std::vector<std::string>() : tenants;
}

/// A rule's `home` or `tenant`, as far as it can be judged without a JWT.
std::string read_result(const Setting& field, const IssuerTrust& trust) {
  const std::optional<std::string> text = field.nonempty_text();
  if (!text) return {};
  const std::string sample = expand_groups(*text, std::vector<std::string>(10, "x"));
  const std::string tenant = sample.substr(0, sample.find('/'));
  const bool is_home = field.key() == "home";
  // One group may hold both parts of a home.
  const bool has_both_parts = is_home && tenant != sample;
  const bool is_valid = has_both_parts
                            ? is_valid_part(tenant) && is_valid_part(sample.substr(tenant.size() + 1))
                            : is_valid_part(sample) && (!is_home || sample != *text);
  if (!is_valid) {
    field.fault(fmt::format(R"({} cannot give a {}; write it as {})", printable(*text), field.key(),
                            is_home ? R"("acme/prod" or "$1/prod")" : R"("acme" or "$1")"));
  } else if (text->starts_with(tenant) && !trust.may_name(tenant)) {
    field.fault(fmt::format(R"(tenant {} is not among this issuer's "tenants"; add it there)", tenant));
  }
  return *text;
}

void read_operator_rule(const Setting& table, const IssuerTrust& trust, bool checks_audience,
                        ClaimRule& rule) {
  const Setting role = table["role"];
  rule.role = role.choice(role_names).value_or("");
  rule.tenant = read_result(table["tenant"], trust);
  for (const std::string_view key : {"home", "rights"}) {
    if (table[key])
      table[key].fault_in_key(
          fmt::format(R"(a rule with "role" makes an operator, who has no "{}"; remove one)", key));
  }
  if (!checks_audience) {
    role.fault_in_key(
        R"(with check_audience = false, a token that was given to any other service would make an operator; set "audience", or remove this rule)");
  }
  if (!table["tenant"] && !trust.tenants.empty()) {
    role.fault_in_key(
        R"(this operator would have every tenant, and the issuer may name only some; add "tenant", or set tenants = ["*"])");
  }
}

ClaimRule read_claim_rule(const Setting& table, const IssuerTrust& trust, bool checks_audience) {
  ClaimRule rule;
  rule.claim = table.require("claim", R"("realm_access.roles")").nonempty_text().value_or("");
  const Setting match = table.require("match", R"x("kafka-([a-z0-9]+)")x");
  rule.match = match.nonempty_text().value_or("");
  if (table["role"]) {
    read_operator_rule(table, trust, checks_audience, rule);
  } else {
    rule.home = read_result(table.require("home", R"("$1/prod")"), trust);
    if (table["rights"]) rule.rights = read_rights(table["rights"]);
    if (const Setting tenant = table["tenant"])
      tenant.fault_in_key(R"("tenant" is for a rule with "role"; a client's is that of its "home")");
  }
  if (rule.match.empty()) return rule;
  if (const std::optional<std::string> fault = find_match_fault(rule.match, rule.home + rule.tenant))
    match.fault(fmt::format("{} will not do: {}", printable(rule.match), *fault));
  return rule;
}

OAuthConfig read_issuer(const Setting& table, bool is_one_of_several) {
  const bool checks_audience = table["check_audience"].boolean().value_or(true);
  OAuthConfig oauth{.rules = read_jwt_rules(table, checks_audience)};
  read_endpoints(table, oauth);
  oauth.trust.tenants =
      read_named_tenants(is_one_of_several ? table.require("tenants", R"(["acme"])") : table["tenants"]);
  const std::vector<Setting> rules = table["rule"].items();
  if (rules.size() > most_rules) {
    table["rule"].fault_in_key(fmt::format("an issuer may have {} rules; use groups such as $1", most_rules));
    return oauth;
  }
  for (const Setting& rule : rules) {
    if (rule.is_table_of("an OAuth rule", {"claim", "match", "home", "rights", "role", "tenant"}))
      oauth.trust.rules.push_back(read_claim_rule(rule, oauth.trust, checks_audience));
  }
  return oauth;
}

}  // namespace

std::vector<OAuthConfig> read_oauth(const Documents& documents) {
  const std::vector<Setting> tables = documents.repeated("oauth");
  std::vector<OAuthConfig> issuers;
  TextMap<Place> places;
  for (const Setting& table : tables) {
    if (!table.is_table_of("[oauth]", {"jwks", "jwks_token", "ca", "issuer", "audience", "check_audience",
                                       "login_claim", "algorithms", "keys_max_age_seconds", "tenants", "rule",
                                       "console_client_id", "console_client_secret"})) {
      continue;
    }
    const std::string& name = issuers.emplace_back(read_issuer(table, tables.size() > 1)).rules.issuer;
    if (name.empty()) continue;
    const Setting issuer = table["issuer"];
    if (const auto [first, is_new] = places.emplace(name, issuer.place()); !is_new) {
      issuer.fault(fmt::format("issuer {} is already declared at {}; keep one table for it", printable(name),
                               first->second.seen_from(issuer.place())));
    }
  }
  return issuers;
}

}  // namespace tenantry
