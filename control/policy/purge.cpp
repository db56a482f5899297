#include "control/policy/purge.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/admin/group_changes.h"
#include "control/policy/leftovers.h"
#include "http/api_error.h"
#include "schemas/http_registry.h"

namespace tenantry {
namespace {

/// Why each name is still there.
using Failures = std::map<std::pair<Kind, std::string>, std::string>;

void purge_groups(ClusterAdmin& admin, const std::set<std::string>& ids, Failures& failures) {
  if (ids.empty()) return;
  for (const GroupSummary& group : list_groups(admin)) {
    if (!ids.contains(group.id) || delete_group(admin, group)) continue;
    if (const std::optional<GroupFacts> facts = describe_group(admin, group.id))
      remove_members(admin, *facts);
    if (!delete_group(admin, group))
      failures[{Kind::group, group.id}] = "it has members that reach Kafka directly; stop them";
  }
}

Failures purge_cluster(const std::string& cluster, ClusterAdmin& admin,
                       const std::vector<Leftover>& leftovers) {
  std::set<std::string> groups;
  std::vector<std::string> topics;
  std::vector<std::string> ids;
  for (const Leftover& leftover : leftovers) {
    const auto place = leftover.places.find(cluster);
    if (place == leftover.places.end()) continue;
    if (leftover.kind == Kind::group) groups.insert(leftover.cluster_name);
    constexpr size_t id_size = 16;
    if (const std::string id = from_hex(place->second).value_or(""); id.size() == id_size) {
      topics.push_back(leftover.cluster_name);
      ids.push_back(id);
    }
  }
  Failures failures;
  purge_groups(admin, groups, failures);
  const std::vector<TopicOutcome> outcomes = admin.delete_topics(ids);
  for (size_t index = 0; index < topics.size(); ++index) {
    const ErrorCode error = outcomes[index].error;
    if (error != ErrorCode::none && error != ErrorCode::unknown_topic_id &&
        error != ErrorCode::unknown_topic_or_partition)
      failures[{Kind::topic, topics[index]}] = outcomes[index].message;
  }
  return failures;
}

/// Gives the registry's reason if it refuses.
std::string delete_subject(schemas::RegistryCalls& calls, const std::string& subject) {
  calls.extend_by(std::chrono::seconds(1));
  try {
    calls.try_call("DELETE", {"config", subject});
    calls.try_call("DELETE", {"subjects", subject});
    calls.try_call("DELETE", {"subjects", subject}, {{"permanent", "true"}});
    return {};
  } catch (const schemas::Rejection& rejection) {
    return printable(rejection.what());
  }
}

/// The subjects `_tenantry.KIND.TENANT.NAMESPACE`, in which homes keep their settings.
bool holds_setting_of(std::string_view subject, const std::string& tenant) {
  constexpr std::string_view lead = "_tenantry.";
  const size_t kind_end = subject.find('.', lead.size());
  return subject.starts_with(lead) && kind_end != std::string_view::npos &&
         subject.substr(kind_end + 1).starts_with(tenant + '.');
}

void purge_subjects(schemas::RegistryCalls& calls, const std::string& tenant,
                    const std::vector<Leftover>& leftovers, Failures& failures) {
  std::vector<std::string> subjects;
  for (const Leftover& leftover : leftovers) {
    if (leftover.kind == Kind::subject) subjects.push_back(leftover.cluster_name);
  }
  for (const ClusterName& subject : calls.subjects(schemas::with_deleted())) {
    if (holds_setting_of(subject.text(), tenant)) subjects.push_back(subject.text());
  }
  // One that others refer to can go only after them.
  const auto is_deleted = [&](const std::string& subject) {
    std::string refusal = delete_subject(calls, subject);
    failures.erase({Kind::subject, subject});
    if (refusal.empty()) return true;
    failures[{Kind::subject, subject}] = std::move(refusal);
    return false;
  };
  while (std::erase_if(subjects, is_deleted) > 0) {
  }
}

}  // namespace

void purge_leftovers(StateStore& store, AdminPool& admins, const std::string& tenant) {
  const std::shared_ptr<const EffectiveConfig> effective = store.latest();
  const std::vector<Leftover> leftovers = leftovers_of(*effective, tenant);
  Unreachable unreachable;
  Failures failures;
  for (auto& [cluster, found] :
       admins.ask_each(admins.clusters(), unreachable, [&](const std::string& name, ClusterAdmin& admin) {
         return purge_cluster(name, admin, leftovers);
       }))
    failures.merge(found);
  if (!unreachable.empty()) throw std::runtime_error(describe(unreachable));
  const std::optional<SchemaRegistryConfig>& registry = effective->files->schema_registry;
  if (registry && !registry->is_gateway) {
    schemas::ask_registry(*registry, admins.abandonment(), [&](schemas::RegistryCalls& calls) {
      purge_subjects(calls, tenant, leftovers, failures);
    });
  }
  store.change([&](Draft& draft) {
    for (const Leftover& leftover : leftovers) {
      if (!failures.contains({leftover.kind, leftover.cluster_name})) forget_leftover(draft, leftover);
    }
  });
  std::vector<std::string> reasons;
  for (const auto& [name, reason] : failures) {
    reasons.push_back(fmt::format("{} {} stays, since {}", kind_names.at(static_cast<size_t>(name.first)),
                                  printable(name.second), reason));
  }
  if (!reasons.empty()) throw std::runtime_error(some_of(reasons, "; "));
}

}  // namespace tenantry
