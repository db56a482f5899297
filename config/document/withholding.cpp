#include "config/document/withholding.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/document/secrets.h"
#include "config/document/toml_text.h"

namespace tenantry {
namespace {

/// The keys from a file's root down to a value.
using KeyPath = std::vector<std::string_view>;

bool is_among(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_token(const KeyPath& path) {
  return path.size() == 2 && is_among(path[0], {"client", "operator"}) && path[1] == "tokens";
}

std::string fingerprint_of(const Setting& token) {
  return toml_text(read_token(token, "").value_or(Token()).fingerprint());
}

std::string value_of(const Setting& field, KeyPath& path);

void add_member(const Setting& table, const Setting& member, KeyPath& path, TomlTable& members) {
  const std::string_view section = path.empty() ? "" : path.front();
  const std::string& key = member.key();
  const bool is_text = member.is<std::string>();
  if (path.empty() && key == "include") return;
  if (is_token(path) && is_among(key, {"plain", "verifier"})) {
    members.add(withheld_key, fingerprint_of(table));
  } else if (is_text && key == "plain" && is_among(section, {"cluster", "oauth", "schema_registry"})) {
    members.add_text(withheld_key, "");
  } else if (is_text && section == "team" && is_among(key, {"salt", "stored_key", "server_key"})) {
    std::string zeros = member.text().value_or("");
    std::ranges::replace_if(
        zeros, [](char c) { return c != '='; }, 'A');
    members.add_text(key, zeros);
  } else if (section == "namespace" && path.size() == 4 && path[2] == "ontology" && key == "schema") {
    members.add_text("schema_json", member.file_text().value_or(""));
  } else {
    path.push_back(key);
    members.add(key, value_of(member, path));
    path.pop_back();
  }
}

TomlTable members_of(const Setting& table, KeyPath& path) {
  TomlTable members;
  for (const Setting& member : table.entries()) add_member(table, member, path, members);
  return members;
}

std::string value_of(const Setting& field, KeyPath& path) {
  const auto& value = field.node().value;
  if (field.is<Node::Table>()) return members_of(field, path).on_one_line();
  if (field.is<Node::List>()) {
    std::string list = "[";
    for (const Setting& item : field.items()) list += value_of(item, path) + ", ";
    return list + ']';
  }
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  if (const auto* truth = std::get_if<bool>(&value)) return fmt::format("{}", *truth);
  if (const auto* time = std::get_if<std::chrono::sys_seconds>(&value)) return to_rfc3339(*time);
  if (is_token(path)) return TomlTable().add(withheld_key, fingerprint_of(field)).on_one_line();
  return toml_text(field.text().value_or(""));
}

}  // namespace

std::vector<SentFile> withhold_secrets(const Documents& documents) {
  std::vector<SentFile> files;
  for (const Node& root : documents.roots()) {
    KeyPath path;
    files.push_back({root.place.file->path.string(), members_of({&root, documents.report()}, path).lines()});
  }
  return files;
}

}  // namespace tenantry
