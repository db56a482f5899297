#include "config/sections/ontologies.h"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <stdexcept>

#include "config/sections/codecs.h"
#include "config/sections/policy_keys.h"
#include "jsonschema/json_schema.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

std::string checked_schema(const Setting& field, const std::optional<std::string>& text) {
  if (!text) return {};
  try {
    const JsonSchema checked(*text);
  } catch (const std::invalid_argument& error) {
    field.fault(fmt::format("the schema cannot be used: {}", error.what()));
  }
  return *text;
}

}  // namespace

std::string read_schema_file(const Setting& field) {
  return checked_schema(field, field.file_text());
}

std::string read_schema_text(const Setting& field) {
  return checked_schema(field, field.nonempty_text());
}

void read_ontologies(const Setting& table, Namespace& space, Namespaces& spaces) {
  for (const Setting& entry : table.entries()) spaces.add_ontology(entry, space);
}

Json write_ontologies(const Namespace& space) {
  Json ontologies = Json::object();
  for (const Ontology& ontology : space.ontologies)
    ontologies[ontology.name] = codec::keys_given(ontology_keys(), ontology);
  return ontologies;
}

std::string read_ontology_prefix(const Setting& field) {
  const std::optional<std::string> text = field.nonempty_text();
  if (text && is_valid_part(*text)) return *text;
  if (text) field.fault(fmt::format("prefix {} is not valid; use {}", printable(*text), part_rule));
  return {};
}

void read_ontology_prefixes(const Setting& table, SharedSpec& spec, Namespaces& spaces) {
  const size_t faults_before = table.report().fault_count();
  OntologyPrefixes prefixes;
  ontology_prefix_keys().read(table, "ontology_prefixes", prefixes, spaces);
  if (!prefixes.input.empty() && prefixes.input == prefixes.notification)
    table.fault(R"("input" and "notification" have the same prefix, and so would be one topic; change one)");
  if (table.report().fault_count() == faults_before) spec.ontology_prefixes = prefixes;
}

Json write_ontology_prefixes(const SharedSpec& spec) {
  return ontology_prefix_keys().to_json(spec.ontology_prefixes);
}

std::optional<Ontology> read_ontology(const Setting& table, const Namespace& space, Namespaces& spaces) {
  if (!is_valid_part(table.key())) {
    table.fault_in_key(fmt::format("{} cannot name an ontology; use {}", printable(table.key()), part_rule));
    return std::nullopt;
  }
  if (!table.is_live() && table["schema"] && table["schema_json"]) {
    table["schema"].fault_in_key(R"("schema" and "schema_json" both give the schema; remove one)");
    return std::nullopt;
  }
  Ontology ontology{.name = table.key(), .declared_in = table.file_name()};
  if (!ontology_keys().read(table, "ontology " + printable(table.key()), ontology, spaces))
    return std::nullopt;
  if (!ontology.schema.empty() && !ontology.is_relayed()) {
    table.report().warn(
        table.key_place(),
        R"(only the relay checks the schema, and it runs only with both "input" and "notification")");
  }

  const SharedSpec& defaults = spaces.defaults();
  const bool is_default = space.tenant == defaults.default_tenant && space.name == defaults.default_vertical;
  const std::string ending = boost::to_upper_copy(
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
