#include "config/export.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "config/document/toml_text.h"
#include "config/sections/namespaces.h"
#include "config/sections/sections.h"

namespace tenantry {

struct Declarations {
  std::string deployment;  // as TOML, the tables that no live change can alter, less the operators
};

namespace {

using Names = std::set<std::string, std::less<>>;

/// Names the variables that stand in for secrets that a file gives as `plain`.
class Variables {
 public:
  /// `path` is the secret's place in the policy, such as `cluster.main.password`.
  std::string add(std::string_view path) {
    std::string stem = "TENANTRY_";
    for (const char c : path) {
      const bool is_kept = (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
      stem += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : is_kept ? c : '_';
    }
    std::string name = stem;
    for (int number = 2; !names_.insert(name).second; ++number) name = fmt::format("{}_{}", stem, number);
    return name;
  }

  std::string comment() const {
    std::string text;
    if (!names_.empty())
      text = "# It holds no cluster's secret. Before it is loaded, put them in these variables:\n";
    for (const std::string& name : names_) text += fmt::format("#   {}\n", name);
    return text;
  }

 private:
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
  const Words path_keys{"ca", "certificate", "key", "client_ca", "file"};
  const bool is_path = std::ranges::find(path_keys, field.key()) != path_keys.end() ||
                       (field.key() == "jwks" && text.find("://") == std::string::npos);
  return toml_text(is_path ? std::filesystem::absolute(field.path().value_or(text)).string() : text);
}

std::string list_of(Rights rights) {
  std::vector<std::string> names;
  for (const Action action : all_actions) {
    if (rights.has(action)) names.emplace_back(name_of(action));
  }
  return toml_list(names);
}

std::string list_of(const std::vector<Token>& tokens) {
  std::string list;
  for (const Token& token : tokens) {
    std::string item = toml_text(token.verifier());
    if (token.expires) {
      const std::tm time = fmt::gmtime(std::chrono::system_clock::to_time_t(*token.expires));
      item = fmt::format("{{ verifier = {}, expires = {:%FT%TZ} }}", item, time);
    }
    list += fmt::format("\n  {},", item);
  }
  return '[' + list + "\n]";
}

void add_number(TomlTable& table, std::string_view key, std::optional<int64_t> number) {
  if (number) table.add(key, std::to_string(*number));
}

TomlTable table_of(const Quota& quota) {
  TomlTable table;
  add_number(table, "produce_bytes_per_second", quota.produce_bytes_per_second);
  add_number(table, "fetch_bytes_per_second", quota.fetch_bytes_per_second);
  add_number(table, "connections", quota.connections);
  add_number(table, "topics", quota.topics);
  add_number(table, "partitions", quota.partitions);
  return table;
}

TomlTable settings_of(const Namespace& space) {
  TomlTable settings;
  for (const auto& [name, bound] : space.topic_settings) {
    TomlTable table;
    add_number(table, "min", bound.min);
    add_number(table, "max", bound.max);
    if (bound.allowed) table.add("allowed", toml_list(*bound.allowed));
    if (bound.default_value) table.add_text("default", *bound.default_value);
    settings.add(name, table);
  }
  return settings;
}

/// A file may not name one topic twice, so an adoption that a pin has overruled is left out.
TomlTable adoptions_of(const Namespace& space, const Policy& policy) {
  TomlTable table;
  for (const Kind kind : all_kinds) {
    std::vector<std::string> names;
    for (const NamePattern& pattern : space.adopted(kind)) {
      if (pattern.is_stem || policy.owner_of(kind, pattern.text).pinned_as == nullptr)
        names.push_back(pattern.written());
    }
    if (!names.empty()) table.add(kind_keys.at(static_cast<size_t>(kind)), toml_list(names));
  }
  return table;
}

/// The tables within a namespace's: its ontologies, and the pins that they do not account for.
std::string pins_of(const Namespace& space, std::string_view path) {
  TomlTable ontologies;
  Names accounted;
  for (const Ontology& ontology : space.ontologies) {
    TomlTable table;
    table.add("input", fmt::format("{}", ontology.input));
    table.add("notification", fmt::format("{}", ontology.notification));
    if (!ontology.schema.empty()) table.add_text("schema_json", ontology.schema);
    ontologies.add(ontology.name, table);
    for (std::string& topic : ontology.topics()) accounted.insert(std::move(topic));
  }
  TomlTable pins;
  for (const auto& [local_name, topic] : space.pins) {
    if (!accounted.contains(topic)) pins.add_text(local_name, topic);
  }
  return (ontologies.empty() ? "" : ontologies.under(fmt::format("[{}.ontology]", path))) +
         (pins.empty() ? "" : pins.under(fmt::format("[{}.pins]", path)));
}

std::string text_of(const Namespace& space, const Policy& policy, const Names& homes) {
  TomlTable table;
  if (space.prefix != space.default_prefix()) table.add_text("prefix", space.prefix);
  if (!space.app_id.empty()) table.add_text("app_id", space.app_id);
  if (space.dots_are_local) table.add_text("dotted_names", "local");
  std::vector<std::string> local_names;
  std::ranges::transform(space.local_names, std::back_inserter(local_names), &NamePattern::written);
  if (!local_names.empty()) table.add("local_names", toml_list(local_names));
  TomlTable aliases;
  for (const auto& [name, target] : space.topic_aliases) aliases.add_text(name, target.written());
  table.add("topic_aliases", aliases);
  if (space.everyone.any()) table.add("everyone", list_of(space.everyone));
  if (!space.active) table.add("active", "false");
  if (space.clusters != policy.spec().default_clusters) table.add("clusters", toml_list(space.clusters));
  table.add("adopt", adoptions_of(space, policy)).add("quota", table_of(space.quota));
  table.add("topic_settings", settings_of(space));

  const std::string path = "namespace." + toml_text(space.id());
  const std::string pins = pins_of(space, path);
  // Declaring a plain home would put it beyond the reach of live changes.
  if (table.empty() && pins.empty() && space.declared_in.empty() && homes.contains(space.id())) return {};
  return table.under('[' + path + ']') + pins;
}

std::string text_of(const Client& client) {
  TomlTable table;
  table.add_text("name", client.name).add_text("vertical", client.vertical).add_text("tenant", client.tenant);
  if (client.home != client.tenant + '/' + client.vertical) table.add_text("home", client.home);
  if (!client.aliases.empty()) table.add("aliases", toml_list(client.aliases));
  if (client.uses_cluster_names) table.add_text("names", "cluster");
  if (client.rights != Rights::all()) table.add("rights", list_of(client.rights));
  std::map<std::string, Rights> by_target;
  for (const Grant& grant : client.grants) by_target[grant.target()] |= grant.rights;
  TomlTable grants;
  for (const auto& [target, rights] : by_target) grants.add(target, list_of(rights));
  table.add("grants", grants);
  if (!client.tokens.empty()) table.add("tokens", list_of(client.tokens));
  return table.under("[[client]]");
}

std::string text_of(const Operator& person) {
  TomlTable table;
  table.add_text("name", person.name).add_text("role", role_names.at(static_cast<size_t>(person.role)));
  if (!person.tenant.empty()) table.add_text("tenant", person.tenant);
  return table.add("tokens", list_of(person.tokens)).under("[[operator]]");
}

std::string defaults_of(const PolicySpec& spec) {
  TomlTable table;
  table.add_text("tenant", spec.default_tenant).add_text("vertical", spec.default_vertical);
  if (!spec.default_clusters.empty()) table.add("clusters", toml_list(spec.default_clusters));
  TomlTable prefixes;
  prefixes.add_text("input", spec.ontology_prefixes.input);
  prefixes.add_text("notification", spec.ontology_prefixes.notification);
  prefixes.add_text("error", spec.ontology_prefixes.error);
  return table.add("ontology_prefixes", prefixes).under("[defaults]");
}

std::string listing_of(const PolicySpec& spec) {
  std::vector<std::string> patterns;
  patterns.reserve(spec.listing.size());
  for (const NamespacePattern& pattern : spec.listing) patterns.push_back(pattern.written());
  TomlTable table;
  table.add("namespaces", toml_list(patterns)).add("granted", fmt::format("{}", spec.list_granted));
  return table.under("[listing]");
}

std::string unowned_of(const Policy& policy) {
  TomlTable table;
  for (const Kind kind : all_kinds) {
    const auto index = static_cast<size_t>(kind);
    std::vector<std::string> names = policy.spec().unowned.at(index);
    std::erase_if(names,
                  [&](const std::string& name) { return policy.owner_of(kind, name).space != nullptr; });
    if (!names.empty()) table.add(kind_keys.at(index), toml_list(names));
  }
  return table.empty() ? "" : table.under("[unowned]");
}

}  // namespace

std::shared_ptr<const Declarations> keep_declarations(const Documents& documents) {
  std::string text;
  Variables variables;
  for (const Setting& table : documents.named("cluster")) {
    text += members_of(table, "cluster." + table.key(), variables)
                .under(fmt::format("[cluster.{}]", toml_key(table.key())));
  }
  for (const Setting& table : documents.repeated("listener"))
    text += members_of(table, "listener", variables).under("[[listener]]");
  for (const std::string_view key : {"server", "limits", "audit", "oauth", "admin", "state"}) {
    if (const Setting table = documents.first(key))
      text += members_of(table, key, variables).under(fmt::format("[{}]", key));
  }
  return std::make_shared<const Declarations>(Declarations{variables.comment() + text});
}

std::string export_policy(const Config& config) {
  const Policy& policy = *config.policy;
  const PolicySpec& spec = policy.spec();
  std::string text = "# An exported Tenantry policy. Keep it as private as the policy files.\n";
  if (config.declarations) text += config.declarations->deployment;
  for (const Operator& person : config.operators) text += text_of(person);
  text += defaults_of(spec) + listing_of(spec) + unowned_of(policy);
  Names homes;
  for (const Client& client : spec.clients) homes.insert(client.home);
  for (const Namespace& space : spec.namespaces) text += text_of(space, policy, homes);
  for (const Client& client : spec.clients) text += text_of(client);
  return text;
}

}  // namespace tenantry
