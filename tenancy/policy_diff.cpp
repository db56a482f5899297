#include "tenancy/policy_diff.h"

#include <algorithm>
#include <iterator>

namespace tenantry {
namespace {

bool claims_alike(const Namespace& one, const Namespace& other) {
  return one.prefix == other.prefix && one.app_id == other.app_id &&
         one.adopted(Kind::topic) == other.adopted(Kind::topic) && one.pins == other.pins;
}

std::set<std::string_view> unowned_topics(const Policy& policy) {
  const std::vector<std::string>& names = policy.spec().unowned.at(static_cast<size_t>(Kind::topic));
  return {names.begin(), names.end()};
}

}  // namespace

PolicyDiff::PolicyDiff(const Policy& before, const Policy& after) {
  if (after.shares_namespaces_with(before)) return;
  const auto touch = [&](const Namespace& space) {
    touched.insert({space.id(), space.tenant});
    touches_open |= space.everyone.any();
  };
  // A claim that comes or goes moves names to or from the shorter claims around it.
  const auto touch_around = [&](std::string_view claim) {
    for (const Policy* policy : {&before, &after}) {
      for (const Namespace* space : policy->topic_claimants(claim)) touch(*space);
    }
  };
  const auto touch_claims = [&](const Namespace& space) {
    touch(space);
    touch_around(space.prefix);
    for (const NamePattern& pattern : space.adopted(Kind::topic)) touch_around(pattern.text);
    for (const auto& [local_name, cluster_name] : space.pins) touch_around(cluster_name);
  };

  for (const Namespace& old : before.spec().namespaces) {
    const Namespace* now = after.find_namespace(old.id());
    if (now == nullptr || !claims_alike(old, *now)) {
      touch_claims(old);
      if (now != nullptr) touch_claims(*now);
    } else if (now->is_open() != old.is_open() || now->everyone != old.everyone ||
               after.in_listing(*now) != before.in_listing(old)) {
      touch(old);
      touch(*now);
    }
    if (old.is_open() && (now == nullptr || !now->is_open() || now->prefix != old.prefix ||
                          now->app_id != old.app_id || !now->everyone.covers(old.everyone))) {
      narrowed[old.tenant].push_back(&old);
      if (old.everyone.any()) narrowed_open.push_back(&old);
    }
  }
  for (const Namespace& now : after.spec().namespaces) {
    if (before.find_namespace(now.id()) == nullptr) touch_claims(now);
  }
  std::vector<std::string_view> changed;
  std::ranges::set_symmetric_difference(unowned_topics(before), unowned_topics(after),
                                        std::back_inserter(changed));
  for (const std::string_view name : changed) touch_around(name);
}

}  // namespace tenantry
