// What a schema registry's subjects mean to a principal. One that ends in -key or -value goes with its topic,
// and any other with its namespace as a whole.
#include <fmt/core.h>

#include <algorithm>

#include "tenancy/fault.h"
#include "tenancy/name_syntax.h"
#include "tenancy/policy_index.h"
#include "tenancy/principal.h"
#include "tenancy/team_access.h"

namespace tenantry {
namespace {

constexpr std::string_view default_context = ":.:";
/// Spells a subject that no local name reaches, as a reference to one must. A namespace's has two dots.
constexpr std::string_view registry_context = ":.registry:";

Refusal invalid_subject(std::string_view why) {
  return {ErrorCode::invalid_topic_exception, fmt::format("The subject is invalid: {}.", why),
          std::string(why)};
}

/// Every cause reads the same to the client, which must not learn what exists.
Refusal subject_denied(std::string reason, std::string tenant = {}) {
  return {ErrorCode::topic_authorization_failed, "The client is denied this operation on the subject.",
          std::move(reason), std::move(tenant)};
}

std::string_view less_ending(std::string_view subject) {
  return subject.substr(0, subject.size() - topic_ending_of(subject).size());
}

}  // namespace

std::string local_subject_of(const Owner& owner, ClusterNameView cluster_name) {
  const std::string_view ending = topic_ending_of(cluster_name.text());
  if (ending.empty()) return std::string(local_id_of(owner, cluster_name));
  return local_name_of(owner, ClusterNameView(less_ending(cluster_name.text()))).append(ending);
}

/// Of a topic's subject, it leaves the ending out.
OrRefusal<Principal::Spelling> Principal::read_subject(std::string_view written) const {
  Spelling spelling;
  const size_t context_end = written.starts_with(":.") ? written.find(':', 2) : std::string_view::npos;
  if (context_end != std::string_view::npos) {
    spelling.space_id = written.substr(2, context_end - 2);
    if (std::ranges::count(spelling.space_id, '.') != 1) return invalid_subject(find_subject_fault(":"));
    std::ranges::replace(spelling.space_id, '.', '/');
    written.remove_prefix(context_end + 1);
  }
  spelling.local_name = less_ending(written);
  if (spelling.local_name == written) {
    const std::string_view fault = find_subject_fault(written);
    return fault.empty() ? OrRefusal<Spelling>(std::move(spelling)) : invalid_subject(fault);
  }
  if (spelling.space_id.empty()) {
    OrRefusal<Spelling> topic = read_spelling(ClientNameView(spelling.local_name));
    if (std::holds_alternative<Spelling>(topic)) return topic;
  } else if (is_valid_topic(spelling.local_name)) {
    return spelling;
  }
  return invalid_subject("it ends in -key or -value, and what comes before that is no topic's name");
}

OrRefusal<ClusterName> Principal::locate_subject(ClientNameView name) const {
  std::string_view written = name.text();
  if (written.starts_with(default_context)) written.remove_prefix(default_context.size());
  const bool is_raw = written.starts_with(registry_context);
  if (is_raw || (client_->uses_cluster_names && !written.starts_with(':'))) {
    const ClusterNameView cluster_name(written.substr(is_raw ? registry_context.size() : 0));
    if (const std::string_view fault = find_subject_fault(cluster_name.text()); !fault.empty())
      return invalid_subject(fault);
    if (is_raw && subject_name_of(cluster_name, true) != ClientNameView(written))
      return subject_denied("the subject has a local name");
    return ClusterName(cluster_name);
  }

  OrRefusal<Spelling> read = read_subject(written);
  if (Refusal* refusal = std::get_if<Refusal>(&read)) return std::move(*refusal);
  const auto& [space_id, stem] = std::get<Spelling>(read);
  const Namespace* space = space_id.empty() ? home_ : policy_->find_namespace(space_id);
  if (space == nullptr)
    return subject_denied("there is no namespace " + printable(space_id), tenant_in(space_id));
  const std::string_view ending = topic_ending_of(written);
  const std::string local_name = std::string(stem).append(ending);
  ClusterName cluster_name = cluster_subject_of(*space, local_name);
  // A prefix that ends in a dash could make a topic's subject of `key`.
  if (topic_ending_of(cluster_name.text()) != ending)
    return subject_denied("with its namespace's prefix it would be a topic's subject", space->tenant);
  const Owner owner = policy_->owner_of(Kind::subject, cluster_name);
  if (owner.space != space) {
    return subject_denied(
        fmt::format("its name on the registry, {}, belongs to {}", printable(cluster_name.text()),
                    owner.space != nullptr ? "namespace " + owner.space->id() : "nobody"),
        owner.space == nullptr || owner.space->tenant == space->tenant ? space->tenant : "");
  }
  return cluster_name;
}

bool Principal::writes_a_topic_at_home() const {
  if (team_ && team_->at_home.allows_a_write()) return true;
  return std::ranges::any_of(client_->grants, [&](const Grant& grant) {
    return grant.topics && grant.spaces.matches(*home_) &&
           operations_on(*home_, grant.topics->written(), grant.rights).has(Operation::write);
  });
}

Operations Principal::subject_operations_in(const Namespace& space) const {
  if (client_->is_observer || !space.is_open()) return {};
  // No topic has a `*`, so only what covers every topic matches this.
  const Operations on_all = operations_on(space, "*", rights_on_all_of(space)) -
                            Operations{Operation::create_topic, Operation::delete_topic};
  return &space == home_ && writes_a_topic_at_home() ? on_all | Operations{Operation::write} : on_all;
}

std::optional<Refusal> Principal::check_subject(ClusterNameView cluster_name, Operation operation) const {
  const Namespace* space = policy_->owner_of(Kind::subject, cluster_name).space;
  if (space == nullptr) return subject_denied("it belongs to nobody");
  if (client_->is_observer) return subject_denied("an observer reads no schema", client_->tenant);
  if (topic_ending_of(cluster_name.text()).empty()) {
    if (subject_operations_in(*space).has(operation)) return std::nullopt;
    return subject_denied(
        fmt::format("it is no topic's subject, and the client lacks the right on all of namespace {}",
                    space->id()),
        space->tenant);
  }
  const std::optional<Topic> topic = find_topic(ClusterNameView(less_ending(cluster_name.text())));
  if (!topic) return subject_denied("the client has no right on its topic", space->tenant);
  std::optional<Refusal> refusal = check(*topic, operation);
  if (!refusal) return std::nullopt;
  return subject_denied(std::move(refusal->reason), std::move(refusal->tenant));
}

ClientName Principal::subject_name_of(ClusterNameView cluster_name, bool in_context) const {
  if (client_->uses_cluster_names && !in_context) return ClientName(cluster_name.text());
  const Owner owner = policy_->owner_of(Kind::subject, cluster_name);
  const std::string local_name = owner.space != nullptr ? local_subject_of(owner, cluster_name) : "";
  const std::string_view ending = topic_ending_of(cluster_name.text());
  const bool is_valid =
      ending.empty() ? find_subject_fault(local_name).empty() : is_valid_topic(less_ending(local_name));
  if (!is_valid || cluster_subject_of(*owner.space, local_name) != cluster_name)
    return ClientName(std::string(registry_context).append(cluster_name.text()));
  if (in_context || (ending.empty() && owner.space != home_))
    return ClientName(fmt::format(":.{}.{}:{}", owner.space->tenant, owner.space->name, local_name));
  if (ending.empty()) return ClientName(local_name);
  const Topic topic{owner.space, std::string(less_ending(local_name)),
                    ClusterName(less_ending(cluster_name.text()))};
  return ClientName(listed_name_of(topic).text() + std::string(ending));
}

bool Principal::lists_subject(ClusterNameView cluster_name) const {
  const Namespace* space = policy_->owner_of(Kind::subject, cluster_name).space;
  if (space == nullptr || client_->is_observer) return false;
  if (!topic_ending_of(cluster_name.text()).empty()) {
    const std::optional<Topic> topic = find_topic(ClusterNameView(less_ending(cluster_name.text())));
    return topic && lists(*topic);
  }
  return subject_operations_in(*space).any() &&
         (space == home_ || (policy_->in_listing(*space) && rights_on_all_of(*space).any()));
}

}  // namespace tenantry
