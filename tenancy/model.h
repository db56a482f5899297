// What a policy declares: namespaces, clients and who may do what. Plain data.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/quota.h"
#include "tenancy/rights.h"
#include "tenancy/token.h"

namespace tenantry {

/// The kinds of name that tenants share: three on a cluster, and a schema registry's subjects.
enum class Kind : uint8_t { topic, group, transaction, subject };
inline constexpr std::array kafka_kinds{Kind::topic, Kind::group, Kind::transaction};
inline constexpr std::array all_kinds{Kind::topic, Kind::group, Kind::transaction, Kind::subject};

/// A whole name, or every name that starts with a stem (written `stem*`).
struct NamePattern {
  std::string text;
  bool is_stem = false;

  bool matches(std::string_view name) const { return is_stem ? name.starts_with(text) : name == text; }
  std::string written() const { return is_stem ? text + '*' : text; }
  bool operator==(const NamePattern&) const = default;
};

/// The values a tenant may give a topic setting: a range of numbers, or a list of words.
struct SettingBound {
  std::optional<int64_t> min;
  std::optional<int64_t> max;
  std::optional<std::vector<std::string>> allowed;
  std::optional<std::string> default_value;  // for a topic that leaves the setting out

  /// Such a bound only lifts an inherited one.
  bool is_unlimited() const { return !min && !max && !allowed; }
  bool operator==(const SettingBound&) const = default;
};
using SettingBounds = std::map<std::string, SettingBound, std::less<>>;

/// Bounds a new topic's replication factor, which Kafka does not count among a topic's settings.
inline constexpr std::string_view replication_factor_setting = "replication.factor";

/// An input topic and a notification topic. With both on, a relay carries records from one to the other.
struct Ontology {
  std::string name;
  bool input = true;
  bool notification = true;
  std::string schema;       // a JSON Schema's text; empty for none
  std::string declared_in;  // a policy file, or empty for one that was made live
  std::string input_topic;
  std::string notification_topic;
  std::string error_topic;

  bool is_relayed() const { return input && notification; }
  std::vector<std::string> topics() const {
    if (is_relayed()) return {input_topic, notification_topic, error_topic};
    if (input) return {input_topic};
    if (notification) return {notification_topic};
    return {};
  }
  bool operator==(const Ontology&) const = default;
};

struct OntologyPrefixes {
  std::string input = "ONTOLOGY";
  std::string notification = "ONTOLOGY_OUTPUT";
  std::string error = "ERROR";
};

/// The topic that an alias stands for. Neither it nor its namespace need exist.
struct AliasTarget {
  std::string space;  // a namespace id, never that of the alias
  std::string local_name;

  std::string written() const { return space + '/' + local_name; }
  bool operator==(const AliasTarget&) const = default;
};

struct NamespaceIndex;

/// What holds for a namespace, with the defaults and the restrictions folded in.
struct EffectiveLimits {
  Quota quota;
  Quota tenant_quota;
  SettingBounds topic_settings;
  bool is_suspended = false;  // itself, or its tenant
};

struct Namespace {
  std::string tenant;
  std::string name;
  std::string prefix;
  std::string app_id;  // empty for none
  bool dots_are_local = false;
  bool active = true;
  Rights everyone;
  std::array<std::vector<NamePattern>, all_kinds.size()> adopt;  // indexed by Kind
  Quota quota;  // this and the next as declared; `effective` has what holds
  SettingBounds topic_settings;
  std::vector<std::string> clusters;  // where its topics live, with the default filled in
  std::vector<Ontology> ontologies;
  /// From local name to cluster name, for topics that are its own whatever the prefixes say. An ontology's
  /// are among them.
  std::map<std::string, std::string, std::less<>> pins;
  std::string declared_in;  // a policy file; empty for one that was made live, or exists only as a home
  /// Names that are local to the clients at home here, whatever dots they hold.
  std::vector<NamePattern> local_names;
  /// What those clients may call topics elsewhere.
  std::map<std::string, AliasTarget, std::less<>> topic_aliases;
  std::shared_ptr<const NamespaceIndex> index;  // this and the next are set by the Policy that holds it
  EffectiveLimits effective;

  /// Whether clients can use its names.
  bool is_open() const { return active && !effective.is_suspended; }
  bool lives_on(std::string_view cluster) const {
    return std::ranges::find(clusters, cluster) != clusters.end();
  }
  std::string id() const { return tenant + '/' + name; }
  std::string default_prefix() const { return tenant + '.' + name + '.'; }
  const std::vector<NamePattern>& adopted(Kind kind) const { return adopt.at(static_cast<size_t>(kind)); }
};

/// `tenant/name`, or `tenant/*` when the name is absent.
struct NamespacePattern {
  std::string tenant;
  std::optional<std::string> name;

  bool matches(const Namespace& space) const {
    return space.tenant == tenant && (!name || space.name == *name);
  }
  std::string written() const { return tenant + '/' + name.value_or("*"); }
  bool operator==(const NamespacePattern&) const = default;
};

struct Grant {
  NamespacePattern spaces;
  std::optional<NamePattern> topics;  // local names; absent for the whole namespace
  Rights rights;
  std::string declared_in;  // a policy file, or empty for one that was made live

  /// As a policy writes it.
  std::string target() const {
    return topics ? spaces.written() + '/' + topics->written() : spaces.written();
  }
};

struct Client {
  std::string name;
  std::string vertical;
  std::string tenant;
  std::vector<std::string> aliases;
  std::string home;  // a namespace id
  Rights rights = Rights::all();
  std::vector<Grant> grants;
  std::vector<Token> tokens;
  bool uses_cluster_names = false;
  std::string declared_in;  // a policy file, or empty for one that was made live
  Quota quota;              // as declared
  std::string subject;      // of the JWT from which an OAuth rule has made it; empty for a declared one
  /// The only ones of its home's that it may use or see; absent for all.
  std::optional<std::vector<NamePattern>> groups;
  std::optional<std::vector<NamePattern>> transactional_ids;
  bool is_admin = false;
  bool is_observer = false;
  bool is_team_user = false;  // made by its home's admins, and not declared

  std::string login() const { return subject.empty() ? name + '-' + vertical + '-' + tenant : subject; }
};

/// A tenant's table. A tenant needs none to exist.
struct Tenant {
  Quota quota;
  std::string declared_in;  // a policy file, or empty for one that was made live
  bool may_share = false;
};

/// All of a policy but its clients.
struct SharedSpec {
  std::string default_tenant = "public";
  std::string default_vertical = "default";
  std::vector<std::string> default_clusters;
  OntologyPrefixes ontology_prefixes;
  std::vector<NamespacePattern> listing;
  bool list_granted = false;
  std::vector<Namespace> namespaces;  // every home among them
  /// Cluster names that belong to nobody whatever the prefixes say, indexed by Kind.
  std::array<std::vector<std::string>, all_kinds.size()> unowned;
  Quota default_quota;
  Quota default_tenant_quota;
  SettingBounds default_topic_settings;
  std::map<std::string, Tenant, std::less<>> tenants;
  std::multimap<std::string, Restriction, std::less<>> restrictions;  // by target
};

class Teams;

struct PolicySpec : SharedSpec {
  std::vector<Client> clients;
  std::shared_ptr<const Teams> teams{};  // null if no home has one
};

}  // namespace tenantry
