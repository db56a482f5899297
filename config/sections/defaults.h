// [defaults], [listing] and [unowned]: the tables that hold for all tenants.
#pragma once

#include "config/sections/namespaces.h"

namespace tenantry {

void read_defaults(const Setting& table, SharedSpec& spec, Namespaces& spaces);
void read_default_clusters(const Setting& list, SharedSpec& spec, Namespaces& spaces);

/// For use once every namespace has been added.
void read_listing(const Setting& table, SharedSpec& spec, Namespaces& spaces);
void read_listed(const Setting& list, SharedSpec& spec, Namespaces& spaces);

void read_unowned(const Setting& table, SharedSpec& spec, Namespaces& spaces);
void hide_state_topic(const std::string& topic, const Place& place, SharedSpec& spec, Namespaces& spaces);

}  // namespace tenantry
