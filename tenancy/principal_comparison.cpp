// What a new policy means to a client that is connected.
#include <algorithm>
#include <atomic>
#include <span>

#include "tenancy/policy_diff.h"
#include "tenancy/policy_index.h"
#include "tenancy/principal.h"
#include "tenancy/team_access.h"

namespace tenantry {
namespace {

constexpr uint8_t compared = 1;
constexpr uint8_t keeps_all = 2;
constexpr uint8_t lists_alike = 4;

const AclView& home_acls_of(const TeamAccess* team) {
  static const AclView none;
  return team != nullptr ? team->at_home : none;
}

bool same_grant(const Grant& one, const Grant& other) {
  return one.spaces == other.spaces && one.topics == other.topics && one.rights == other.rights;
}

}  // namespace

bool Principal::keeps_all_of(const Principal& before) const {
  // An admin's call must be answered even if it takes something from that admin. Each request is checked
  // anyway.
  return (compare_with(before) & keeps_all) != 0 &&
         (client_->is_admin || home_acls_of(team_.get()).keeps_all_of(home_acls_of(before.team_.get())));
}

bool Principal::keeps_share_of(const Principal& before, std::string_view space_id) const {
  const AclView* was = before.team_ ? before.team_->share_of(space_id) : nullptr;
  const AclView* is = team_ ? team_->share_of(space_id) : nullptr;
  return was == nullptr || (is != nullptr && is->keeps_all_of(*was));
}

bool Principal::names_and_lists_like(const Principal& before) const {
  return (compare_with(before) & lists_alike) != 0 &&
         home_acls_of(team_.get()).is_same_as(home_acls_of(before.team_.get()));
}

uint8_t Principal::compare_with(const Principal& before) const {
  if (index_ == before.index_) return compared | keeps_all | lists_alike;
  const std::atomic_ref<uint64_t> last(index_->last_comparison);
  const uint64_t known = last.load();
  if (known >> 8U == before.index_->serial) return static_cast<uint8_t>(known);

  const std::shared_ptr<const PolicyDiff> diff = policy_->diff_from(*before.policy_);
  uint8_t verdict = compared;
  if (keeps_role_of(before) && keeps_names_of(before) && keeps_rights_of(before, *diff)) {
    verdict |= keeps_all;
    if (is_untouched_since(before, *diff)) verdict |= lists_alike;
  }
  last.store(before.index_->serial << 8U | verdict);
  return verdict;
}

bool Principal::keeps_role_of(const Principal& before) const {
  const auto keeps_ids = [&](Kind kind, const std::optional<std::vector<NamePattern>>& had) {
    const auto& own = index_->own_ids.at(static_cast<size_t>(kind));
    return !own || std::ranges::all_of(had.value_or(std::vector<NamePattern>{{"", true}}),
                                       [&](const NamePattern& names) { return own->of(names.written()); });
  };
  return (client_->is_admin || !before.client_->is_admin) &&
         client_->is_observer == before.client_->is_observer &&
         keeps_ids(Kind::group, before.client_->groups) &&
         keeps_ids(Kind::transaction, before.client_->transactional_ids);
}

bool Principal::keeps_names_of(const Principal& before) const {
  const Namespace& old = *before.home_;
  if (home_->id() != old.id() || home_->dots_are_local != old.dots_are_local ||
      client_->uses_cluster_names != before.client_->uses_cluster_names) {
    return false;
  }
  // A new alias or local name matters only if it takes a dotted name that led somewhere.
  const auto led_somewhere = [&](const NamePattern& names) {
    if (old.dots_are_local || before.home_->index->local_names.of(names.written())) return false;
    const size_t first = names.text.find('.');
    const size_t second = first == std::string::npos ? first : names.text.find('.', first + 1);
    if (second == std::string::npos && !names.is_stem) return false;
    return std::ranges::any_of(before.policy_->namespaces_spelled_from(names.text),
                               [&](const Namespace* space) {
                                 return before.rights_on_all_of(*space).any() ||
                                        before.index_->grants.reaches(space->tenant, space->name);
                               });
  };
  for (const auto& [name, target] : old.topic_aliases) {
    const auto now = home_->topic_aliases.find(name);
    if (now == home_->topic_aliases.end() || now->second != target) return false;
  }
  for (const auto& [name, target] : home_->topic_aliases) {
    if (!old.topic_aliases.contains(name) && led_somewhere({name})) return false;
  }
  const auto is_still_local = [&](const NamePattern& names) {
    return home_->index->local_names.of(names.written());
  };
  return std::ranges::all_of(old.local_names, is_still_local) &&
         std::ranges::none_of(home_->local_names, led_somewhere);
}

bool Principal::keeps_rights_of(const Principal& before, const PolicyDiff& diff) const {
  if (client_->is_observer) return home_->is_open() || !before.home_->is_open();
  // What ACLs give at home is in none of the rights below.
  if (before.team_ && (home_->is_open() != before.home_->is_open() || home_->prefix != before.home_->prefix ||
                       home_->app_id != before.home_->app_id))
    return false;
  const auto keeps = [&](const Namespace& old_space, const std::optional<NamePattern>& topics, Rights had) {
    if (!had.any()) return true;
    const Namespace* space = policy_->find_namespace(old_space.id());
    if (space == nullptr || space->prefix != old_space.prefix || space->app_id != old_space.app_id)
      return false;
    // No topic has a `*`, so with one after it a stem is matched only by stems that cover all of it.
    return (topics ? rights_on(*space, topics->written()) : rights_on_all_of(*space)).covers(had);
  };
  if (!keeps(*before.home_, std::nullopt, before.at_home_)) return false;
  for (const Namespace* space : diff.narrowed_open) {
    if (!keeps(*space, std::nullopt, space->everyone)) return false;
  }
  for (const Grant& grant : before.client_->grants) {
    std::span<const Namespace* const> spaces = before.policy_->active_namespaces(grant.spaces);
    if (!grant.spaces.name && index_->grants.on_tenant(grant.spaces.tenant).covers(grant.rights)) {
      const auto narrowed = diff.narrowed.find(grant.spaces.tenant);
      if (narrowed == diff.narrowed.end()) continue;
      spaces = narrowed->second;
    }
    for (const Namespace* space : spaces) {
      if (!keeps(*space, grant.topics, grant.rights)) return false;
    }
  }
  return true;
}

bool Principal::is_untouched_since(const Principal& before, const PolicyDiff& diff) const {
  const auto is_touched = [&](const Grant& grant) {
    return diff.touched.contains(grant.spaces.name ? grant.spaces.written() : grant.spaces.tenant);
  };
  return !diff.touches_open && !diff.touched.contains(home_->id()) &&
         client_->rights == before.client_->rights && home_->local_names == before.home_->local_names &&
         home_->topic_aliases == before.home_->topic_aliases &&
         std::ranges::equal(client_->grants, before.client_->grants, same_grant) &&
         std::ranges::none_of(client_->grants, is_touched);
}

}  // namespace tenantry
