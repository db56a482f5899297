// What answers each route. The table in api.cpp says where each is used.
#pragma once

#include "control/api/call.h"

namespace tenantry::api {

// overview.cpp
Json who_am_i(Call& call);
Json explain_name(Call& call);
Json list_refusals(Call& call);

// clusters.cpp
Json list_clusters(Call& call);
Json list_failovers(Call& call);
Json pin_failover(Call& call);
Json unpin_failover(Call& call);

// policy.cpp
Json export_all(Call& call);
Json plan_policy(Call& call);
Json list_drift(Call& call);

// namespaces.cpp
Json list_namespaces(Call& call);
Json list_namespace_ids(Call& call);
Json show_namespace(Call& call);
Json create_namespace(Call& call);
Json change_namespace(Call& call);
Json delete_namespace(Call& call);
Json show_traffic(Call& call);

// limits.cpp
/// The request's body with its sizes as plain numbers, which release 0.1.0 can read. It refuses a quota that
/// needs `[usage]` if there is none.
Json body_with_limits(const Call& call);
Json show_defaults(Call& call);
Json change_defaults(Call& call);
Json reset_defaults(Call& call);
/// Stores the keys, or erases the record if they say nothing.
void put_or_erase(Draft& draft, const std::string& record, const std::string& object, bool exists);

// tenants.cpp
Json list_tenants(Call& call);
Json show_tenant(Call& call);
Json change_tenant(Call& call);
Json delete_tenant(Call& call);

// restrictions.cpp
/// Erases those on the target that the operator may end.
void end_restrictions(const Call& call, Draft& draft, const std::string& tenant, const std::string& target);
bool throttle_only_lowers(const Call& call);
Json list_restrictions(Call& call);
Json suspend_target(Call& call);
Json throttle_target(Call& call);
Json resume_target(Call& call);

// demand.cpp
Json show_top(Call& call);
Json list_quotas(Call& call);
/// The quotas that are making clients at home there wait.
Json describe_holding_quotas(const Call& call, const Namespace& home);

// usage.cpp
Json show_usage(Call& call);

// listing.cpp
Json show_listing(Call& call);
Json set_listing(Call& call);
Json reset_listing(Call& call);

// ontologies.cpp
Json list_ontologies(Call& call);
Json create_ontology(Call& call);
Json delete_ontology(Call& call);

// clients.cpp
Json list_clients(Call& call);
Json show_client(Call& call);
Json create_client(Call& call);
Json change_client(Call& call);
Json delete_client(Call& call);
Json connection_settings_of(const Call& call, const Client& client);
Json show_connection_settings(Call& call);

// tokens.cpp
Json list_tokens(Call& call);
Json issue_token(Call& call);
Json revoke_token(Call& call);

// grants.cpp
Json describe_grant(const Client& client, const Grant& grant);
void put_grant(const Call& call, Draft& draft, const Client& client, const std::string& target,
               const Json& keys);
Json list_grants(Call& call);
Json add_grant(Call& call);
Json set_grant(Call& call);
Json remove_grant(Call& call);
Json show_rights(Call& call);

// acls.cpp
Json list_acls(Call& call);
Json delete_allows(Call& call);

// topics.cpp
Json list_topics(Call& call);
Json show_topic(Call& call);
Json post_topic(Call& call);
Json patch_topic(Call& call);
Json show_topic_settings(Call& call);
Json change_topic_settings(Call& call);
Json remove_topic(Call& call);
Json forget_record(Call& call);
Json rescan_topics(Call& call);
Json list_access(Call& call);

// topic_schemas.cpp
const SchemaRegistryConfig& require_registry(const Call& call);
Json list_topic_schemas(Call& call);

// inspector.cpp
Json inspect_topic(Call& call);
Json read_messages(Call& call);
Json list_all_groups(Call& call);
Json inspect_group(Call& call);
/// The cluster's name for the group in the path. Throws unless its namespace could have such a group.
std::string group_id_in(const Call& call);
/// An entry for each cluster: what `ask` gives, or `blank` and the error.
Json ask_clusters(const Call& call, const std::vector<std::string>& clusters, const Json& blank,
                  const std::function<Json(ClusterAdmin&)>& ask);
/// Whether every cluster answered, and none with anything but `blank` under `key`.
bool is_nowhere(const Json& entries, const Json& blank, const char* key);

// group_changes.cpp
Json reset_group(Call& call);
Json remove_group(Call& call);

}  // namespace tenantry::api
