// A namespace's `local_names` and `topic_aliases`.
#pragma once

#include <vector>

#include "base/json.h"
#include "config/sections/namespaces.h"

namespace tenantry {

std::vector<NamePattern> read_local_names(const Setting& list);
/// The namespace's other keys about names must have been read.
void read_topic_aliases(const Setting& table, Namespace& space, Namespaces& spaces);
Json write_topic_aliases(const Namespace& space);
/// An alias into a namespace that does not exist is no fault, or it would hold up that namespace's removal.
void warn_of_idle_aliases(const Setting& table, Namespaces& spaces);

}  // namespace tenantry
