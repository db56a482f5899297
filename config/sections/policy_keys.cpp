#include "config/sections/policy_keys.h"

#include <cstdint>

#include "config/model/rights_json.h"
#include "config/sections/clients.h"
#include "config/sections/codecs.h"
#include "config/sections/defaults.h"
#include "config/sections/limit_values.h"
#include "config/sections/local_names.h"
#include "config/sections/namespace_values.h"
#include "config/sections/ontologies.h"

namespace tenantry {
namespace {

template <typename Object>
ValueCodec<Object> actions_in(Rights Object::*member) {
  return codec::field(member, read_rights, [](Rights rights) { return json_of(rights); });
}

template <typename Object>
ValueCodec<Object> login_part_in(std::string Object::*member) {
  return codec::field(member, read_part, codec::as_is);
}

template <typename Object>
ValueCodec<Object> quota_in(Quota Object::*member, Scope scope) {
  return {[=](const Setting& table, Object& object, Namespaces& spaces) {
            read_quota(table, scope, object.*member, spaces.lacks_usage());
          },
          [=](const Object& object) { return write_quota(object.*member); }};
}

template <typename Object>
ValueCodec<Object> bounds_in(SettingBounds Object::*member) {
  return {[=](const Setting& table, Object& object, Namespaces& spaces) {
            read_bounds(table, object.*member, spaces);
          },
          [=](const Object& object) { return write_bounds(object.*member); }};
}

ValueCodec<Client> own_ids_in(std::optional<std::vector<NamePattern>> Client::*member) {
  return codec::field(member, read_own_ids,
                      [](const auto& patterns) { return patterns ? codec::as_written(*patterns) : Json(); });
}

}  // namespace

// control/policy/tenant_bounds.cpp also keeps the values of some `tenant_may_set` keys within the tenant.
// clang-format off
const KeyTable<Namespace>& namespace_keys() {
  using namespace codec;
  static const KeyTable<Namespace> keys{
    {"prefix",         checked(&Namespace::prefix, read_prefix, as_is),                  tenant_may_set},
    {"app_id",         field(&Namespace::app_id, read_app_id, unless_empty),             tenant_may_set},
    {"dotted_names",   either(&Namespace::dots_are_local, "qualified", "local"),         tenant_may_set},
    {"everyone",       actions_in(&Namespace::everyone),                                 tenant_may_delete | revocable},
    {"active",         boolean(&Namespace::active),                                      tenant_may_set | revocable},
    {"clusters",       checked(&Namespace::clusters, read_own_clusters, as_is),          tenant_may_set},
    {"adopt",          {read_adopted, write_adopted},                                    tenant_may_delete},
    {"pins",           {read_pins, write_pins},                                          only_in_files},
    {"local_names",    field(&Namespace::local_names, read_local_names, as_written),     tenant_may_set},
    // After the keys that say which names are at home, since an alias may hide none.
    {"topic_aliases",  {read_topic_aliases, write_topic_aliases},                        tenant_may_set},
    {"quota",          quota_in(&Namespace::quota, Scope::space)},
    {"topic_settings", bounds_in(&Namespace::topic_settings)},
    // After `pins` and `topic_aliases`, whose names its topics may not take.
    {"ontology",       {read_ontologies, write_ontologies},                              only_in_files},
  };
  return keys;
}

const KeyTable<Tenant>& tenant_keys() {
  static const KeyTable<Tenant> keys{
    {"quota", quota_in(&Tenant::quota, Scope::tenant)},
    {"share", codec::boolean(&Tenant::may_share),                                        revocable},
  };
  return keys;
}

const KeyTable<SettingBound>& bound_keys() {
  using namespace codec;
  static const KeyTable<SettingBound> keys{
    {"min",     integer(&SettingBound::min, INT64_MIN)},
    {"max",     integer(&SettingBound::max, INT64_MIN)},
    {"allowed", field(&SettingBound::allowed, read_setting_values, if_present)},
    {"default", field(&SettingBound::default_value, read_setting_value, write_setting_value)},
  };
  return keys;
}

const KeyTable<Ontology>& ontology_keys() {
  using namespace codec;
  static const KeyTable<Ontology> keys{
    {"input",        boolean(&Ontology::input),                                          tenant_may_set},
    {"notification", boolean(&Ontology::notification),                                   tenant_may_set},
    // The file's text is written as `schema_json`.
    {"schema",       field(&Ontology::schema, read_schema_file, [](const auto&) { return Json(); }), only_in_files},
    {"schema_json",  field(&Ontology::schema, read_schema_text, unless_empty),           tenant_may_set},
  };
  return keys;
}

const KeyTable<Client>& client_keys() {
  using namespace codec;
  static const KeyTable<Client> keys{
    {"name",     login_part_in(&Client::name),                                           tenant_may_set | names_object},
    {"vertical", login_part_in(&Client::vertical),                                       tenant_may_set | names_object},
    {"tenant",   login_part_in(&Client::tenant),                                         tenant_may_set | names_object},
    {"home",     field(&Client::home, read_home, as_is),                                 tenant_may_set},
    {"rights",   actions_in(&Client::rights),                                            tenant_may_set | revocable},
    {"aliases",  field(&Client::aliases, read_aliases, as_is),                           tenant_may_delete | revocable},
    {"names",    either(&Client::uses_cluster_names, "local", "cluster"),                tenant_may_set},
    {"quota",    quota_in(&Client::quota, Scope::client)},
    {"groups",   own_ids_in(&Client::groups),                                            tenant_may_set | revocable},
    {"transactional_ids", own_ids_in(&Client::transactional_ids),                        tenant_may_set | revocable},
    {"admin",    boolean(&Client::is_admin),                                             tenant_may_set | revocable},
    {"observer", boolean(&Client::is_observer),                                          tenant_may_delete},
    {"grants",   {read_grants, write_grants},                                            only_in_files},
    // After the parts of the login, for which a verifier is made.
    {"tokens",   {read_tokens, count_tokens, export_tokens},                             only_in_files},
  };
  return keys;
}

const KeyTable<Grant>& grant_keys() {
  static const KeyTable<Grant> keys{
    {"actions", actions_in(&Grant::rights),                                              tenant_may_set | revocable},
  };
  return keys;
}

const KeyTable<SharedSpec>& listing_keys() {
  using namespace codec;
  static const KeyTable<SharedSpec> keys{
    {"namespaces", checked(&SharedSpec::listing, read_listed, as_written),               revocable},
    {"granted",    boolean(&SharedSpec::list_granted),                                   revocable},
  };
  return keys;
}

const KeyTable<SharedSpec>& defaults_keys() {
  using namespace codec;
  static const KeyTable<SharedSpec> keys{
    {"tenant",            login_part_in(&SharedSpec::default_tenant),                    only_in_files},
    {"vertical",          login_part_in(&SharedSpec::default_vertical),                  only_in_files},
    {"clusters",          checked(&SharedSpec::default_clusters, read_default_clusters, unless_empty), only_in_files},
    {"ontology_prefixes", {read_ontology_prefixes, write_ontology_prefixes},             only_in_files},
    {"quota",             quota_in(&SharedSpec::default_quota, Scope::space)},
    {"topic_settings",    bounds_in(&SharedSpec::default_topic_settings)},
    {"tenant_quota",      quota_in(&SharedSpec::default_tenant_quota, Scope::tenant)},
  };
  return keys;
}

const KeyTable<OntologyPrefixes>& ontology_prefix_keys() {
  using namespace codec;
  static const KeyTable<OntologyPrefixes> keys{
    {"input",        field(&OntologyPrefixes::input, read_ontology_prefix, as_is)},
    {"notification", field(&OntologyPrefixes::notification, read_ontology_prefix, as_is)},
    {"error",        field(&OntologyPrefixes::error, read_ontology_prefix, as_is)},
  };
  return keys;
}
// clang-format on

}  // namespace tenantry
