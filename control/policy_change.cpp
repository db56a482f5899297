#include "control/policy_change.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/survey.h"
#include "control/rejection.h"
#include "control/rescan.h"
#include "control/tenant_bounds.h"

namespace tenantry {
namespace {

void refuse_new(const std::vector<std::string>& lines, const std::vector<std::string>& known, Status status) {
  const std::set<std::string_view> before(known.begin(), known.end());
  std::vector<std::string> added;
  std::ranges::copy_if(lines, std::back_inserter(added),
                       [&](const std::string& line) { return !before.contains(line); });
  if (!added.empty()) throw Rejection(status, some_of(added, "; "));
}

bool claims_beyond_prefix(const Namespace& space) {
  return !space.pins.empty() ||
         std::ranges::any_of(space.adopt, [](const auto& patterns) { return !patterns.empty(); });
}

/// False where the change only adds namespaces whose prefixes reach nothing that another owns. Such a change
/// needs no cluster to be up.
bool may_move_names(const Policy& before, const Policy& after, const ChangeTerms& terms) {
  const auto kept = [&](const Namespace& old) {
    const Namespace* now = after.find_namespace(old.id());
    return now != nullptr && now->prefix == old.prefix && now->app_id == old.app_id &&
           now->adopt == old.adopt && now->pins == old.pins;
  };
  if (before.spec().unowned != after.spec().unowned || !std::ranges::all_of(before.spec().namespaces, kept))
    return true;
  return std::ranges::any_of(after.spec().namespaces, [&](const Namespace& space) {
    if (before.find_namespace(space.id()) != nullptr) return false;
    if (claims_beyond_prefix(space) || (!terms.tenant.empty() && space.prefix != space.default_prefix()))
      return true;
    // A longer prefix with an app_id lets some names through to a shorter one, but that one then covers this
    // too.
    return std::ranges::any_of(
        all_kinds, [&](Kind kind) { return before.owner_of(kind, space.prefix + "*.*").space != nullptr; });
  });
}

/// Records the topics that exist under their present owners, and gives every name on every cluster.
ClusterNames record_existing(Draft& draft, Admins& admins) {
  Sightings sightings = sight(admins, draft.before().state, {});
  const auto surveys = admins.ask_each(keys_of(sightings.topics), sightings.unreachable,
                                       [](const std::string& /*cluster*/, ClusterAdmin& admin) {
                                         return survey_cluster(admin.upstream()->config);
                                       });
  if (!sightings.unreachable.empty()) {
    throw std::runtime_error("cannot check whether names would change hands: " +
                             describe(sightings.unreachable));
  }
  record_sightings(draft, sightings);
  ClusterNames existing;
  for (const std::string& name : sightings.names()) {
    if (!places_of(sightings, draft.state(), name).empty()) existing.names.front().push_back(name);
  }
  for (const Kind kind : {Kind::group, Kind::transaction}) {
    std::set<std::string> names;
    for (const auto& [cluster, survey] : surveys)
      names.insert(survey.of(kind).begin(), survey.of(kind).end());
    existing.names.at(static_cast<size_t>(kind)).assign(names.begin(), names.end());
  }
  return existing;
}

bool has_gone(const Namespace* space, const Policy& after) {
  return space != nullptr && after.find_namespace(space->id()) == nullptr;
}

void refuse_orphans(const Policy& before, const Policy& after, const ClusterNames& existing) {
  std::map<std::string, std::vector<std::string>> orphans;
  for (const std::string& name : existing.of(Kind::topic)) {
    const Namespace* space = before.owner_of(Kind::topic, name).space;
    if (has_gone(space, after)) orphans[space->id()].push_back(name);
  }
  if (orphans.empty()) return;
  throw Rejection(Status::conflict,
                  fmt::format("namespace {} has active topics: {}; delete them first, or release them with "
                              "`namespace delete --release`",
                              orphans.begin()->first, some_of(orphans.begin()->second)));
}

/// Leaves the names of namespaces that have gone to nobody, and takes them out of `existing`. Gives the
/// topics.
std::vector<std::string> release_names(Draft& draft, const Policy& after, ClusterNames& existing) {
  std::vector<std::string> topics;
  for (const Kind kind : all_kinds) {
    std::erase_if(existing.names.at(static_cast<size_t>(kind)), [&](const std::string& name) {
      if (!has_gone(draft.before().policy().owner_of(kind, name).space, after)) return false;
      if (const Namespace* heir = after.owner_of(kind, name).space)
        draft.put(key::released(kind, name), object_for_heir(heir->id()));
      if (kind == Kind::topic) topics.push_back(name);
      return true;
    });
  }
  return topics;
}

/// A released name stays nobody's when the prefix that would take it goes and a shorter one would.
void keep_released(Draft& draft, const Policy& after, const ClusterNames& existing) {
  const World& before = draft.before();
  for (const Kind kind : all_kinds) {
    for (const auto& [name, old_heir] : before.state->released.at(static_cast<size_t>(kind))) {
      const Namespace* heir = after.owner_of(kind, name).space;
      if (!std::ranges::binary_search(existing.of(kind), name)) {
        draft.erase(key::released(kind, name));
      } else if (heir != nullptr && heir->id() != old_heir &&
                 before.policy().owner_of(kind, name).space == nullptr) {
        const Namespace* was = before.declared->find_namespace(heir->id());
        if (was != nullptr && was->prefix == heir->prefix && was->adopt == heir->adopt) {
          draft.put(key::released(kind, name), object_for_heir(heir->id()));
        }
      }
    }
  }
}

/// A group has no record to pin it, so under a new prefix its consumers would start again from nothing.
void refuse_stranded_groups(const Policy& before, const Policy& after, const ClusterNames& existing) {
  std::vector<std::string> stranded;
  for (const std::string& name : existing.of(Kind::group)) {
    const Namespace* space = before.owner_of(Kind::group, name).space;
    if (space != nullptr && !has_gone(space, after) && after.owner_of(Kind::group, name).space == nullptr)
      stranded.push_back(printable(name));
  }
  if (!stranded.empty()) {
    throw Rejection(Status::conflict,
                    fmt::format("these groups would lose their offsets; delete or adopt them first: {}",
                                some_of(stranded)));
  }
}

void drop_orphaned_records(Draft& draft, const Policy& after) {
  std::vector<std::string> orphans;
  for (const auto& [name, record] : draft.state().topics) {
    if (has_gone(draft.before().declared->find_namespace(record.space), after)) orphans.push_back(name);
  }
  for (const std::string& name : orphans) draft.erase(key::topic(name));
}

}  // namespace

CheckedChange check_policy_change(Draft& draft, std::shared_ptr<const Config> files, Admins& admins,
                                  const ChangeTerms& terms) {
  const World& before = draft.before();
  const bool is_live = files == before.files;
  CheckedChange change{draft.outcome(std::move(files), before)};
  // The files win over live objects, so what they push out is only warned of.
  if (is_live) refuse_new(change.world.faults, before.faults, Status::bad_request);
  const std::shared_ptr<const Policy> declared = change.world.declared;
  if (!terms.tenant.empty()) check_tenant_bounds(terms.tenant, *before.declared, *declared);
  if (!may_move_names(*before.declared, *declared, terms)) return change;

  ClusterNames existing = record_existing(draft, admins);
  if (!terms.release) refuse_orphans(before.policy(), *declared, existing);
  keep_released(draft, *declared, existing);
  if (terms.release) change.released = release_names(draft, *declared, existing);
  drop_orphaned_records(draft, *declared);

  change.world = draft.outcome(change.world.files, change.world);
  refuse_new(change.world.clashes, before.clashes, Status::conflict);
  refuse_new(find_handovers(before.policy(), change.world.policy(), existing), {}, Status::conflict);
  refuse_stranded_groups(before.policy(), change.world.policy(), existing);
  if (!terms.tenant.empty()) check_tenant_gains(before.policy(), change.world.policy(), existing);
  return change;
}

}  // namespace tenantry
