#include "tenancy/login/issuers.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "tenancy/login/jose_json.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

std::shared_ptr<const RE2> compile_match(const std::string& match) {
  return std::make_shared<const RE2>(match, RE2::Quiet);
}

/// The digit of the `$N` that starts at `at`.
std::optional<size_t> group_at(std::string_view text, size_t at) {
  if (text[at] != '$' || at + 1 == text.size() || std::isdigit(static_cast<unsigned char>(text[at + 1])) == 0)
    return std::nullopt;
  return static_cast<size_t>(text[at + 1] - '0');
}

/// Claims' own names may hold dots, as those that are URLs do, so a whole name goes before a path.
const jose::Json* find_claim(const jose::Json& object, const std::string& path) {
  if (!object.is_object()) return nullptr;
  if (const auto whole = object.find(path); whole != object.end()) return &*whole;
  for (size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    const auto outer = object.find(path.substr(0, dot));
    if (outer == object.end()) continue;
    if (const jose::Json* inner = find_claim(*outer, path.substr(dot + 1))) return inner;
  }
  return nullptr;
}

std::optional<std::vector<std::string>> groups_in(const std::string& value, const RE2& pattern) {
  std::vector<re2::StringPiece> pieces(static_cast<size_t>(pattern.NumberOfCapturingGroups()) + 1);
  if (!pattern.Match(value, 0, value.size(), RE2::ANCHOR_BOTH, pieces.data(),
                     static_cast<int>(pieces.size())))
    return std::nullopt;
  std::vector<std::string> groups;
  groups.reserve(pieces.size());
  for (const re2::StringPiece piece : pieces) groups.emplace_back(piece.begin(), piece.end());
  return groups;
}

}  // namespace

std::optional<std::string> find_match_fault(const std::string& match, std::string_view result) {
  const std::shared_ptr<const RE2> pattern = compile_match(match);
  if (!pattern->ok()) return "it is not an RE2 pattern: " + printable(pattern->error());
  for (size_t at = 0; at < result.size(); ++at) {
    const size_t group = group_at(result, at).value_or(0);
    if (group > static_cast<size_t>(pattern->NumberOfCapturingGroups()))
      return fmt::format("it has no group for ${}; put that part in parentheses", group);
  }
  return std::nullopt;
}

std::string expand_groups(std::string_view result, const std::vector<std::string>& groups) {
  std::string text;
  for (size_t at = 0; at < result.size(); ++at) {
    if (const std::optional<size_t> group = group_at(result, at)) {
      text += groups.at(*group);
      ++at;
    } else {
      text += result[at];
    }
  }
  return text;
}

Rights most_rights_by_rule(const IssuerTrust& trust, const Namespace& home) {
  Rights rights;
  if (!trust.may_name(home.tenant)) return rights;
  const std::vector<std::string> wildcards(10, "*");
  const std::string id = home.id();
  for (const ClaimRule& rule : trust.rules) {
    if (rule.role.empty() && fnmatch(expand_groups(rule.home, wildcards).c_str(), id.c_str(), 0) == 0)
      rights |= rule.rights;
  }
  return rights;
}

Issuer::Issuer(std::string name, IssuerTrust trust, std::shared_ptr<JwtVerifier> verifier)
    : name_(std::move(name)), trust_(std::move(trust)), verifier_(std::move(verifier)) {
  for (const ClaimRule& rule : trust_.rules) patterns_.push_back(compile_match(rule.match));
}

std::optional<Issuer::Match> Issuer::first_match(const JwtClaims& claims, bool for_operator) const {
  const std::optional<jose::Json> payload = jose::parse_object(claims.payload);
  for (size_t index = 0; payload && index < trust_.rules.size(); ++index) {
    const ClaimRule& rule = trust_.rules[index];
    const jose::Json* claim = find_claim(*payload, rule.claim);
    if (rule.role.empty() == for_operator || claim == nullptr || claim->is_object()) continue;
    // A single value iterates as itself.
    for (const jose::Json& value : *claim) {
      const auto* text = value.get_ptr<const std::string*>();
      if (text == nullptr) continue;
      if (auto groups = groups_in(*text, *patterns_[index])) return Match{&rule, std::move(*groups)};
    }
  }
  return std::nullopt;
}

std::optional<std::variant<Client, std::string>> Issuer::client_by_rule(const JwtClaims& claims,
                                                                        const Policy& policy) const {
  const std::optional<Match> match = first_match(claims, false);
  if (!match) return std::nullopt;
  if (claims.subject.size() > longest_subject)
    return fmt::format("its subject is longer than {} bytes", longest_subject);
  const std::string id = expand_groups(match->rule->home, match->groups);
  const std::string lead = fmt::format("the rule for its claim {} gives the home {}",
                                       printable(match->rule->claim), printable(id));
  // First, so that an issuer's users cannot learn which namespaces other tenants have.
  if (!trust_.may_name(std::string_view(id).substr(0, id.find('/'))))
    return lead + ", whose tenant its issuer may not name";
  const Namespace* home = policy.find_namespace(id);
  if (home == nullptr) return lead + ", and there is no such namespace";
  Client client{.vertical = home->name, .tenant = home->tenant, .home = id, .rights = match->rule->rights};
  client.subject = claims.subject;
  return client;
}

std::optional<std::variant<JwtOperator, std::string>> Issuer::operator_by_rule(
    const JwtClaims& claims) const {
  const std::optional<Match> match = first_match(claims, true);
  if (!match) return std::nullopt;
  std::string tenant = expand_groups(match->rule->tenant, match->groups);
  const std::string lead = fmt::format("the rule for its claim {} gives the tenant {}",
                                       printable(match->rule->claim), printable(tenant));
  // An empty group must not turn a tenant's operator into the platform's.
  if (!match->rule->tenant.empty() && !is_valid_part(tenant)) return lead + ", which is no tenant's name";
  if (!trust_.may_name(tenant)) return lead + ", which its issuer may not name";

  // `login_claim` often holds the application's id, which every operator would share.
  const jose::Json payload = *jose::parse_object(claims.payload);
  const std::string* id = jose::find_text(payload, "sub");
  const std::string* user = jose::find_text(payload, "preferred_username");
  std::string who = id != nullptr ? *id : claims.subject;
  if (user != nullptr && *user != who) who = fmt::format("{} ({})", *user, who);
  return JwtOperator{std::move(who), match->rule->role, std::move(tenant)};
}

const Issuer* Issuers::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Issuer::name);
  return found == all.end() ? nullptr : &*found;
}

JwtVerdict Issuers::verify(std::string_view token, WallTime now, Audience audience) const {
  const std::string claimed = all.size() == 1 ? all.front().name() : unchecked_claim(token, "iss");
  const Issuer* issuer = find(claimed);
  if (issuer == nullptr) {
    return JwtRefusal{looks_like_jwt(token) ? fmt::format("the JWT's issuer {} is wrong", printable(claimed))
                                            : "the token is not a JWT",
                      unchecked_claim(token, "sub")};
  }
  return issuer->verifier()->verify(token, now,
                                    audience == Audience::kafka ? "" : issuer->trust().console_client_id);
}

KeyStatus Issuers::key_status() const {
  KeyStatus total;
  for (const Issuer& issuer : all) {
    const KeyStatus status = issuer.verifier()->key_status();
    total.is_up = total.is_up && status.is_up;
    for (const auto& [cause, count] : status.failed_reads) total.failed_reads[cause] += count;
  }
  return total;
}

}  // namespace tenantry
