#include "config/sections/ontologies.h"

#include <fmt/core.h>

#include <stdexcept>

#include "config/sections/namespaces.h"
#include "jsonschema/json_schema.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

std::string in_capitals(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::string read_schema(const Setting& table) {
  const Setting file = table["schema"];
  if (file && table["schema_json"]) {
    file.fault_in_key(R"("schema" and "schema_json" both give the schema; remove one)");
    return {};
  }
  const Setting field = file ? file : table["schema_json"];
  const std::optional<std::string> text = file ? file.file_text() : field.nonempty_text();
  if (!text) return {};
  try {
    const JsonSchema checked(*text);
  } catch (const std::invalid_argument& error) {
    field.fault(fmt::format("the schema cannot be used: {}", error.what()));
  }
  return *text;
}

}  // namespace

OntologyPrefixes read_ontology_prefixes(const Setting& table) {
  OntologyPrefixes prefixes;
  if (!table.is_table_of("ontology_prefixes", {"input", "notification", "error"})) return prefixes;
  const auto read = [&](std::string_view key, std::string& prefix) {
    const std::optional<std::string> text = table[key].nonempty_text();
    if (text && is_valid_part(*text)) {
      prefix = *text;
    } else if (text) {
      table[key].fault(fmt::format("prefix {} is not valid; use {}", printable(*text), part_rule));
    }
  };
  read("input", prefixes.input);
  read("notification", prefixes.notification);
  read("error", prefixes.error);
  if (prefixes.input != prefixes.notification) return prefixes;
  table.fault(R"("input" and "notification" have the same prefix, and so would be one topic; change one)");
  return {};
}

std::optional<Ontology> read_ontology(const Setting& table, const Namespace& space,
                                      const PolicySpec& defaults) {
  if (!is_valid_part(table.key())) {
    table.fault_in_key(fmt::format("{} cannot name an ontology; use {}", printable(table.key()), part_rule));
    return std::nullopt;
  }
  const std::string where = "ontology " + printable(table.key());
  const bool is_table = table.is_live()
                            ? table.is_table_of(where, {"input", "notification", "schema_json"})
                            : table.is_table_of(where, {"input", "notification", "schema", "schema_json"});
  if (!is_table) return std::nullopt;

  Ontology ontology{.name = table.key(),
                    .input = table["input"].boolean().value_or(true),
                    .notification = table["notification"].boolean().value_or(true),
                    .schema = read_schema(table),
                    .declared_in = table.file_name()};
  if (!ontology.schema.empty() && !ontology.is_relayed()) {
    table.report().warn(
        table.key_place(),
        R"(only the relay checks the schema, and it runs only with both "input" and "notification")");
  }

  const bool is_default = space.tenant == defaults.default_tenant && space.name == defaults.default_vertical;
  const std::string ending = in_capitals(
      is_default ? '_' + ontology.name : fmt::format("-{}-{}-{}", space.name, space.tenant, ontology.name));
  const OntologyPrefixes& prefixes = defaults.ontology_prefixes;
  ontology.input_topic = prefixes.input + ending;
  ontology.notification_topic = prefixes.notification + ending;
  ontology.error_topic = prefixes.error + '_' + ontology.input_topic;
  for (const std::string& topic : ontology.topics()) {
    if (topic.size() <= max_topic_length) continue;
    table.fault_in_key(fmt::format(
        "a topic of this ontology would have {} characters, and Kafka allows {}; shorten its name",
        topic.size(), max_topic_length));
    return std::nullopt;
  }
  return ontology;
}

}  // namespace tenantry
