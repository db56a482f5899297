// Ontologies, and the names of their topics.
#pragma once

#include <optional>

#include "config/document/setting.h"
#include "tenancy/model.h"

namespace tenantry {

OntologyPrefixes read_ontology_prefixes(const Setting& table);

/// The table's key is the ontology's name. `defaults` gives the prefixes, and the namespace with short names.
std::optional<Ontology> read_ontology(const Setting& table, const Namespace& space,
                                      const PolicySpec& defaults);

}  // namespace tenantry
