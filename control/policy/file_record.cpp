#include "control/policy/file_record.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace tenantry {
namespace {

using Object = nlohmann::json;

constexpr std::string_view version_note = "files/version";
/// Escaping may double it, and it must still fit a record.
constexpr size_t part_size = 400'000;

std::string part_note(size_t index) {
  return fmt::format("files/{}", index);
}

Object written(Rights rights) {
  Object actions = Object::array();
  for (const Action action : all_actions) {
    if (rights.has(action)) actions.push_back(std::string(name_of(action)));
  }
  return actions;
}

Rights rights_in(const Object& actions) {
  Rights rights;
  for (const Object& name : actions) {
    for (const Action action : all_actions) {
      if (name.get<std::string>() == name_of(action)) rights |= Rights{action};
    }
  }
  return rights;
}

Object written(const std::vector<NamePattern>& patterns) {
  Object texts = Object::array();
  for (const NamePattern& pattern : patterns) texts.push_back(pattern.written());
  return texts;
}

NamePattern pattern_in(const Object& value) {
  auto text = value.get<std::string>();
  const bool is_stem = text.ends_with('*');
  if (is_stem) text.pop_back();
  return {std::move(text), is_stem};
}

std::vector<NamePattern> patterns_in(const Object& texts) {
  std::vector<NamePattern> patterns;
  for (const Object& text : texts) patterns.push_back(pattern_in(text));
  return patterns;
}

Object written(const Namespace& space) {
  Object adopt = Object::array();
  for (const Kind kind : all_kinds) adopt.push_back(written(space.adopted(kind)));
  Object aliases = Object::object();
  for (const auto& [alias, target] : space.topic_aliases)
    aliases[alias] = Object::array({target.space, target.local_name});
  return {{"tenant", space.tenant},
          {"name", space.name},
          {"prefix", space.prefix},
          {"app_id", space.app_id},
          {"dots_are_local", space.dots_are_local},
          {"local_names", written(space.local_names)},
          {"topic_aliases", aliases},
          {"active", space.active},
          {"everyone", written(space.everyone)},
          {"adopt", adopt},
          {"pins", space.pins},
          {"declared", !space.declared_in.empty()}};
}

Namespace namespace_of(const Object& object) {
  Namespace space;
  object.at("tenant").get_to(space.tenant);
  object.at("name").get_to(space.name);
  object.at("prefix").get_to(space.prefix);
  object.at("app_id").get_to(space.app_id);
  object.at("dots_are_local").get_to(space.dots_are_local);
  space.local_names = patterns_in(object.at("local_names"));
  for (const auto& alias : object.at("topic_aliases").items()) {
    space.topic_aliases[alias.key()] = {alias.value().at(0).get<std::string>(),
                                        alias.value().at(1).get<std::string>()};
  }
  object.at("active").get_to(space.active);
  space.everyone = rights_in(object.at("everyone"));
  for (size_t index = 0; index < all_kinds.size(); ++index)
    space.adopt.at(index) = patterns_in(object.at("adopt").at(index));
  for (const auto& pin : object.at("pins").items()) pin.value().get_to(space.pins[pin.key()]);
  if (object.at("declared").get<bool>()) space.declared_in = "the last policy files";
  return space;
}

Object written(const Client& client) {
  Object grants = Object::array();
  for (const Grant& grant : client.grants) {
    grants.push_back(Object::array({grant.spaces.tenant, grant.spaces.name.value_or(""),
                                    grant.topics ? grant.topics->written() : "", written(grant.rights)}));
  }
  return {{"name", client.name},     {"vertical", client.vertical},
          {"tenant", client.tenant}, {"aliases", client.aliases},
          {"home", client.home},     {"rights", written(client.rights)},
          {"grants", grants},        {"cluster_names", client.uses_cluster_names}};
}

Client client_of(const Object& object) {
  Client client{.declared_in = "the last policy files"};
  object.at("name").get_to(client.name);
  object.at("vertical").get_to(client.vertical);
  object.at("tenant").get_to(client.tenant);
  object.at("aliases").get_to(client.aliases);
  object.at("home").get_to(client.home);
  client.rights = rights_in(object.at("rights"));
  object.at("cluster_names").get_to(client.uses_cluster_names);
  for (const Object& parts : object.at("grants")) {
    Grant grant{.spaces = {parts.at(0).get<std::string>()}, .rights = rights_in(parts.at(3))};
    if (auto name = parts.at(1).get<std::string>(); !name.empty()) grant.spaces.name = std::move(name);
    if (!parts.at(2).get<std::string>().empty()) grant.topics = pattern_in(parts.at(2));
    client.grants.push_back(std::move(grant));
  }
  return client;
}

}  // namespace

std::string outline_of(const Policy& policy) {
  const SharedSpec& spec = policy.spec();
  const OntologyPrefixes& prefixes = spec.ontology_prefixes;
  Object outline{{"tenant", spec.default_tenant},
                 {"vertical", spec.default_vertical},
                 {"ontology_prefixes", {prefixes.input, prefixes.notification, prefixes.error}},
                 {"namespaces", Object::array()},
                 {"clients", Object::array()},
                 {"unowned", Object::array()}};
  for (const Namespace& space : spec.namespaces) outline["namespaces"].push_back(written(space));
  for (const Client& client : policy.clients()) outline["clients"].push_back(written(client));
  for (const std::vector<std::string>& names : spec.unowned) outline["unowned"].push_back(Object(names));
  // In ASCII, so that it can be cut anywhere.
  return outline.dump(-1, ' ', true, Object::error_handler_t::replace);
}

PolicySpec read_outline(const std::string& outline, const SharedSpec& like) {
  PolicySpec spec;
  spec.default_clusters = like.default_clusters;
  try {
    const Object object = Object::parse(outline);
    object.at("tenant").get_to(spec.default_tenant);
    object.at("vertical").get_to(spec.default_vertical);
    const auto prefixes = object.at("ontology_prefixes").get<std::array<std::string, 3>>();
    spec.ontology_prefixes = {prefixes[0], prefixes[1], prefixes[2]};
    object.at("unowned").get_to(spec.unowned);
    std::set<std::string> ids;
    for (const Object& space : object.at("namespaces"))
      ids.insert(spec.namespaces.emplace_back(namespace_of(space)).id());
    for (const Object& client : object.at("clients")) {
      if (!ids.contains(spec.clients.emplace_back(client_of(client)).home))
        throw std::out_of_range("a client has no home");
    }
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("the state's record of the last policy files is damaged ({}); write "
                    "null to the key {} to start without it",
                    printable(error.what()), key::note(part_note(0))));
  }
  return spec;
}

std::string recorded_outline(const State& state) {
  std::string outline;
  for (size_t index = 0; state.notes.contains(part_note(index)); ++index)
    outline += state.notes.at(part_note(index));
  return outline;
}

std::string outline_version(const State& state) {
  const auto found = state.notes.find(version_note);
  return found == state.notes.end() ? "" : found->second;
}

void record_outline(Draft& draft, const std::string& outline) {
  size_t index = 0;
  for (; index * part_size < outline.size(); ++index)
    draft.put(key::note(part_note(index)), object_for_note(outline.substr(index * part_size, part_size)));
  for (; draft.state().notes.contains(part_note(index)); ++index) draft.erase(key::note(part_note(index)));
  draft.put(key::note(version_note), object_for_note(random_token()));
}

}  // namespace tenantry
