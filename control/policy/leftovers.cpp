#include "control/policy/leftovers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json.h"

namespace tenantry {
namespace {

constexpr std::string_view leftover_lead = "left/";

std::string note_for(const Leftover& leftover) {
  return fmt::format("{}{}/{}/{}", leftover_lead, leftover.space,
                     kind_names.at(static_cast<size_t>(leftover.kind)), leftover.cluster_name);
}

/// Passes over a note that is damaged, whose name then simply stays.
std::vector<Leftover> read_leftovers(const State& state, const std::string& start) {
  std::vector<Leftover> found;
  for (auto note = state.notes.lower_bound(start);
       note != state.notes.end() && note->first.starts_with(start); ++note) {
    const std::string rest = note->first.substr(leftover_lead.size());
    const size_t space_end = rest.find('/', rest.find('/') + 1);
    const size_t kind_end = rest.find('/', space_end + 1);
    if (space_end == std::string::npos || kind_end == std::string::npos) continue;
    const auto* kind = std::ranges::find(kind_names, rest.substr(space_end + 1, kind_end - space_end - 1));
    if (kind == kind_names.end()) continue;
    Leftover& leftover = found.emplace_back(Leftover{static_cast<Kind>(kind - kind_names.begin()),
                                                     rest.substr(kind_end + 1), rest.substr(0, space_end)});
    const Json places = parse_object(note->second).value_or(Json::object());
    for (const auto& place : places.items()) {
      if (place.value().is_string()) leftover.places[place.key()] = place.value().get<std::string>();
    }
  }
  return found;
}

bool has_owner(const Policy& policy, const Leftover& leftover) {
  return policy.owner_of(leftover.kind, ClusterNameView(leftover.cluster_name)).space != nullptr;
}

std::set<std::pair<Kind, std::string_view>> listed_as_unowned(const Policy& policy) {
  std::set<std::pair<Kind, std::string_view>> listed;
  for (const Kind kind : all_kinds) {
    for (const std::string& name : policy.spec().unowned.at(static_cast<size_t>(kind)))
      listed.emplace(kind, name);
  }
  return listed;
}

}  // namespace

void note_leftovers(Draft& draft, const Policy& after, const ExistingNames& existing,
                    const TopicInventory& inventory) {
  const auto given_up = listed_as_unowned(after);
  for (const Kind kind : {Kind::topic, Kind::group, Kind::subject}) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* space = draft.before().policy().owner_of(kind, ClusterNameView(name)).space;
      if (space == nullptr || space->prefix.empty() || after.find_namespace(space->id()) != nullptr ||
          given_up.contains({kind, name}))
        continue;
      Leftover leftover{kind, name, space->id()};
      const auto places = kind == Kind::topic ? places_of(inventory, draft.state(), name)
                                              : std::map<std::string, TopicFacts>();
      for (const std::string& cluster : space->clusters) {
        if (kind == Kind::group) leftover.places[cluster] = "";
        if (places.contains(cluster)) leftover.places[cluster] = to_hex(places.at(cluster).id);
      }
      if (kind == Kind::subject || !leftover.places.empty())
        draft.put(key::note(note_for(leftover)), object_for_note(text_of(leftover.places)));
    }
  }
}

void forget_stale_leftovers(Draft& draft, const ExistingNames& existing) {
  for (const Leftover& leftover : read_leftovers(*draft.before().state, std::string(leftover_lead))) {
    if (has_owner(draft.before().policy(), leftover) ||
        !std::ranges::binary_search(existing.of(leftover.kind), leftover.cluster_name))
      forget_leftover(draft, leftover);
  }
}

void forget_leftover(Draft& draft, const Leftover& leftover) {
  draft.erase(key::note(note_for(leftover)));
}

std::vector<Leftover> leftovers_of(const EffectiveConfig& effective, const std::string& tenant) {
  std::vector<Leftover> found = read_leftovers(*effective.state, fmt::format("{}{}/", leftover_lead, tenant));
  const auto given_up = listed_as_unowned(*effective.files->policy);
  std::erase_if(found, [&](const Leftover& leftover) {
    return has_owner(effective.policy(), leftover) ||
           given_up.contains({leftover.kind, leftover.cluster_name});
  });
  return found;
}

}  // namespace tenantry
