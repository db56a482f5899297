// Every route, parameter and field of Confluent's API that the front door takes. The rest is refused.
#include "schemas/handlers.h"
#include "schemas/route.h"

namespace tenantry::schemas {
namespace {

using enum Operation;
using Use = Parameter::Use;

// clang-format off
constexpr Parameter parameters[] = {
  {"deleted", Use::flag}, {"deletedOnly", Use::flag}, {"deletedAsNegative", Use::flag}, {"permanent", Use::flag},
  {"normalize", Use::flag}, {"verbose", Use::flag}, {"defaultToGlobal", Use::flag},
  {"format", Use::text}, {"findTags", Use::text}, {"key", Use::text}, {"value", Use::text},
  // Lists are cut after they are filtered.
  {"offset", Use::handled}, {"limit", Use::handled}, {"subjectPrefix", Use::handled}, {"latestOnly", Use::handled},
  // No route takes these. They would choose a context, tell of the whole registry, or override its checks.
  {"subject", Use::handled}, {"referenceFormat", Use::handled}, {"contextPrefix", Use::handled},
  {"fetchMaxId", Use::handled}, {"aliases", Use::handled}, {"force", Use::handled}, {"recursive", Use::handled},
  {"resourceType", Use::handled}, {"associationType", Use::handled}, {"lifecycle", Use::handled},
  // Clients send these, and registries ignore them.
  {"deleted_only", Use::handled}, {"reference_format", Use::handled}, {"page", Use::handled},
};

constexpr Field new_schema[] = {
  {"schema"}, {"schemaType"}, {"references", Role::references}, {"metadata"}, {"ruleSet"}, {"version"},
  {"schemaTagsToAdd"}, {"schemaTagsToRemove"}, {"propagateSchemaTags"}, {"id", Role::chosen_id},
};
constexpr Field schema[] = {
  {"subject", Role::subject}, {"version"}, {"id"}, {"guid"}, {"schema"}, {"schemaType"},
  {"references", Role::references}, {"metadata"}, {"ruleSet"}, {"schemaTags"}, {"ts"}, {"deleted"},
};
// Confluent adds the subject, version and time of any one holder, who may be another tenant.
constexpr Field shared_schema[] = {
  {"guid"}, {"schema"}, {"schemaType"}, {"references", Role::references}, {"metadata"}, {"ruleSet"}, {"schemaTags"},
};
constexpr Field holder[] = {{"subject", Role::subject}, {"version"}};
constexpr Field id_in_context[] = {{"context"}, {"id"}};
constexpr Field verdict[] = {{"is_compatible"}, {"messages", Role::prose}, {"reason", Role::prose}};
// With an `alias`, the registry would answer for another subject, whatever the rights on that one.
constexpr Field config[] = {
  {"compatibility", Role::level}, {"compatibilityLevel", Role::level}, {"compatibilityGroup"}, {"compatibilityPolicy"},
  {"normalize"}, {"validateFields"}, {"validateNewSchemas"}, {"validateRules"},
  {"defaultMetadata"}, {"overrideMetadata"}, {"defaultRuleSet"}, {"overrideRuleSet"},
};
constexpr Field home_config[] = {{"compatibility", Role::level}, {"compatibilityLevel", Role::level}};
constexpr Field mode[] = {{"mode"}};

constexpr std::string_view by_id = "format findTags ";
constexpr std::string_view by_version = "deleted format findTags ";
constexpr std::string_view of_holders = "deleted offset limit ";
constexpr bool or_referred = true;

constexpr Route routes[] = {
  {"GET",    "",                                     any,           answer_root},
  {"GET",    "contexts",                             any,           list_contexts, "offset limit "},
  {"GET",    "associations/resources/*",             any,           list_nothing},
  {"GET",    "associations/resources/*/*",           any,           list_nothing},
  {"GET",    "associations/subjects/*",              any,           list_nothing},

  {"GET",    "schemas",                              any,           list_schemas, "subjectPrefix deleted latestOnly offset limit ", {}, schema},
  {"GET",    "schemas/types",                        any,           list_types},
  {"GET",    "schemas/ids/*",                        any,           get_by_id, by_id, {}, shared_schema},
  {"GET",    "schemas/ids/*/schema",                 any,           get_text_by_id, by_id},
  {"GET",    "schemas/ids/*/versions",               any,           list_holders, of_holders, {}, holder},
  {"GET",    "schemas/ids/*/subjects",               any,           list_holding_subjects, of_holders},
  {"GET",    "schemas/guids/*",                      any,           get_by_guid, "format ", {}, shared_schema},
  {"GET",    "schemas/guids/*/ids",                  any,           list_ids_of_guid, "", {}, id_in_context},

  {"GET",    "subjects",                             any,           list_subjects, "subjectPrefix deleted deletedOnly offset limit "},
  {"POST",   "subjects/S",                           any,           forward, "normalize format deleted ", new_schema, schema},
  {"DELETE", "subjects/S",                           remove,        delete_subject, "permanent "},
  {"GET",    "subjects/S/metadata",                  any,           get_by_metadata, "key value format deleted ", {}, schema},
  {"GET",    "subjects/S/versions",                  any,           list_versions, "deleted deletedOnly deletedAsNegative offset limit "},
  {"POST",   "subjects/S/versions",                  write,         register_schema, "normalize format ", new_schema, schema},
  {"GET",    "subjects/S/versions/V",                any,           forward, by_version, {}, schema, or_referred},
  {"DELETE", "subjects/S/versions/V",                remove,        delete_version, "permanent "},
  {"GET",    "subjects/S/versions/V/schema",         any,           get_text_by_version, by_version, {}, {}, or_referred},
  {"GET",    "subjects/S/versions/V/referencedby",   any,           list_referrers, "deleted offset limit "},

  {"POST",   "compatibility/subjects/S/versions",    any,           check_compatibility, "normalize verbose ", new_schema, verdict},
  {"POST",   "compatibility/subjects/S/versions/V",  any,           check_compatibility, "normalize verbose ", new_schema, verdict},

  {"GET",    "config",                               any,           get_home_level, "", {}, home_config},
  {"PUT",    "config",                               alter_configs, set_home_level, "", home_config, home_config},
  {"DELETE", "config",                               alter_configs, reset_home_level, "", {}, home_config},
  {"GET",    "config/S",                             any,           get_config, "defaultToGlobal ", {}, config},
  {"PUT",    "config/S",                             alter_configs, set_config, "", config, config},
  {"DELETE", "config/S",                             alter_configs, reset_config, "", {}, config},

  {"GET",    "mode",                                 any,           get_home_mode, "", {}, mode},
  {"PUT",    "mode",                                 alter_configs, set_mode, "", mode, mode},
  {"DELETE", "mode",                                 alter_configs, reset_mode, "", {}, mode},
  {"GET",    "mode/S",                               any,           get_subject_mode, "defaultToGlobal ", {}, mode},
  {"PUT",    "mode/S",                               alter_configs, set_mode, "", mode, mode},
  {"DELETE", "mode/S",                               alter_configs, reset_mode, "", {}, mode},
};
// clang-format on

}  // namespace

std::span<const Route> all_routes() {
  return routes;
}

std::span<const Parameter> all_parameters() {
  return parameters;
}

}  // namespace tenantry::schemas
