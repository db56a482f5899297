// Routes for namespaces.
#include <fmt/core.h>

#include <algorithm>

#include "config/model/rights_json.h"
#include "config/sections/namespaces.h"
#include "control/api/handlers.h"
#include "control/policy/tenant_bounds.h"

namespace tenantry::api {
namespace {

struct Holdings {
  int64_t topics = 0;
  int64_t partitions = 0;
};

std::map<std::string, Holdings> count_holdings(const State& state) {
  std::map<std::string, Holdings> holdings;
  for (const auto& [name, record] : state.topics) {
    if (!record.active) continue;
    ++holdings[record.space].topics;
    holdings[record.space].partitions += record.partitions;
  }
  return holdings;
}

Json texts_of(const std::vector<NamePattern>& patterns) {
  Json texts = Json::array();
  for (const NamePattern& pattern : patterns) texts.push_back(pattern.written());
  return texts;
}

Json those_set(std::initializer_list<std::pair<const char*, std::optional<int64_t>>> values) {
  Json object = Json::object();
  for (const auto& [key, value] : values) {
    if (value) object[key] = *value;
  }
  return object;
}

Json json_of_setting(const std::string& value) {
  const Json number = Json::parse(value, nullptr, false);
  return number.is_number_integer() && number.dump() == value ? number : Json(value);
}

Json describe(const Call& call, const Namespace& space, const Holdings& holdings) {
  Json settings = Json::object();
  for (const auto& [name, bound] : space.topic_settings) {
    settings[name] = bound.allowed ? Json{{"allowed", *bound.allowed}}
                                   : those_set({{"min", bound.min}, {"max", bound.max}});
    if (bound.default_value) settings[name]["default"] = json_of_setting(*bound.default_value);
  }
  Json aliases = Json::object();
  // The names are distinct, and looking each up among the others would take quadratic time.
  auto& members = aliases.get_ref<Json::object_t&>();
  members.reserve(space.topic_aliases.size());
  for (const auto& [name, target] : space.topic_aliases) members.emplace_back(name, target.written());
  const Quota& quota = space.quota;
  const Traffic::Sample traffic = call.traffic.latest_of(space.id());
  return {{"id", space.id()},
          {"prefix", space.prefix},
          {"app_id", or_null(space.app_id)},
          {"dotted_names", space.dots_are_local ? "local" : "qualified"},
          {"local_names", texts_of(space.local_names)},
          {"topic_aliases", aliases},
          {"everyone", json_of(space.everyone)},
          {"active", space.active},
          {"clusters", space.clusters},
          {"adopt",
           {{"topics", texts_of(space.adopted(Kind::topic))},
            {"groups", texts_of(space.adopted(Kind::group))},
            {"transactional_ids", texts_of(space.adopted(Kind::transaction))}}},
          {"quota", those_set({{"produce_bytes_per_second", quota.produce_bytes_per_second},
                               {"fetch_bytes_per_second", quota.fetch_bytes_per_second},
                               {"connections", quota.connections},
                               {"topics", quota.topics},
                               {"partitions", quota.partitions}})},
          {"topic_settings", settings},
          {"declared_in", or_null(space.declared_in)},
          {"listed", call.policy().in_listing(space)},
          {"usage",
           {{"topics", holdings.topics},
            {"partitions", holdings.partitions},
            {"connections", traffic.connections},
            {"produce_bytes_per_second", std::llround(traffic.produce_bytes_per_second)},
            {"fetch_bytes_per_second", std::llround(traffic.fetch_bytes_per_second)}}}};
}

Json describe(const Call& call, const std::string& id) {
  return describe(call, namespace_in(call.policy(), id), count_holdings(*call.effective->state)[id]);
}

/// An empty key says nothing, and a replica that does not know the key would leave the namespace out for it.
std::string record_of(Json keys) {
  for (const char* key : {"local_names", "topic_aliases"}) {
    if (keys.contains(key) && keys[key].is_structured() && keys[key].empty()) keys.erase(key);
  }
  return text_of(keys);
}

/// Before the policy is composed, whose faults would tell which prefixes other tenants have.
void check_chosen_prefix(const Call& call, const Namespace* old) {
  const std::optional<std::string> prefix = call.text_in_body("prefix");
  if (call.is_tied() && prefix && (old == nullptr || old->prefix != *prefix))
    check_prefix(call.who.tenant, call.policy(), *prefix);
}

/// Erases the live grants, listing entries and ontologies that would name nothing once the namespace has
/// gone.
void erase_references(Draft& draft, const Namespace& space) {
  const EffectiveConfig& before = draft.before();
  const bool is_last =
      std::ranges::count(before.declared->spec().namespaces, space.tenant, &Namespace::tenant) == 1;
  const auto dangles = [&](const std::string& target) {
    return (target + '/').starts_with(space.id() + '/') || (is_last && target == space.tenant + "/*");
  };
  const Overlay& overlay = *before.state->overlay;
  for (const auto& [name, object] : overlay.grants) {
    if (dangles(name.second)) draft.erase(key::grant(name.first, name.second));
  }
  for (const auto& [id, object] : overlay.ontologies) {
    if (dangles(id)) draft.erase(key::ontology(id));
  }
  if (!overlay.listing) return;
  const PolicySpec& spec = before.declared->spec();
  std::vector<std::string> listed;
  std::ranges::transform(spec.listing, std::back_inserter(listed), &NamespacePattern::written);
  if (std::erase_if(listed, dangles) > 0) {
    draft.put(key::listing(), text_of({{"namespaces", listed}, {"granted", spec.list_granted}}));
  }
}

}  // namespace

Json list_namespaces(Call& call) {
  std::map<std::string, Holdings> holdings = count_holdings(*call.effective->state);
  std::vector<Row> rows;
  for (const Namespace& space : call.policy().spec().namespaces) {
    if (call.sees_tenant(space.tenant))
      rows.push_back({space.id(), [&] { return describe(call, space, holdings[space.id()]); }});
  }
  return call.page(std::move(rows));
}

Json show_namespace(Call& call) {
  return describe(call, call.space_id());
}

Json create_namespace(Call& call) {
  const std::string id = call.required_text("id");
  const std::optional<NamespacePattern> parsed = parse_namespace_pattern(id);
  if (!parsed || !parsed->name) {
    bad_request(
        fmt::format(R"({} is not a namespace; write "tenant/name", each part {})", printable(id), part_rule));
  }
  call.require_sight_of(id);
  check_chosen_prefix(call, nullptr);
  Json keys = patched("{}", call.body);
  keys.erase("id");
  call.change_policy([&](Draft& draft) {
    const Namespace* space = draft.before().declared->find_namespace(id);
    if (space != nullptr) require_live(space->declared_in, "namespace " + id, tenant_in(id));
    // One that exists only as a client's home can still be declared.
    if (space != nullptr && (draft.state().overlay->namespaces.contains(id) || keys.empty())) {
      throw ApiError(Status::conflict, fmt::format("namespace {} already exists", id), {tenant_in(id)});
    }
    // What was left of an earlier namespace of this name gives no right in the new one.
    const std::shared_ptr<const Overlay> overlay = draft.state().overlay;
    for (const auto& [name, object] : overlay->grants) {
      if (space == nullptr && (name.second + '/').starts_with(id + '/'))
        draft.erase(key::grant(name.first, name.second));
    }
    draft.put(key::space(id), record_of(keys));
  });
  return describe(call, id);
}

Json change_namespace(Call& call) {
  const std::string id = call.space_id();
  call.allow_only({"prefix", "app_id", "dotted_names", "everyone", "active", "clusters", "adopt", "quota",
                   "topic_settings", "local_names", "topic_aliases"});
  check_chosen_prefix(call, call.policy().find_namespace(id));
  call.change_policy([&](Draft& draft) {
    require_live(namespace_in(*draft.before().declared, id).declared_in, "namespace " + id, tenant_in(id));
    const auto& live = draft.state().overlay->namespaces;
    draft.put(key::space(id), record_of(patched(live.contains(id) ? live.at(id) : "{}", call.body)));
  });
  return describe(call, id);
}

Json delete_namespace(Call& call) {
  const std::string id = call.space_id();
  const auto edit = [&](Draft& draft) {
    const Policy& policy = *draft.before().declared;
    // One that is left out for a fault is not in the policy, but can be deleted.
    if (policy.find_namespace(id) == nullptr && draft.state().overlay->namespaces.contains(id))
      return draft.erase(key::space(id));
    const Namespace& space = namespace_in(policy, id);
    require_live(space.declared_in, "namespace " + id, tenant_in(id));
    std::vector<std::string> residents;
    for (const Client& client : policy.spec().clients) {
      if (client.home == id)
        residents.push_back(call.sees_tenant(client.tenant) ? client.login() : "a client of another tenant");
    }
    if (!residents.empty()) {
      throw ApiError(
          Status::conflict,
          fmt::format("namespace {} is the home of {}; delete or move them first", id, some_of(residents)),
          {tenant_in(id)});
    }
    erase_references(draft, space);
    draft.erase(key::space(id));
  };
  return {{"id", id}, {"released", call.change_policy(edit, call.flag_parameter("release"))}};
}

Json show_traffic(Call& call) {
  Json samples = Json::array();
  for (const Traffic::Sample& sample :
       call.traffic.history_of(namespace_in(call.policy(), call.space_id()).id())) {
    samples.push_back({{"time", sample.time},
                       {"produce_bytes_per_second", std::llround(sample.produce_bytes_per_second)},
                       {"fetch_bytes_per_second", std::llround(sample.fetch_bytes_per_second)},
                       {"requests_per_second", std::round(sample.requests_per_second * 10.0) / 10},
                       {"connections", sample.connections}});
  }
  return {{"step_seconds", Traffic::step.count()}, {"samples", samples}};
}

}  // namespace tenantry::api
