// The authorizer: what a principal may do with a topic, a group, a transactional id and the cluster. A
// policy's rights become Kafka's operations, and the teams' ACLs are applied to those.
#include <algorithm>

#include "tenancy/limit_layers.h"
#include "tenancy/policy_index.h"
#include "tenancy/principal.h"
#include "tenancy/team_access.h"

namespace tenantry {
namespace {

Operations given_if(bool condition, Operations operations) {
  return condition ? operations : Operations{};
}

constexpr Operations group_use = describing | Operations{Operation::read};
constexpr Operations group_upkeep{Operation::remove, Operation::alter_configs, Operation::move_offsets};
constexpr Operations transaction_use{Operation::write, Operation::describe};

}  // namespace

Operations topic_operations_of(Rights rights) {
  using enum Operation;
  return given_if(rights.any(), describing) | given_if(rights.has(Action::produce), {write}) |
         given_if(rights.has(Action::consume), {read}) |
         given_if(rights.has(Action::manage),
                  {create, remove, alter, alter_configs, create_topic, delete_topic});
}

const AclView* TeamAccess::share_of(std::string_view space_id) const {
  const auto found =
      std::ranges::lower_bound(shares, space_id, {}, [](const auto& share) { return share.first; });
  return found != shares.end() && found->first == space_id ? &found->second : nullptr;
}

void Principal::come_from(const Network& address) {
  const Teams* teams = policy_->teams();
  if (teams == nullptr) return;
  TeamAccess access{teams->acls_for(*client_, address), teams->shares_with(*client_, address),
                    LimitLayers(*policy_, *client_).effective_quota()};
  std::erase_if(access.shares, [&](const auto& share) {
    const Namespace* space = policy_->find_namespace(share.first);
    return space == nullptr || !space->is_open() || !policy_->may_share(*space) || client_->is_observer;
  });
  const bool matters =
      !access.at_home.is_same_as({}) || !access.shares.empty() || access.quota != index_->quota;
  team_ = matters ? std::make_shared<const TeamAccess>(std::move(access)) : nullptr;
}

const Quota& Principal::client_quota() const {
  return team_ ? team_->quota : index_->quota;
}

Operations Principal::operations_on(const Namespace& space, std::string_view local_name,
                                    Rights rights) const {
  using enum Operation;
  const bool observes = client_->is_observer && home_->is_open();
  const Operations given = observes ? describing : topic_operations_of(rights);
  if (!team_ || !space.is_open()) return given;
  AclVerdict verdict;
  Operations on_cluster;
  if (&space == home_) {
    verdict = team_->at_home.on_topic(space, local_name);
    on_cluster = team_->at_home.on_cluster().applied_to({});
  } else if (const AclView* share = team_->shares.empty() ? nullptr : team_->share_of(space.id())) {
    // An owner's deny takes nothing from what an operator has granted.
    verdict.allowed = share->on_topic(space, local_name).applied_to({});
  }
  if (client_->is_observer) return given - verdict.denied;
  const Operations held = verdict.applied_to(given - Operations{create_topic, delete_topic});
  return held | given_if(held.has(create) || on_cluster.has(create), {create_topic}) |
         given_if((held.has(remove) && held.has(describe)) || on_cluster.has(remove), {delete_topic});
}

Operations Principal::usable_operations(const Topic& topic) const {
  const bool is_relays = topic.space->index->written_by_relay.of(topic.cluster_name.text());
  return topic.operations - given_if(is_relays, {Operation::write});
}

bool Principal::is_among_own(Kind kind, std::string_view local_name) const {
  const auto& own = index_->own_ids.at(static_cast<size_t>(kind));
  return home_->is_open() && (!own || own->of(local_name));
}

Operations Principal::id_operations_by_policy(Kind kind) const {
  if (client_->is_observer) return given_if(kind == Kind::group, describing);
  // What is open to everyone elsewhere must not let a team's user past the ACLs on the team's groups.
  if (client_->is_team_user) return {};
  if (kind == Kind::transaction) return given_if(anywhere_.has(Action::produce), transaction_use);
  return given_if(anywhere_.has(Action::consume), group_use) |
         given_if(at_home_.has(Action::consume), group_upkeep);
}

Operations Principal::operations_on(Kind kind, ClusterNameView cluster_name) const {
  const Owner owner = policy_->owner_of(kind, cluster_name);
  if (owner.space == nullptr || (owner.space != home_ && !client_->is_observer)) return {};
  const std::string_view local_name = local_id_of(owner, cluster_name);
  if (!is_among_own(kind, client_->is_observer ? cluster_name.text() : local_name)) return {};
  const Operations given = id_operations_by_policy(kind);
  if (!team_ || owner.space != home_) return given;
  const AclVerdict verdict = team_->at_home.on_name(kind, local_name);
  return client_->is_observer ? given - verdict.denied : verdict.applied_to(given);
}

bool Principal::lists_every_group() const {
  return team_ && !client_->is_observer &&
         team_->at_home.on_cluster().applied_to({}).has(Operation::describe);
}

Operations Principal::cluster_operations() const {
  using enum Operation;
  Operations held = given_if(!client_->is_team_user, describing) |
                    given_if(at_home_.has(Action::manage), {create}) |
                    given_if(anywhere_.has(Action::produce), {idempotent_write});
  if (team_ && !client_->is_observer && home_->is_open()) held = team_->at_home.on_cluster().applied_to(held);
  // No ACL confers `admin`, or takes it away.
  return (held & (describing | Operations{create, idempotent_write})) |
         given_if(is_admin(), describing | Operations{alter, alter_configs});
}

bool Principal::may_have_producer_id() const {
  if (anywhere_.has(Action::produce) || cluster_operations().has(Operation::idempotent_write)) return true;
  if (!team_ || client_->is_observer) return false;
  return (home_->is_open() && team_->at_home.allows_a_write()) ||
         std::ranges::any_of(team_->shares, [](const auto& share) { return share.second.allows_a_write(); });
}

}  // namespace tenantry
