// The keys of each object of a policy. They decide what files and the API take, what the API shows, what an
// export holds, and what a tenant's operators may set.
#pragma once

#include "config/sections/key_table.h"
#include "tenancy/model.h"

namespace tenantry {

const KeyTable<Namespace>& namespace_keys();
const KeyTable<Tenant>& tenant_keys();
const KeyTable<SettingBound>& bound_keys();
const KeyTable<Ontology>& ontology_keys();
const KeyTable<Client>& client_keys();
const KeyTable<Grant>& grant_keys();
const KeyTable<SharedSpec>& listing_keys();
const KeyTable<SharedSpec>& defaults_keys();
const KeyTable<OntologyPrefixes>& ontology_prefix_keys();

}  // namespace tenantry
