#include "control/policy/policy_change.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "control/policy/leftovers.h"
#include "control/policy/tenant_bounds.h"
#include "control/policy/tenant_limits.h"
#include "control/state/team_records.h"
#include "tenancy/login/issuers.h"

namespace tenantry {
namespace {

/// Records the topics that exist under their present owners, and gives every name on every cluster.
ExistingNames record_existing(Draft& draft, const Survey& survey) {
  const TopicInventory& inventory = survey.inventory;
  record_inventory(draft, inventory);
  std::set<std::string> topics;
  for (const std::string& name : inventory.names()) {
    if (!places_of(inventory, draft.state(), name).empty()) topics.insert(name);
  }
  // Those that were made while the clusters were being asked.
  for (const auto& [name, record] : draft.state().topics) {
    if (record.active) topics.insert(name);
  }
  ExistingNames existing = survey.names;
  existing.names.front().assign(topics.begin(), topics.end());
  return existing;
}

bool has_gone(const Namespace* space, const Policy& after) {
  return space != nullptr && after.find_namespace(space->id()) == nullptr;
}

void refuse_orphans(const Policy& before, const Policy& after, const ExistingNames& existing) {
  std::map<std::string, std::vector<std::string>> orphans;
  for (const std::string& name : existing.of(Kind::topic)) {
    const Namespace* space = before.owner_of(Kind::topic, ClusterNameView(name)).space;
    if (has_gone(space, after)) orphans[space->id()].push_back(name);
  }
  if (orphans.empty()) return;
  throw ApiError(Status::conflict,
                 fmt::format("namespace {} has active topics: {}; delete them first, or release them with "
                             "`namespace delete --release`",
                             orphans.begin()->first, some_of(orphans.begin()->second)),
                 {tenant_in(orphans.begin()->first)});
}

/// Leaves the names of namespaces that have gone to nobody, and takes them out of `existing`. Gives the
/// topics.
std::vector<std::string> release_names(Draft& draft, const Policy& after, ExistingNames& existing) {
  std::vector<std::string> topics;
  for (const Kind kind : all_kinds) {
    std::erase_if(existing.names.at(static_cast<size_t>(kind)), [&](const std::string& name) {
      if (!has_gone(draft.before().policy().owner_of(kind, ClusterNameView(name)).space, after)) return false;
      if (const Namespace* heir = after.owner_of(kind, ClusterNameView(name)).space)
        draft.put(key::released(kind, name), object_for_heir(heir->id()));
      if (kind == Kind::topic) topics.push_back(name);
      return true;
    });
  }
  return topics;
}

/// A released name stays nobody's when the prefix that would take it goes and a shorter one would.
void keep_released(Draft& draft, const Policy& after, const ExistingNames& existing) {
  const EffectiveConfig& before = draft.before();
  for (const Kind kind : all_kinds) {
    for (const auto& [name, old_heir] : before.state->released.at(static_cast<size_t>(kind))) {
      const Namespace* heir = after.owner_of(kind, ClusterNameView(name)).space;
      if (!std::ranges::binary_search(existing.of(kind), name)) {
        draft.erase(key::released(kind, name));
      } else if (heir != nullptr && heir->id() != old_heir &&
                 before.policy().owner_of(kind, ClusterNameView(name)).space == nullptr) {
        const Namespace* was = before.declared->find_namespace(heir->id());
        if (was != nullptr && was->prefix == heir->prefix && was->adopt == heir->adopt) {
          draft.put(key::released(kind, name), object_for_heir(heir->id()));
        }
      }
    }
  }
}

/// Those of namespaces that have gone, and of topics that the files have come to list as unowned.
void drop_orphaned_records(Draft& draft, const Policy& after) {
  const Policy& before = *draft.before().declared;
  const auto unowned_in = [](const Policy& policy) {
    return std::set<std::string_view>(policy.spec().unowned.front().begin(),
                                      policy.spec().unowned.front().end());
  };
  const std::set<std::string_view> was_unowned = unowned_in(before);
  const std::set<std::string_view> is_unowned = unowned_in(after);
  std::vector<std::string> orphans;
  for (const auto& [name, record] : draft.state().topics) {
    if (has_gone(before.find_namespace(record.space), after) ||
        (is_unowned.contains(name) && !was_unowned.contains(name)))
      orphans.push_back(name);
  }
  for (const std::string& name : orphans) draft.erase(key::topic(name));
}

/// Or a new namespace of that name would let the old one's users in. One that only the files lack may be back
/// with the next deployment, so its team is kept.
void drop_orphaned_teams(Draft& draft, const Policy& after) {
  for (const auto& [home, team] : draft.before().state->overlay->teams) {
    if (!has_gone(draft.before().declared->find_namespace(home), after)) continue;
    for (StateRecord& record : team_records(home, team, {})) draft.add(std::move(record));
  }
}

/// Throws an ApiError to refuse.
Verdict judge(Draft draft, std::shared_ptr<const Config> files, const Survey* survey,
              const ChangeTerms& terms, const EffectiveConfig& like) {
  const EffectiveConfig& before = draft.before();
  const bool is_live = files == before.files;
  auto after = std::make_shared<const EffectiveConfig>(draft.outcome(std::move(files), like));
  // The files win over live objects, so what they push out is only warned of.
  if (is_live) throw_faults(Status::bad_request, added_faults(after->faults, before.faults));
  const std::shared_ptr<const Policy> declared = after->declared;
  if (!terms.tenant.empty()) {
    check_tenant_bounds(terms.tenant, *before.declared, *declared);
    check_limits_kept(terms.tenant, before, *after);
  }
  if (is_live) check_tenant_sizes(before.policy(), after->policy());
  if (!needs_survey(before, *after, terms)) return AcceptedChange{draft.records(), after};
  if (survey == nullptr) return SurveyNeeded{};

  ExistingNames existing = record_existing(draft, *survey);
  if (is_live && !terms.release) refuse_orphans(before.policy(), *declared, existing);
  keep_released(draft, *declared, existing);
  forget_stale_leftovers(draft, existing);
  if (!is_live || terms.offboards) note_leftovers(draft, *declared, existing, survey->inventory);
  std::vector<std::string> released;
  if (terms.release) released = release_names(draft, *declared, existing);
  if (!terms.tenant.empty()) check_release(terms.tenant, before.policy(), released);
  drop_orphaned_records(draft, *declared);
  if (is_live) drop_orphaned_teams(draft, *declared);

  after = std::make_shared<const EffectiveConfig>(draft.outcome(after->files, *after));
  throw_faults(Status::conflict, added_faults(after->clashes, before.clashes));
  const std::vector<Move> moves =
      find_moves(unrestricted(before), unrestricted(*after), existing, rights_by_rule_in(*after->files));
  if (!moves.empty()) throw ApiError(Status::conflict, describe(moves), tenants_in(moves));
  if (!terms.tenant.empty()) check_tenant_gains(before.policy(), after->policy(), existing);
  return AcceptedChange{draft.records(), after, std::move(released)};
}

}  // namespace

RightsByRule rights_by_rule_in(const Config& files) {
  return [&files](const Namespace& home) {
    Rights rights;
    for (const OAuthConfig& issuer : files.oauth) rights |= most_rights_by_rule(issuer.trust, home);
    return rights;
  };
}

bool needs_survey(const EffectiveConfig& before, const EffectiveConfig& after, const ChangeTerms& terms) {
  const Policy& was = *before.declared;
  const Policy& is = *after.declared;
  if (is.shares_namespaces_with(was)) return names_may_move(was, is);
  const auto leaves_records = [&](const Namespace& space) {
    return after.files->state && has_gone(&space, is);
  };
  const auto may_gain_unowned = [&](const Namespace& space) {
    return !terms.tenant.empty() && space.prefix != space.default_prefix() && has_gone(&space, was);
  };
  return names_may_move(was, is, rights_by_rule_in(*after.files)) ||
         std::ranges::any_of(was.spec().namespaces, leaves_records) ||
         std::ranges::any_of(is.spec().namespaces, may_gain_unowned);
}

Verdict check_policy_change(const Draft& proposed, std::shared_ptr<const Config> files, const Survey* survey,
                            const ChangeTerms& terms, const EffectiveConfig* like) {
  try {
    return judge(proposed, std::move(files), survey, terms, like != nullptr ? *like : proposed.before());
  } catch (const ApiError& refusal) {
    return refusal;
  }
}

}  // namespace tenantry
