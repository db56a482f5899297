// Every command and its options.
#include "cli/command.h"
#include "config/sidecar.h"

namespace tenantry {
namespace {

using enum ValueType;
using Options = std::vector<Option>;

Options operator+(Options options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Option positional(std::string name, std::string help, ValueType type, std::string key = "{}") {
  return {std::move(name), "", std::move(help), type, std::move(key)};
}

Option config_option() {
  return {"--config", "FILE",
          "The policy file (default: TENANTRY_CONFIG, or else a sidecar from TENANTRY_BOOTSTRAP)"};
}
Option login_option(std::string key = "{}") {
  return positional("LOGIN", "Any login of the client", text, std::move(key));
}
Option search_option() {
  return {"--search", "TEXT", "Only names that hold this, in any case", text, "?q"};
}
Option namespace_filter() {
  return {"--namespace", "T/NS", "Only this namespace's", text, "?namespace"};
}
Option reset_option() {
  return {"--reset", "KEY,...", "Put these keys back to their defaults", resets};
}

Option dry_run_option() {
  return {"--dry-run", "", "Show what would happen, and change nothing", flag, "?dry_run"};
}
Option several(Option option) {
  option.takes_several = true;
  return option;
}

Option quota_option(std::string help) {
  return {"--quota", "KEY=N,...", std::move(help), table_of_quotas, "quota"};
}
Option bounds_option() {
  return {"--topic-settings", "NAME=BOUND",
          "Such as retention.ms=1..86400000 or cleanup.policy=delete,compact", table_of_bounds,
          "topic_settings"};
}

// clang-format off
std::vector<Command> local_commands() {
  return {
      {"serve", "Run the proxy; SIGHUP reloads, SIGTERM drains and exits", run_serve,
       {config_option(),
        {"--log-level", "LEVEL", "The least severe messages to log (default: TENANTRY_LOG_LEVEL, or info)", text, "",
         false, {"debug", "info", "warn", "error"}},
        {"--log-format", "FORMAT", "How to write the log (default: TENANTRY_LOG_FORMAT, or text)", text, "", false,
         {"text", "json"}}}},
      {"check", "Report every fault in a policy file", run_check,
       {config_option(),
        {"--cluster", "", "Also show who would own each topic, group, transactional id and subject", flag}}},
      {"doctor", "Try each cluster, the schema registry and the ports, and say how to fix what fails",
       [](const Arguments& arguments) { return run_doctor(find_policy(arguments)); }, {config_option()}},
      {"explain", "Show what a topic's name, or a subject, means to a client", run_explain,
       {{"--config", "FILE", "Ask this policy file, and no running proxy"},
        {"--as", "LOGIN", "The client's login", text, "?login", true},
        {"--subject", "", "NAME is a subject of the schema registry", flag, "?subject"},
        positional("NAME", "The topic, as the client writes it", text, "?name")},
       "GET /explain"},
      {"health", "Exit 0 if a running proxy is alive, and 1 if not", run_health,
       {{"--ready", "", "Ask whether it is ready for clients", flag},
        {"--server", "URL", "Its admin address (default: TENANTRY_SERVER, TENANTRY_ADMIN_BIND, or 127.0.0.1:9644)"},
        server_options().at(1)}},
      {"completion", "Print a shell's completion script", run_completion,
       {{"SHELL", "", "The shell", text, "", true, {"bash", "zsh", "fish"}}}},
  };
}

std::vector<Command> namespace_commands() {
  const Option id = positional("T/NS", "The namespace", space);
  const Options keys{
      {"--prefix", "P", "What its names start with on the cluster (default: T.NS.)", text, "prefix"},
      {"--app-id", "A", "Put before a local name that has no dot", text, "app_id"},
      {"--dotted-names", "HOW", "What dots in a name mean", text, "dotted_names", false, {"qualified", "local"}},
      {"--local-names", "NAME,...", "Names, whole or as stem*, that are local whatever dots they hold", list,
       "local_names"},
      {"--topic-aliases", "NAME=T/NS/TOPIC,...", "Local names for topics elsewhere", table_of_names, "topic_aliases"},
      {"--everyone", "ACTION,...", "What every client may do here", list, "everyone"},
      {"--active", "BOOL", "Whether it lets anybody in", boolean, "active"},
      {"--clusters", "NAME,...", "Where its topics live", list, "clusters"},
      {"--adopt", "KIND=NAME,...", "Existing topics, groups, transactional_ids or subjects", table_of_lists, "adopt"},
      quota_option("Such as topics=100,produce_bytes_per_second=10MB,connections=unlimited"),
      bounds_option()};
  return {
      {"namespace", "Manage namespaces"},
      {"namespace list", "List namespaces", run_list, {search_option()}, "GET /namespaces",
       {"id", "prefix", "active", "clusters", "usage/topics", "usage/connections", "declared_in"}},
      {"namespace show", "Show a namespace", run_request, {id}, "GET /namespaces/{}"},
      {"namespace create", "Create a namespace", run_request,
       Options{positional("T/NS", "The namespace", space, "id")} + keys, "POST /namespaces"},
      {"namespace set", "Change the keys that are given", run_request, Options{id} + keys + Options{reset_option()},
       "PATCH /namespaces/{}"},
      {"namespace activate", "Let clients in", run_request, {id}, R"(PATCH /namespaces/{} {"active":true})"},
      {"namespace deactivate", "Let nobody in, and keep what it owns", run_request, {id},
       R"(PATCH /namespaces/{} {"active":false})"},
      {"namespace delete", "Delete a namespace", run_request,
       {id, {"--release", "", "Even if it has topics, which are left to nobody", flag, "?release"},
        dry_run_option()},
       "DELETE /namespaces/{}"},
  };
}

std::vector<Command> topic_commands() {
  const Option topic = positional("T/NS/NAME", "The topic", qualified);
  const Option group = positional("T/NS/GROUP", "The group", qualified);
  const Option settings =
      several({"--settings", "NAME=VALUE...", "Topic settings, such as retention.ms=86400000", table_of_texts, "settings"});
  return {
      {"topic", "Manage topics and their records"},
      {"topic list", "List topic records", run_list, {namespace_filter(), search_option()}, "GET /topics",
       {"namespace", "name", "cluster_name", "active", "partitions", "clusters"}},
      {"topic create", "Create a topic on its namespace's clusters", run_request,
       {positional("T/NS/NAME", "The topic", qualified, "name"),
        {"--partitions", "N", "How many (default: the broker's)", number, "partitions"},
        {"--replication-factor", "N", "How many copies (default: the broker's)", number, "replication_factor"},
        settings,
        {"--qualified", "", "Even if its clients must write it as tenant.namespace.name", flag, "qualified"}},
       "POST /topics"},
      {"topic settings", "Show a topic's settings", run_topic_settings, {topic}, "GET /topics/{}/settings"},
      {"topic set", "Change a topic's settings on every cluster", run_topic_set,
       {topic, settings, several({"--reset", "NAME...", "Put these back to their defaults", list, "reset"}),
        dry_run_option()},
       "PATCH /topics/{}/settings"},
      {"topic grow", "Add partitions", run_request,
       {topic, {"--partitions", "N", "How many in all", number, "partitions", true}}, "PATCH /topics/{}"},
      {"topic delete", "Delete a topic from every cluster", run_request, {topic}, "DELETE /topics/{}"},
      {"topic forget", "Drop a topic's record, so that a rescan assigns it afresh", run_request, {topic},
       "POST /topics/{}/forget"},
      {"topic rescan", "Bring records and clusters into step", run_rescan, {}, "POST /rescan"},
      {"topic inspect", "Show partitions, groups and lag on each cluster", run_inspect, {topic},
       "GET /topics/{}/inspect"},
      {"topic access", "List the clients that can use a topic", run_list, {topic}, "GET /topics/{}/access",
       {"login", "rights", "written_as", "operations", "sources"}},
      {"topic peek", "Show messages, without joining a group", run_peek,
       {topic,
        {"--cluster", "NAME", "The cluster to read", text, "?cluster"},
        {"--partition", "N", "Only this partition", number, "?partition"},
        {"--from-offset", "N", "The first offset", number, "?from_offset"},
        {"--to-offset", "N", "The last offset", number, "?to_offset"},
        {"--from-time", "TIME", "The earliest: a date, an RFC 3339 time, or milliseconds", moment, "?from_time"},
        {"--to-time", "TIME", "The latest", last_moment, "?to_time"},
        {"--text", "TEXT", "Only messages that hold this", text, "?text"},
        {"--pattern", "REGEX", "Only messages that match this", text, "?pattern"},
        {"--newest", "", "The newest messages, not the oldest", flag, "?newest"},
        {"--limit", "N", "How many, up to 500 (default: 20)", number, "?limit"},
        {"--encoding", "HOW", "How to show bytes", text, "?encoding", false, {"auto", "utf8", "base64"}},
        {"--decode", "", "Show Avro, Protobuf and JSON Schema records as JSON", flag, "?decode"}},
       "GET /topics/{}/messages"},
      {"topic schemas", "Show a topic's schemas and their versions", run_schemas,
       {topic, {"--schema-version", "N", "Only this version", number, "?version"}}, "GET /topics/{}/schemas"},
      {"group", "Manage consumer groups"},
      {"group list", "List groups", run_list, {namespace_filter(), search_option()}, "GET /groups",
       {"namespace", "name", "cluster", "type", "state"}},
      {"group inspect", "Show a group's members and lag", run_inspect, {group}, "GET /groups/{}"},
      {"group reset", "Move the offsets of a group that has no members", run_group_reset,
       {group, {"--to", "WHERE", "earliest, latest, an offset, a date or an RFC 3339 time", text, "to", true},
        {"--topic", "NAME", "Only this topic, as its clients write it (default: all that it has read)", text, "topic"},
        {"--partition", "N", "Only this partition", number, "partition"},
        {"--cluster", "NAME", "Only on this cluster", text, "cluster"}, dry_run_option()},
       "POST /groups/{}/reset"},
      {"group delete", "Delete a group that has no members, with its offsets", run_request,
       {group, {"--cluster", "NAME", "Only on this cluster", text, "?cluster"}, dry_run_option()}, "DELETE /groups/{}"},
  };
}

std::vector<Command> client_commands() {
  const Options keys{
      {"--home", "T/NS", "Its home (default: tenant/vertical)", text, "home"},
      {"--rights", "ACTION,...", "What it may do at home (default: produce,consume,manage)", list, "rights"},
      {"--aliases", "LOGIN", "Another login; repeat it for more", texts, "aliases"},
      {"--names", "HOW", "Which names it writes and sees", text, "names", false, {"local", "cluster"}},
      quota_option("Its own rates and connections, such as fetch_bytes_per_second=5MB"),
      {"--groups", "NAME,...", "The only groups that it may use, whole or as stem* (default: all)", list, "groups"},
      {"--transactional-ids", "NAME,...", "The same for transactional ids", list, "transactional_ids"},
      {"--admin", "BOOL", "Whether it manages its home's users, ACLs and quotas", boolean, "admin"},
      {"--observer", "BOOL", "Whether it describes every team's topics and groups, and does no more", boolean,
       "observer"},
      {"--grants", "TARGET=ACTION,...", "Its rights on a target; repeat it for more", table_of_lists, "grants"}};
  const std::string targets = "tenant/ns, tenant/*, tenant/ns/topic or tenant/ns/stem*";
  return {
      {"client", "Manage clients"},
      {"client list", "List clients", run_list, {search_option()}, "GET /clients",
       {"login", "home", "rights", "aliases", "tokens", "declared_in", "made_by_team"}},
      {"client show", "Show a client", run_request, {login_option()}, "GET /clients/{}"},
      {"client create", "Create a client, with no token yet", run_request,
       Options{positional("NAME", "The first part of its login", text, "name"),
               {"--vertical", "V", "Its vertical (default: that of [defaults])", text, "vertical"},
               {"--tenant", "T", "Its tenant (default: that of [defaults])", text, "tenant"}} + keys,
       "POST /clients"},
      {"client set", "Change the keys that are given", run_client_set,
       Options{login_option()} + keys + Options{reset_option()}, "PATCH /clients/{}"},
      {"client config", "Print its connection settings, with $TOKEN for its token", run_client_config,
       {login_option(), {"--for", "CLIENT", "A command line, or a properties file", text, "", true, {"kcat", "java", "librdkafka"}},
        {"--listener", "WHICH", "A listener's bind address, or a cluster (default: the first that serves it)"}},
       "GET /clients/{}/config"},
      {"client rights", "Show where its rights on a target come from", run_request,
       {login_option(), positional("TARGET", targets, text, "?target")}, "GET /clients/{}/rights"},
      {"client delete", "Delete a client, with its tokens and grants", run_request, {login_option()},
       "DELETE /clients/{}"},
      {"token", "Make and manage tokens"},
      {"token new", "Print a random token, then its verifier for a policy file", run_token_new,
       {positional("LOGIN", "The client's full login: name-vertical-tenant", text)}},
      {"token issue", "Give a client a token, which is printed this once", run_token_issue,
       {login_option(), {"--expires", "TIME", "A date or an RFC 3339 time", text, "expires"},
        {"--label", "TEXT", "What it is for", text, "label"}},
       "POST /clients/{}/tokens"},
      {"token list", "List a client's tokens", run_list, {login_option()}, "GET /clients/{}/tokens",
       {"id", "expires", "declared_in", "issued", "last_used", "label"}},
      {"token revoke", "Revoke a token", run_request, {login_option(), positional("ID", "From `token list`", text)},
       "DELETE /clients/{}/tokens/{}"},
      {"grant", "Manage rights beyond a client's home"},
      {"grant list", "List grants", run_list, {{"--login", "LOGIN", "Only this client's", text, "?login"}},
       "GET /grants", {"login", "target", "actions", "declared_in"}},
      {"grant add", "Add to a client's actions on a target", run_request,
       {login_option("login"), positional("TARGET", targets, text, "target"),
        positional("ACTION", "produce, consume or manage", list, "actions")},
       "POST /grants"},
      {"grant remove", "Remove a client's grant on a target", run_request,
       {login_option("?login"), positional("TARGET", targets, text, "?target")}, "DELETE /grants"},
      {"acl", "Look at the ACLs that teams' admins have made"},
      {"acl list", "List ACLs", run_list, {namespace_filter(), search_option()}, "GET /acls",
       {"namespace", "permission", "principal", "host", "operation", "resource", "pattern", "name"}},
      {"acl revoke", "Delete the ACLs that allow a principal anything; its denials stay", run_request,
       {positional("T/NS", "The namespace", space, "?namespace"),
        positional("PRINCIPAL", "As `acl list` shows it", text, "?principal")},
       "DELETE /acls"},
  };
}

std::vector<Command> limit_commands() {
  const Option tenant = positional("TENANT", "The tenant", text);
  const Option target = positional("TARGET", "tenant/*, tenant/namespace or a login", text, "target");
  const Option reason{"--reason", "TEXT", "Why, for the audit log", text, "reason"};
  Option throttled = quota_option("Such as produce_bytes_per_second=1MB,requests_per_second=100");
  throttled.required = true;
  return {
      {"defaults", "Manage the limits that namespaces and tenants inherit"},
      {"defaults show", "Show the default limits", run_request, {}, "GET /defaults"},
      {"defaults set", "Lay the limits that are given over the file's", run_request,
       {quota_option("Each namespace's, such as partitions=200,produce_bytes_per_second=10MB"), bounds_option(),
        {"--tenant-quota", "KEY=N,...", "Each tenant's, such as namespaces=10", table_of_quotas, "tenant_quota"},
        reset_option()},
       "PATCH /defaults"},
      {"defaults reset", "Go back to the file's [defaults]", run_request, {}, "DELETE /defaults"},
      {"tenant", "Manage tenants"},
      {"tenant list", "List tenants", run_list, {search_option()}, "GET /tenants",
       {"name", "usage/namespaces", "usage/clients", "quota", "declared_in"}},
      {"tenant show", "Show a tenant, with all that it has", run_tenant, {tenant}, "GET /tenants/{}"},
      {"tenant delete", "Offboard a tenant: its namespaces, clients, tokens, grants, ACLs and ontologies", run_tenant,
       {tenant, {"--purge", "", "Delete its topics, groups and subjects too", flag, "?purge"}, dry_run_option()},
       "DELETE /tenants/{}"},
      {"tenant set", "Change the keys that are given", run_request,
       {tenant, quota_option("Over all its namespaces, such as stored_bytes=1TiB,clients=200"),
        {"--share", "BOOL", "Whether its admins may give other tenants' clients rights on its topics", boolean, "share"},
        reset_option()},
       "PATCH /tenants/{}"},
      {"quota", "Look at quotas"},
      {"quota list", "List each quota beside its use", run_list, {search_option()}, "GET /quotas",
       {"target", "key", "value", "used", "holding"}},
      {"top", "Show who uses the most now, over all replicas", run_top,
       {{"--by", "WHAT", "What to rank (default: namespace)", text, "?by", false, {"namespace", "client", "topic"}},
        {"--limit", "N", "At most this many rows (default: 200)", number, "?limit"}},
       "GET /top"},
      {"usage", "Show what each team has used, by default this month", run_usage,
       {{"--from", "TIME", "Such as 2027-01-01 or 2027-01-01T12:00:00Z (default: the month's start in UTC)", moment, "?from"},
        {"--to", "TIME", "The end, which is left out (default: now)", moment, "?to"},
        {"--by", "WHAT", "What a row is (default: namespace)", text, "?by", false,
         {"tenant", "namespace", "client", "day", "hour"}},
        {"--tenant", "T", "Only this tenant's", text, "?tenant"}, namespace_filter(),
        {"--csv", "", "Print CSV", flag}},
       "GET /usage"},
      {"suspend", "Shut a tenant, a namespace or a client out until `resume`", run_request,
       {target, {"--reason", "TEXT", "Why, for its clients and the audit log", text, "reason"}}, "POST /suspend"},
      {"throttle", "Override quotas of a tenant, a namespace or a client", run_request,
       {target, throttled, {"--for", "DURATION", "Such as 90s, 15m or 2h (default: until `resume`)", text, "for"},
        reason},
       "POST /throttle"},
      {"resume", "End a target's suspension and throttles", run_request, {target, reason}, "POST /resume"},
      {"restriction", "Look at suspensions and throttles"},
      {"restriction list", "List the suspensions and throttles in force", run_list, {search_option()},
       "GET /restrictions", {"target", "kind", "key", "value", "by", "until", "reason"}},
  };
}

std::vector<Command> policy_commands() {
  return {
      {"failover", "See and override which cluster takes a failover listener's writes"},
      {"failover status", "Show each failover listener's cluster, and the health of all", run_failover_status, {},
       "GET /failover"},
      {"failover to", "Keep failover listeners on one cluster, even while it is down", run_request,
       {positional("CLUSTER", "One of theirs", text, "cluster")}, "PUT /failover"},
      {"failover auto", "Leave the choice to the listeners again", run_request, {}, "DELETE /failover"},
      {"listing", "Choose the namespaces that clients see listed"},
      {"listing show", "Show the listing", run_request, {}, "GET /listing"},
      {"listing set", "Stand in for the file's [listing]", run_request,
       {positional("T/NS", "Namespaces or tenant/*, with commas; \"\" for none", list, "namespaces"),
        {"--granted", "BOOL", "Also list every namespace in which a client has a right", boolean, "granted"}},
       "PUT /listing"},
      {"listing reset", "Go back to the file's [listing]", run_request, {}, "DELETE /listing"},
      {"ontology", "Manage ontologies"},
      {"ontology list", "List ontologies", run_list, {search_option()}, "GET /ontologies",
       {"namespace", "name", "input_topic", "notification_topic", "declared_in"}},
      {"ontology create", "Create an ontology and its topics", run_request,
       {positional("T/NS/NAME", "The ontology", qualified, "name"),
        {"--input", "BOOL", "Whether it has an input topic (default: true)", boolean, "input"},
        {"--notification", "BOOL", "Whether it has a notification topic (default: true)", boolean, "notification"},
        {"--schema", "FILE", "A JSON Schema that its records must meet", file, "schema_json"},
        {"--schema-json", "TEXT", "The same, given here", text, "schema_json"}},
       "POST /ontologies"},
      {"ontology delete", "Delete an ontology; its topics stay", run_request,
       {positional("T/NS/NAME", "The ontology", qualified)}, "DELETE /ontologies/{}"},
      {"policy", "Work with the whole policy"},
      {"policy export", "Print the files and live changes as one policy file", run_export, {}, "GET /policy"},
      {"policy plan", "Show what policy files would change; status 1 if they would be refused", run_plan,
       {{"--config", "FILE", "The policy file, whose secrets are not needed (default: TENANTRY_CONFIG)"}},
       "POST /policy/plan"},
      {"policy drift", "List what is live and not in the files; status 1 if there is any", run_drift, {search_option()},
       "GET /policy/drift", {"kind", "name", "detail"}},
  };
}
// clang-format on

}  // namespace

std::optional<std::string> Arguments::find(std::string_view name, const char* variable) const {
  if (const auto found = values.find(name); found != values.end()) return found->second.back();
  return variable == nullptr ? std::nullopt : environment_variable(variable);
}

const std::vector<Option>& server_options() {
  static const Options options{
      {"--server", "URL",
       "The proxy's admin address (default: TENANTRY_SERVER); the token is in TENANTRY_TOKEN"},
      {"--ca", "FILE", "The authorities to trust for https (default: TENANTRY_CA, or the system's)"},
      {"--json", "", "Print JSON", flag}};
  return options;
}

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    for (const auto part : {local_commands, namespace_commands, topic_commands, client_commands,
                            limit_commands, policy_commands}) {
      for (Command& command : part()) {
        if (!command.route.empty()) command.options = command.options + server_options();
        all.push_back(std::move(command));
      }
    }
    return all;
  }();
  return commands;
}

}  // namespace tenantry
