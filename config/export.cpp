#include "config/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <set>

#include "config/document/secrets.h"
#include "config/document/toml_text.h"
#include "config/sections/clients.h"
#include "config/sections/policy_keys.h"
#include "config/sections/sections.h"
#include "config/sections/team_tables.h"
#include "config/sections/tenants.h"
#include "tenancy/limit_layers.h"

namespace tenantry {

struct Declarations {
  std::string deployment;  // as TOML, the tables that no live change can alter, less the operators
  Json tables;             // the same as they are written, with no secret
};

namespace {

using Names = std::set<std::string, std::less<>>;

/// Names the variables that stand in for secrets that a file gives as `plain`.
class Variables {
 public:
  /// Keeps a name from being given to another secret.
  void reserve(std::string name) { taken_.insert(std::move(name)); }

  /// `path` is the secret's place in the policy, such as `cluster.main.password`.
  std::string add(std::string_view path) {
    std::string stem = "TENANTRY_" + boost::to_upper_copy(std::string(path));
    std::ranges::replace_if(
        stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    std::string name = stem;
    for (int number = 2; !taken_.insert(name).second; ++number) name = fmt::format("{}_{}", stem, number);
    names_.insert(name);
    return name;
  }

  std::string comment() const {
    std::string text;
    if (!names_.empty())
      text =
          "# It holds no secret of a cluster or an issuer. Before it is loaded, put them in these "
          "variables:\n";
    for (const std::string& name : names_) text += fmt::format("#   {}\n", name);
    return text;
  }

 private:
  Names taken_;
  Names names_;
};

std::string value_of(const Setting& field, std::string_view section, Variables& variables);

TomlTable members_of(const Setting& table, std::string_view section, Variables& variables) {
  TomlTable members;
  for (const Setting& entry : table.entries()) {
    if (entry.key() == "plain") {
      members.add_text("env", variables.add(fmt::format("{}.{}", section, table.key())));
    } else {
      members.add(entry.key(), value_of(entry, section, variables));
    }
  }
  return members;
}

/// A checked value of the deployment's tables, with paths made absolute and no secret.
std::string value_of(const Setting& field, std::string_view section, Variables& variables) {
  if (field.is<Node::Table>()) return members_of(field, section, variables).on_one_line();
  if (field.is<int64_t>()) return std::to_string(std::get<int64_t>(field.node().value));
  if (field.is<bool>()) return fmt::format("{}", std::get<bool>(field.node().value));
  if (field.is<Node::List>()) {
    std::string list;
    for (const Setting& item : field.items())
      list += (list.empty() ? "" : ", ") + value_of(item, section, variables);
    return '[' + list + ']';
  }
  const std::string text = field.text().value_or("");
  const Words path_keys{"ca", "certificate", "key", "client_ca", "token_ca", "file", "cache"};
  const bool is_path = std::ranges::find(path_keys, field.key()) != path_keys.end() ||
                       (field.key() == "jwks" && text.find("://") == std::string::npos);
  return toml_text(is_path ? std::filesystem::absolute(field.path().value_or(text)).string() : text);
}

Json as_written(const Setting& field) {
  if (field.is<int64_t>()) return std::get<int64_t>(field.node().value);
  if (field.is<bool>()) return std::get<bool>(field.node().value);
  if (field.is<std::string>()) return field.text().value_or("");
  if (field.is<Node::Table>() && (field["plain"] || field[withheld_key])) return "a secret";
  Json json = field.is<Node::List>() ? Json::array() : Json::object();
  for (const Node& child : field.node().children)
    (json.is_array() ? json.emplace_back() : json[child.key]) = as_written({&child, field.report()});
  return json;
}

Json tables_as_written(const Documents& documents) {
  Json tables;
  for (const Setting& table : documents.named("cluster")) tables["cluster"][table.key()] = as_written(table);
  for (const char* key : {"listener", "oauth"}) {
    int number = 0;
    for (const Setting& table : documents.repeated(key))
      tables[key][std::to_string(++number)] = as_written(table);
  }
  for (const char* key : {"server", "limits", "audit", "admin", "state", "usage", "schema_registry"}) {
    if (const Setting table = documents.first(key)) tables[key][""] = as_written(table);
  }
  return tables;
}

/// The keys that differ from those of `blank`, or all that have a value if it is null. `path` is the table's.
/// It gives the lines under the header, and then the tables that stand for objects of their own.
template <typename Object>
std::string toml_of(const KeyTable<Object>& keys, const Object& object, const Object* blank,
                    const std::string& path) {
  TomlTable members;
  std::string tables;
  for (const PolicyKey<Object>& row : keys.rows()) {
    const Json value = row.codec.write(object);
    if (value.is_null() || (blank != nullptr && !row.has(names_object) && value == row.codec.write(*blank)))
      continue;
    if (value.is_object() && value.empty()) continue;
    if (row.has(only_in_files) && value.is_object()) {
      tables += TomlTable(value).under(fmt::format("[{}.{}]", path, row.name));
    } else {
      members.add(row.name, row.codec.write_toml ? row.codec.write_toml(object) : toml_value(value));
    }
  }
  return members.lines() + tables;
}

std::string toml_of(Namespace space, const Policy& policy, const Names& homes) {
  // A file may not name one topic twice, so an adoption that a pin has overruled is left out.
  std::erase_if(space.adopt.at(static_cast<size_t>(Kind::topic)), [&](const NamePattern& pattern) {
    return !pattern.is_stem &&
           policy.owner_of(Kind::topic, ClusterNameView(pattern.text)).pinned_as != nullptr;
  });
  const std::string path = "namespace." + toml_text(space.id());
  const Namespace blank = blank_namespace(space.tenant, space.name, policy.spec());
  const std::string keys = toml_of(namespace_keys(), space, &blank, path);
  // Declaring a plain home would put it beyond the reach of live changes.
  if (keys.empty() && space.declared_in.empty() && homes.contains(space.id())) return {};
  return fmt::format("\n[{}]\n{}", path, keys);
}

std::string toml_of(const Client& client) {
  const Client blank = blank_client(client);
  return "\n[[client]]\n" + toml_of(client_keys(), client, &blank, "client");
}

std::string toml_of(const KeyTable<SharedSpec>& keys, const SharedSpec& spec, const std::string& name) {
  return fmt::format("\n[{}]\n{}", name, toml_of<SharedSpec>(keys, spec, nullptr, name));
}

std::string toml_of(const Operator& user) {
  TomlTable table;
  table.add_text("name", user.name).add_text("role", role_names.at(static_cast<size_t>(user.role)));
  if (!user.tenant.empty()) table.add_text("tenant", user.tenant);
  return table.add("tokens", toml_of_tokens(user.tokens)).under("[[operator]]");
}

/// A file may not hold more of a tenant than its quota, so one that was lowered below that is raised to it.
std::string tenants_of(const Policy& policy) {
  const SharedSpec spec{.default_tenant_quota = policy.spec().default_tenant_quota,
                        .tenants = policy.spec().tenants};
  std::string text;
  for (const auto& [name, size] : count_by_tenant(policy.spec(), policy.clients())) {
    const auto declared = spec.tenants.find(name);
    Tenant tenant = declared != spec.tenants.end() ? declared->second : Tenant{};
    const Quota given = tenant.quota;
    const Quota most = LimitLayers(spec, name).effective_quota();
    if (most.namespaces && *most.namespaces < size.namespaces) tenant.quota.namespaces = size.namespaces;
    if (most.clients && *most.clients < size.clients) tenant.quota.clients = size.clients;
    if (declared == spec.tenants.end() && tenant.quota == given) continue;
    const std::string path = "tenant." + toml_key(name);
    text +=
        fmt::format("\n[{}]\n{}{}", path, tenant.quota == given ? "" : "# Raised to what the tenant has.\n",
                    toml_of<Tenant>(tenant_keys(), tenant, nullptr, path));
  }
  return text;
}

/// As comments: in a file, `resume` could not end them.
std::string restrictions_of(const SharedSpec& spec) {
  if (spec.restrictions.empty()) return {};
  std::string text = "# These are in force, and no file can hold them. After a restore, impose them again:\n";
  for (const auto& [target, one] : spec.restrictions) {
    text += one.is_suspension() ? fmt::format("#   suspend {}", target)
                                : fmt::format("#   throttle {} --quota {}={}", target, one.key, one.value);
    text += fmt::format("{}{}\n", one.until ? " (for a time)" : "",
                        one.reason.empty() ? "" : ": " + toml_text(one.reason));
  }
  return text;
}

/// It names the topic, since a restore gives the state a new one, from which the default would follow.
std::string toml_of(const UsageConfig& usage) {
  TomlTable table;
  table.add_text("topic", usage.topic);
  table.add("interval_seconds", std::to_string(usage.interval.count()));
  table.add("keep_days", std::to_string(usage.keep.count()));
  table.add("shared_quotas", usage.shared_quotas ? "true" : "false");
  return table.under("[usage]");
}

std::string unowned_of(const Policy& policy) {
  TomlTable table;
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    std::vector<std::string> names = policy.spec().unowned.at(index);
    std::erase_if(names, [&](const std::string& name) {
      return policy.owner_of(kind, ClusterNameView(name)).space != nullptr;
    });
    if (!names.empty()) table.add(kind_keys.at(index), toml_value(names));
  }
  return table.empty() ? "" : table.under("[unowned]");
}

}  // namespace

std::shared_ptr<const Declarations> keep_declarations(const Documents& documents) {
  std::string text;
  Variables variables;
  const std::vector<Setting> clusters = documents.named("cluster");
  for (const Setting& table : clusters) {
    for (const Setting& entry : table["sasl"].entries()) variables.reserve(entry["env"].text().value_or(""));
  }
  for (const Setting& table : documents.repeated("oauth")) {
    for (const std::string_view key : {"jwks_token", "console_client_secret"})
      variables.reserve(table[key]["env"].text().value_or(""));
  }
  variables.reserve(documents.first("schema_registry")["password"]["env"].text().value_or(""));
  for (const Setting& table : clusters) {
    text += members_of(table, "cluster." + table.key(), variables)
                .under(fmt::format("[cluster.{}]", toml_key(table.key())));
  }
  for (const Setting& table : documents.repeated("listener"))
    text += members_of(table, "listener", variables).under("[[listener]]");
  const std::vector<Setting> issuers = documents.repeated("oauth");
  for (const Setting& table : issuers)
    text += members_of(table, "oauth", variables).under(issuers.size() == 1 ? "[oauth]" : "[[oauth]]");
  for (const std::string_view key : {"server", "limits", "audit", "admin", "state", "schema_registry"}) {
    if (const Setting table = documents.first(key))
      text += members_of(table, key, variables).under(fmt::format("[{}]", key));
  }
  return std::make_shared<const Declarations>(
      Declarations{variables.comment() + text, tables_as_written(documents)});
}

Json deployment_tables_of(const Config& config) {
  return config.declarations ? config.declarations->tables : Json();
}

std::string export_policy(const Config& config) {
  const Policy& policy = *config.policy;
  const SharedSpec& spec = policy.spec();
  std::string text = "# An exported Tenantry policy. Keep it as private as the policy files.\n";
  text += restrictions_of(spec);
  if (config.declarations) text += config.declarations->deployment;
  if (config.usage) text += toml_of(*config.usage);
  for (const Operator& user : config.operators) text += toml_of(user);
  text += toml_of(defaults_keys(), spec, "defaults") + toml_of(listing_keys(), spec, "listing") +
          unowned_of(policy) + tenants_of(policy);
  Names homes;
  for (const Client& client : policy.clients()) homes.insert(client.home);
  for (const Namespace& space : spec.namespaces) text += toml_of(space, policy, homes);
  for (const Client& client : policy.clients()) text += toml_of(client);
  return text + export_teams(policy);
}

}  // namespace tenantry
