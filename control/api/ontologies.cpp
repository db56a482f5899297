// Routes for ontologies.
#include <fmt/core.h>

#include <algorithm>

#include "config/sections/namespaces.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"
#include "tenancy/name_syntax.h"

namespace tenantry::api {
namespace {

using namespace std::chrono_literals;

const Ontology* find_ontology(const Namespace& space, const std::string& name) {
  const auto found = std::ranges::find(space.ontologies, name, &Ontology::name);
  return found == space.ontologies.end() ? nullptr : &*found;
}

Json describe(const Namespace& space, const Ontology& ontology) {
  Json reply = ontology_keys().to_json(ontology, {{"name", ontology.name}, {"namespace", space.id()}});
  reply["input_topic"] = or_null(ontology.input ? ontology.input_topic : "");
  reply["notification_topic"] = or_null(ontology.notification ? ontology.notification_topic : "");
  reply["error_topic"] = or_null(ontology.is_relayed() ? ontology.error_topic : "");
  reply["schema_enforced"] = !ontology.schema.empty() && ontology.is_relayed() && space.is_open();
  reply["declared_in"] = or_null(ontology.declared_in);
  return reply;
}

/// The relays make the topics. The caller may use them next, so the reply waits a little for that.
void await_topics(const Call& call, const Namespace& space, const Ontology& ontology) {
  const std::vector<std::string> topics = ontology.topics();
  const auto is_recorded = [&](const std::string& topic) {
    const std::shared_ptr<const State> state = call.store.effective()->state;
    return state->topics.contains(topic) && state->topics.at(topic).active;
  };
  // One that was there already is not made, so nothing else would record it.
  for (const std::string& topic : topics)
    call.registrar.notice(space.clusters.front(), TopicRegistrar::Change::maybe_made, topic);
  for (const auto deadline = Clock::now() + 5s;
       space.is_open() && Clock::now() < deadline && !std::ranges::all_of(topics, is_recorded);) {
    std::this_thread::sleep_for(50ms);
  }
}

}  // namespace

Json list_ontologies(Call& call) {
  std::vector<Row> rows;
  for (const Namespace& space : call.policy().spec().namespaces) {
    if (!call.sees_tenant(space.tenant)) continue;
    for (const Ontology& ontology : space.ontologies)
      rows.push_back({space.id() + '/' + ontology.name, [&] { return describe(space, ontology); }});
  }
  return call.page(std::move(rows));
}

Json create_ontology(Call& call) {
  call.allow_only({"namespace", "name"}, ontology_keys().names_without(only_in_files));
  const std::string id = call.required_text("namespace");
  const std::string name = call.required_text("name");
  call.require_access_to(id);
  if (!is_valid_part(name))
    bad_request(fmt::format("{} is not an ontology's name; use {}", printable(name), part_rule));
  Json keys = patched("{}", call.body);
  keys.erase("namespace");
  keys.erase("name");
  call.change_policy([&](Draft& draft) {
    if (const Ontology* existing = find_ontology(namespace_in(*draft.before().declared, id), name)) {
      require_live(existing->declared_in, "ontology " + name, tenant_in(id));
      throw ApiError(Status::conflict, fmt::format("ontology {} already exists in namespace {}", name, id),
                     {tenant_in(id)});
    }
    draft.put(key::ontology(id + '/' + name), text_of(keys));
  });
  const Namespace& space = namespace_in(call.policy(), id);
  const Ontology* ontology = find_ontology(space, name);
  if (ontology == nullptr)
    throw ApiError(Status::conflict, fmt::format("ontology {} has a fault, which the log names", name),
                   {tenant_in(id)});
  await_topics(call, space, *ontology);
  return describe(space, *ontology);
}

Json delete_ontology(Call& call) {
  const TopicPath path = call.topic_path();
  call.change_policy([&](Draft& draft) {
    const Namespace* space = draft.before().declared->find_namespace(path.space);
    const Ontology* ontology = space != nullptr ? find_ontology(*space, path.name) : nullptr;
    if (ontology != nullptr) require_live(ontology->declared_in, "ontology " + path.name, space->tenant);
    const std::string id = path.space + '/' + path.name;
    if (!draft.state().overlay->ontologies.contains(id))
      throw ApiError(Status::not_found, "there is no ontology " + path.text(), {tenant_in(path.space)});
    draft.erase(key::ontology(id));
  });
  return {{"name", path.name}, {"namespace", path.space}};
}

}  // namespace tenantry::api
