// Ontologies, and the names of their topics.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "config/sections/namespaces.h"

namespace tenantry {

/// The table's key is the ontology's name.
std::optional<Ontology> read_ontology(const Setting& table, const Namespace& space, Namespaces& spaces);
std::string read_schema_file(const Setting& field);
std::string read_schema_text(const Setting& field);

void read_ontologies(const Setting& table, Namespace& space, Namespaces& spaces);
Json write_ontologies(const Namespace& space);

void read_ontology_prefixes(const Setting& table, SharedSpec& spec, Namespaces& spaces);
Json write_ontology_prefixes(const SharedSpec& spec);
/// Empty if it is faulty.
std::string read_ontology_prefix(const Setting& field);

}  // namespace tenantry
