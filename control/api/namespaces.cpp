// Routes for namespaces.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/sections/namespaces.h"
#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"
#include "control/inspect/limit_view.h"
#include "control/policy/offboarding.h"
#include "control/policy/tenant_bounds.h"
#include "control/policy/tenant_limits.h"
#include "control/teams/team_draft.h"

namespace tenantry::api {
namespace {

struct TopicCounts {
  int64_t topics = 0;
  int64_t partitions = 0;
};

std::map<std::string, TopicCounts> count_topics(const State& state) {
  std::map<std::string, TopicCounts> counts;
  for (const auto& [name, record] : state.topics) {
    if (!record.active) continue;
    ++counts[record.space].topics;
    counts[record.space].partitions += record.partitions;
  }
  return counts;
}

Json describe(const Call& call, const Namespace& space, const TopicCounts& counts) {
  const Traffic::Sample traffic = call.traffic.latest_of(space.id());
  Json reply = namespace_keys().to_json(space, {{"id", space.id()}});
  reply["declared_in"] = or_null(space.declared_in);
  reply["listed"] = call.policy().in_listing(space);
  reply["usage"] = {{"topics", counts.topics},
                    {"partitions", counts.partitions},
                    {"connections", traffic.connections},
                    {"produce_bytes_per_second", std::llround(traffic.produce_bytes_per_second)},
                    {"fetch_bytes_per_second", std::llround(traffic.fetch_bytes_per_second)}};
  reply.update(limits_of_namespace(call.policy().spec(), space));
  return reply;
}

Json describe(const Call& call, const std::string& id) {
  return describe(call, namespace_in(call.policy(), id), count_topics(*call.effective->state)[id]);
}

void put_namespace(const Call& call, Draft& draft, const std::string& id, const Json& keys) {
  const EffectiveConfig& before = draft.before();
  const std::string record = namespace_keys().to_record(
      keys, blank_namespace(tenant_in(id), id.substr(id.find('/') + 1), before.declared->spec()));
  if (call.is_tenant_scoped())
    check_namespace_request(call.who.tenant, *before.files, *before.declared, id, record);
  draft.put(key::space(id), record);
  if (!call.body.contains("active")) return;
  // Deactivating it again does not make the platform's deactivation the tenant's.
  const Namespace* old = before.declared->find_namespace(id);
  const bool deactivates = call.body.at("active") == false;
  if (!call.is_tenant_scoped() || !deactivates || old == nullptr || old->active)
    note_deactivation(draft, id, deactivates && call.is_tenant_scoped());
}

/// Whether a grant's target, a listing's entry or an ontology would name nothing once the namespace has gone.
std::function<bool(const std::string&)> refers_to(const Policy& policy, const Namespace& space) {
  const bool is_last = std::ranges::count(policy.spec().namespaces, space.tenant, &Namespace::tenant) == 1;
  return [is_last, id = space.id(), all = space.tenant + "/*"](const std::string& target) {
    return (target + '/').starts_with(id + '/') || (is_last && target == all);
  };
}

/// What goes with a namespace.
Json describe_dependents(const Call& call, const Draft& draft, const Namespace& space) {
  const EffectiveConfig& effective = draft.before();
  const auto dangles = refers_to(*effective.declared, space);
  Json dependents{{"grants", Json::array()}, {"ontologies", Json::array()}};
  for (const auto& [name, object] : effective.state->overlay->grants) {
    if (!dangles(name.second)) continue;
    const std::string holder = call.sees(name.first) ? login_in(name.first) : "a client of another tenant";
    dependents["grants"].push_back(holder + " on " + name.second);
  }
  for (const Ontology& ontology : space.ontologies) dependents["ontologies"].push_back(ontology.name);
  const Team team = team_before(draft, space.id());
  dependents["acls"] = team.acls.size();
  dependents["passwords"] = team.credentials.size();
  return dependents;
}

}  // namespace

Json list_namespaces(Call& call) {
  std::map<std::string, TopicCounts> counts = count_topics(*call.effective->state);
  std::vector<Row> rows;
  for (const Namespace& space : call.policy().spec().namespaces) {
    if (call.sees_tenant(space.tenant))
      rows.push_back({space.id(), [&] { return describe(call, space, counts[space.id()]); }});
  }
  return call.page(std::move(rows));
}

Json list_namespace_ids(Call& call) {
  std::set<std::string> ids;
  for (const Namespace& space : call.policy().spec().namespaces) {
    if (call.sees_tenant(space.tenant)) ids.insert(space.id());
  }
  return {{"ids", ids}};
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
  call.require_access_to(id);
  Json keys = patched("{}", body_with_limits(call));
  keys.erase("id");
  call.change_policy([&](Draft& draft) {
    const Namespace* space = draft.before().declared->find_namespace(id);
    if (space != nullptr) require_live(space->declared_in, "namespace " + id, tenant_in(id));
    // One that exists only as a client's home can still be declared.
    if (space != nullptr && (draft.state().overlay->namespaces.contains(id) || keys.empty())) {
      throw ApiError(Status::conflict, fmt::format("namespace {} already exists", id), {tenant_in(id)});
    }
    // What was left of an earlier namespace of this name gives no right in the new one.
    const std::shared_ptr<const LiveObjects> overlay = draft.state().overlay;
    for (const auto& [name, object] : overlay->grants) {
      if (space == nullptr && (name.second + '/').starts_with(id + '/'))
        draft.erase(key::grant(name.first, name.second));
    }
    put_namespace(call, draft, id, keys);
  });
  return describe(call, id);
}

Json change_namespace(Call& call) {
  const std::string id = call.space_id();
  call.allow_only({}, namespace_keys().names_without(only_in_files));
  call.change_policy([&](Draft& draft) {
    require_live(namespace_in(*draft.before().declared, id).declared_in, "namespace " + id, tenant_in(id));
    const auto& live = draft.state().overlay->namespaces;
    put_namespace(call, draft, id, patched(live.contains(id) ? live.at(id) : "{}", body_with_limits(call)));
  });
  return describe(call, id);
}

Json delete_namespace(Call& call) {
  const std::string id = call.space_id();
  Json reply{{"id", id}};
  const auto edit = [&](Draft& draft) {
    const Policy& policy = *draft.before().declared;
    // One that is left out for a fault is not in the policy, but can be deleted.
    if (policy.find_namespace(id) == nullptr && draft.state().overlay->namespaces.contains(id))
      return draft.erase(key::space(id));
    const Namespace& space = namespace_in(policy, id);
    require_live(space.declared_in, "namespace " + id, tenant_in(id));
    std::vector<std::string> clients_at_home;
    for (const Client& client : policy.clients()) {
      if (client.home == id)
        clients_at_home.push_back(call.sees_tenant(client.tenant) ? client.login()
                                                                  : "a client of another tenant");
    }
    if (!clients_at_home.empty()) {
      throw ApiError(Status::conflict,
                     fmt::format("namespace {} is the home of {}; delete or move them first", id,
                                 some_of(clients_at_home)),
                     {tenant_in(id)});
    }
    reply.update(describe_dependents(call, draft, space));
    erase_references(draft, refers_to(policy, space));
    end_restrictions(call, draft, space.tenant, id);
    note_deactivation(draft, id, false);
    draft.erase(key::space(id));
  };
  const ChangeTerms terms{call.who.tenant, call.flag_parameter("release")};
  std::vector<std::string> released =
      call.is_dry_run() ? call.try_change(edit, terms).released : call.change_policy(edit, terms);
  reply["released"] = std::move(released);
  return reply;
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
  return {{"step_seconds", Traffic::step.count()},
          {"samples", samples},
          {"held_by", describe_holding_quotas(call, namespace_in(call.policy(), call.space_id()))}};
}

}  // namespace tenantry::api
