#include "control/state/state.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "control/state/team_records.h"
#include "tenancy/limit_layers.h"

namespace tenantry {
namespace {

/// Release 0.1.0 is not ready while the state holds a key that it does not know. So a note has the form of a
/// finished deletion that never expires, of a name that no topic can have: that release keeps and ignores it.
constexpr std::string_view note_lead = "_tenantry/";
constexpr int64_t end_of_year_9999 = 253'402'300'799;

using Object = std::optional<std::string>;

/// What stands before the first slash, and after it.
Overlay::Pair split(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return {std::string(text), ""};
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

Overlay::Pair split_after_holder(std::string_view text) {
  const auto [tenant, rest] = split(text);
  auto [login, name] = split(rest);
  return {tenant + '/' + login, std::move(name)};
}

template <typename Map, typename Read>
void update(Map& map, const typename Map::key_type& name, const Object& object, Read read) {
  if (object) {
    map.insert_or_assign(name, read(*object));
  } else {
    map.erase(name);
  }
}

std::string as_is(const std::string& object) {
  return object;
}

TopicIds read_ids(const Json& object) {
  TopicIds ids;
  if (!object.at("ids").is_object()) throw UnreadableRecord("its ids are not an object");
  for (const auto& entry : object.at("ids").items()) {
    const std::string& id = ids[entry.key()] = entry.value().get<std::string>();
    constexpr size_t id_size = 16;
    if (from_hex(id).value_or("").size() != id_size) throw UnreadableRecord("a topic id in it is malformed");
  }
  return ids;
}

TopicRecord read_topic(const std::string& text) {
  const Json object = Json::parse(text);
  return {object.at("namespace").get<std::string>(), object.at("name").get<std::string>(),
          object.at("active").get<bool>(),
          static_cast<int32_t>(std::clamp<double>(object.at("partitions").get<double>(), 0, INT32_MAX)),
          read_ids(object)};
}

Deletion read_deletion(const std::string& text) {
  const Json object = Json::parse(text);
  if (!object.at("since").is_number_unsigned()) throw UnreadableRecord("its time is malformed");
  Deletion deletion{object.at("namespace").get<std::string>(), object.at("name").get<std::string>(),
                    read_ids(object), object.at("pending").get<std::set<std::string>>(),
                    object.at("since").get<int64_t>()};
  for (const std::string& cluster : deletion.pending) {
    if (!deletion.ids.contains(cluster)) throw UnreadableRecord("it lacks the topic's id on a cluster");
  }
  return deletion;
}

Restriction read_restriction(const std::string& text) {
  const Json object = Json::parse(text);
  Restriction restriction{.tenant = object.at("tenant").get<std::string>(),
                          .target = object.at("target").get<std::string>(),
                          .by_tenant = object.at("by_tenant").get<bool>(),
                          .key = object.at("key").get<std::string>(),
                          .reason = object.at("reason").get<std::string>()};
  const auto number = [&](const char* name, int64_t least, int64_t most) {
    const Json& value = object.at(name);
    if (!value.is_number_integer() || value.get<int64_t>() < least || value.get<int64_t>() > most)
      throw UnreadableRecord(fmt::format(R"(its "{}" is out of range)", name));
    return value.get<int64_t>();
  };
  if (!is_target_text(restriction.target)) throw UnreadableRecord("its target is malformed");
  restriction.since = number("since", 0, end_of_year_9999 * 1000);
  if (restriction.is_suspension()) return restriction;
  const QuotaKey* quota = find_quota_key(restriction.key);
  if (quota == nullptr) throw UnreadableRecord("this release knows no such quota; upgrade this replica");
  restriction.value = number("value", quota->least, INT64_MAX);
  if (object.contains("until"))
    restriction.until = number("until", restriction.since,
                               restriction.since + std::chrono::milliseconds(longest_throttle).count());
  return restriction;
}

std::string read_heir(const std::string& text) {
  return Json::parse(text).at("heir").get<std::string>();
}

std::string read_note(const std::string& text) {
  return Json::parse(text).at("note").get<std::string>();
}

bool apply_to_registry(State& state, const std::string& kind, const std::string& name, const Object& object) {
  if (kind == "topic") {
    update(state.topics, name, object, read_topic);
  } else if (kind == "deletion" && name.starts_with(note_lead)) {
    update(state.notes, name.substr(note_lead.size()), object, read_note);
  } else if (kind == "deletion") {
    update(state.deletions, name, object, read_deletion);
  } else if (kind == "released") {
    const auto [kind_name, cluster_name] = split(name);
    const auto* found = std::ranges::find(kind_names, kind_name);
    if (found == kind_names.end()) return false;
    update(state.released.at(static_cast<size_t>(found - kind_names.begin())), cluster_name, object,
           read_heir);
  } else {
    return false;
  }
  return true;
}

bool apply_to_overlay(LiveObjects& overlay, const std::string& kind, const std::string& name,
                      const Object& object) {
  if (kind == "namespace") {
    update(overlay.namespaces, name, object, as_is);
  } else if (kind == "ontology") {
    update(overlay.ontologies, name, object, as_is);
  } else if (kind == "client") {
    update(overlay.clients, name, object, as_is);
  } else if (kind == "grant") {
    update(overlay.grants, split_after_holder(name), object, as_is);
  } else if (kind == "token") {
    update(overlay.tokens, split_after_holder(name), object, as_is);
  } else if (kind == "listing" && name.empty()) {
    overlay.listing = object;
  } else if (kind == "defaults" && name.empty()) {
    overlay.defaults = object;
  } else if (kind == "tenant") {
    update(overlay.tenants, name, object, as_is);
  } else if (kind == "restriction") {
    update(overlay.restrictions, kind + '/' + name, object, read_restriction);
  } else if (kind == team_record_kind) {
    apply_team_record(overlay.teams, name, object);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void State::apply(const StateRecord& record) {
  const Object object = record.value ? Object(unwrap_object(*record.value)) : std::nullopt;
  const auto [kind, name] = split(record.key);
  try {
    if (apply_to_registry(*this, kind, name, object)) return;
    auto next = std::make_shared<LiveObjects>(*overlay);
    if (!apply_to_overlay(*next, kind, name, object) && object)
      throw UnreadableRecord("this release knows no such key; upgrade this replica");
    overlay = std::move(next);
  } catch (const Json::exception&) {
    throw UnreadableRecord("a field is missing or of the wrong type");
  }
}

ByName<std::string> held_by(const std::string& holder, const LiveObjects::ByHolder& objects) {
  ByName<std::string> held;
  for (auto next = objects.lower_bound({holder, ""}); next != objects.end() && next->first.first == holder;
       ++next)
    held.emplace(next->first.second, next->second);
  return held;
}

std::string key::space(std::string_view id) {
  return fmt::format("namespace/{}", id);
}
std::string key::ontology(std::string_view id) {
  return fmt::format("ontology/{}", id);
}
std::string key::client(std::string_view login) {
  return fmt::format("client/{}", login);
}
std::string key::grant(std::string_view holder, std::string_view target) {
  return fmt::format("grant/{}/{}", holder, target);
}
std::string key::token(std::string_view holder, std::string_view id) {
  return fmt::format("token/{}/{}", holder, id);
}
std::string key::listing() {
  return "listing";
}
std::string key::defaults() {
  return "defaults";
}
std::string key::tenant(std::string_view name) {
  return fmt::format("tenant/{}", name);
}
std::string key::restriction(const Restriction& imposed) {
  return fmt::format("restriction/{}/{}/{}/{}", imposed.tenant, imposed.target,
                     imposed.by_tenant ? "tenant" : "platform",
                     imposed.is_suspension() ? "suspension" : imposed.key);
}
std::string key::topic(std::string_view cluster_name) {
  return fmt::format("topic/{}", cluster_name);
}
std::string key::deletion(std::string_view cluster_name) {
  return fmt::format("deletion/{}", cluster_name);
}
std::string key::released(Kind kind, std::string_view cluster_name) {
  return fmt::format("released/{}/{}", kind_names.at(static_cast<size_t>(kind)), cluster_name);
}
std::string key::note(std::string_view name) {
  return fmt::format("deletion/{}{}", note_lead, name);
}
Overlay::Pair key::holder_and_name(std::string_view key) {
  return split_after_holder(split(key).second);
}

std::string object_for(const TopicRecord& record) {
  return text_of({{"namespace", record.space},
                  {"name", record.name},
                  {"active", record.active},
                  {"partitions", record.partitions},
                  {"ids", record.ids}});
}

std::string object_for(const Deletion& deletion) {
  return text_of({{"namespace", deletion.space},
                  {"name", deletion.name},
                  {"ids", deletion.ids},
                  {"pending", deletion.pending},
                  {"since", deletion.since}});
}

std::string object_for(const Restriction& restriction) {
  Json object{{"tenant", restriction.tenant},       {"target", restriction.target},
              {"by_tenant", restriction.by_tenant}, {"key", restriction.key},
              {"reason", restriction.reason},       {"since", restriction.since}};
  if (!restriction.is_suspension()) object["value"] = restriction.value;
  if (restriction.until) object["until"] = *restriction.until;
  return text_of(object);
}

std::string object_for_note(const std::string& text) {
  return text_of({{"namespace", ""},
                  {"name", ""},
                  {"ids", Json::object()},
                  {"pending", Json::array()},
                  {"since", end_of_year_9999},
                  {"note", text}});
}

std::string object_for_heir(const std::string& space) {
  return text_of({{"heir", space}});
}

}  // namespace tenantry
