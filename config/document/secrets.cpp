#include "config/document/secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "config/document/toml_text.h"

namespace tenantry {
namespace {

constexpr size_t longest_label = 200;
constexpr std::string_view secret_forms = R"({ env = "NAME" }, { file = "path" } or { plain = "text" })";

/// The one member that gives the secret. An unknown key is not quoted: it may be a misplaced secret.
std::optional<Setting> find_source(const Setting& table, Words known) {
  std::vector<Setting> sources;
  bool has_unknown_key = false;
  for (const Setting& entry : table.entries()) {
    const bool is_withheld = entry.key() == withheld_key && table.report().is_sealed();
    if (!is_withheld && std::ranges::find(known, entry.key()) == known.end()) {
      has_unknown_key = true;
      entry.fault_in_key(
          "unknown key in a secret" +
          table.report().suggest(entry.key(), known, "the keys here are " + list_words(known)));
    } else if (entry.key() != "expires" && entry.key() != "label") {
      sources.push_back(entry);
    }
  }
  if (sources.size() == 1) return sources.front();
  if (!has_unknown_key) table.fault(fmt::format("a secret must have exactly one source: {}", secret_forms));
  return std::nullopt;
}

std::optional<std::string> read_environment(const Setting& source) {
  const std::optional<std::string> name = source.nonempty_text();
  if (!name) return std::nullopt;
  if (source.is_live()) {
    source.fault(R"("env" names a variable, which only a policy file may do)");
    return std::nullopt;
  }
  if (const char* value = std::getenv(name->c_str())) return value;
  // What does not look like a variable's name may be the secret itself.
  const bool is_usual = name->find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  source.fault(fmt::format("the environment variable {} is not set; set it, or give the secret as a file",
                           is_usual ? *name : "named here"));
  return std::nullopt;
}

bool lies_elsewhere(const Setting& source) {
  return source.key() == "env" || source.key() == "file";
}

std::string name_source(const Setting& source) {
  const std::string name = source.text().value_or("");
  if (source.key() == withheld_key) return std::string(withheld_value) + name;
  return lies_elsewhere(source) ? (source.key() == "env" ? "variable " : "file ") + name : "";
}

std::optional<std::string> read_source(const Setting& source) {
  if (!source.report().reads_secrets() && source.key() != "plain") {
    if (source.key() == "file" ? !source.path() : !source.text()) return std::nullopt;
    // Two that are withheld may look alike, and differ.
    const Place& place = source.place();
    return "a stand-in for " + (lies_elsewhere(source) || place.is_live()
                                    ? name_source(source)
                                    : fmt::format("{}:{}:{}", place.file->order, place.line, place.column));
  }
  std::optional<std::string> secret = source.key() == "env"    ? read_environment(source)
                                      : source.key() == "file" ? source.file_text()
                                                               : source.text();
  if (!secret) return std::nullopt;
  secret->erase(secret->find_last_not_of("\r\n") + 1);
  if (secret->empty()) {
    source.fault(fmt::format("the secret from this \"{}\" is empty; give it a value", source.key()));
  } else if (secret->find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
    source.fault(fmt::format(
        "the secret from this \"{}\" has several lines or a NUL; keep only the secret itself", source.key()));
  } else {
    return secret;
  }
  return std::nullopt;
}

std::string read_label(const Setting& field) {
  std::string label = field.text().value_or("");
  if (label.size() > longest_label ||
      std::ranges::any_of(label, [](unsigned char c) { return c < ' ' || c == 0x7F; }))
    field.fault(fmt::format(R"("label" must be one line of at most {} bytes)", longest_label));
  return label;
}

WallTime read_expiry(const Setting& field, std::chrono::sys_seconds time) {
  // The clock counts nanoseconds, so it cannot hold a date such as 9999-12-31.
  constexpr std::chrono::sys_seconds latest = std::chrono::sys_days(std::chrono::year(2200) / 1 / 1);
  const WallTime expiry = std::clamp(time, std::chrono::sys_seconds{}, latest);
  if (expiry <= std::chrono::system_clock::now()) {
    field.report().warn(field.place(), "this token has expired and lets nobody in; remove or replace it");
  }
  return expiry;
}

}  // namespace

std::optional<std::string> read_secret(const Setting& field) {
  if (!field) return std::nullopt;
  if (!field.is<Node::Table>()) {
    field.fault(fmt::format("{} is a secret; write it as {}", printable(field.key()), secret_forms));
    return std::nullopt;
  }
  const std::optional<Setting> source = find_source(field, {"env", "file", "plain"});
  return source ? read_source(*source) : std::nullopt;
}

std::optional<Token> read_token(const Setting& field, std::string_view login) {
  const bool is_table = field.is<Node::Table>();
  const std::optional<std::chrono::sys_seconds> expires = field["expires"].time();
  const std::optional<Setting> source =
      is_table ? find_source(field, {"env", "file", "plain", "verifier", "expires", "label"}) : field;
  if (!source) return std::nullopt;
  const bool must_be_verifier = !is_table || source->key() == "verifier";
  const std::optional<std::string> text = must_be_verifier ? source->text() : read_source(*source);
  if (!text) return std::nullopt;

  // A verifier is known for one wherever it comes from, or whoever read it could use it as the password.
  std::optional<Token> token = Token::from_verifier(*text);
  if (!token && must_be_verifier) {
    source->fault(
        fmt::format("this is not a verifier; use the second line that `tenantry token new LOGIN` "
                    "prints, or give the token as {}",
                    secret_forms));
    return std::nullopt;
  }
  if (token && !login.empty() && !token->made_for(login)) {
    source->fault(fmt::format(
        "this verifier was made for another login; make one with `tenantry token new {}`", login));
    return std::nullopt;
  }
  if (!token) token = Token::from_secret(login, *text);
  token->label = read_label(field["label"]);
  token->source = name_source(*source);
  if (token->source.empty() && field.report().is_sealed())
    token->source = std::string(withheld_value) + token->fingerprint();
  if (!expires) return token;
  token->expires = read_expiry(field["expires"], *expires);
  // A zone can push a time into a year of five digits, which no export could write.
  constexpr std::chrono::sys_seconds year_10000 = std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1);
  token->given_expiry = std::clamp(*expires, {}, year_10000 - std::chrono::seconds(1));
  return token;
}

std::string toml_of_tokens(const std::vector<Token>& tokens) {
  std::string list;
  for (const Token& token : tokens) {
    TomlTable table;
    table.add_text("verifier", token.verifier());
    if (token.given_expiry) table.add("expires", to_rfc3339(*token.given_expiry));
    if (!token.label.empty()) table.add_text("label", token.label);
    const std::string item =
        token.expires || !token.label.empty() ? table.on_one_line() : toml_text(token.verifier());
    list += fmt::format("\n  {},", item);
  }
  return '[' + list + "\n]";
}

}  // namespace tenantry
