// Reads and writes the values of a namespace's keys.
#pragma once

#include <string>

#include "base/json.h"
#include "config/sections/namespaces.h"

namespace tenantry {

void read_prefix(const Setting& field, Namespace& space, Namespaces& spaces);
std::string read_app_id(const Setting& field);
void read_own_clusters(const Setting& list, Namespace& space, Namespaces& spaces);

void read_adopted(const Setting& table, Namespace& space, Namespaces& spaces);
Json write_adopted(const Namespace& space);

void read_pins(const Setting& table, Namespace& space, Namespaces& spaces);
/// Less those that its ontologies account for.
Json write_pins(const Namespace& space);

}  // namespace tenantry
