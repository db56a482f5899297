#include "tenancy/handover.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {
namespace {

std::string_view noun_for(Kind kind) {
  return kind == Kind::topic ? "topic" : kind == Kind::group ? "group" : "transactional id";
}

}  // namespace

bool ownership_may_differ(const Policy& before, const Policy& after) {
  const std::vector<Namespace>& spaces = before.spec().namespaces;
  return before.spec().unowned != after.spec().unowned || spaces.size() != after.spec().namespaces.size() ||
         std::ranges::any_of(spaces, [&](const Namespace& old) {
           const Namespace* now = after.find_namespace(old.id());
           return now == nullptr || now->prefix != old.prefix || now->app_id != old.app_id ||
                  now->adopt != old.adopt || now->pins != old.pins;
         });
}

std::vector<std::string> find_handovers(const Policy& before, const Policy& after,
                                        const ClusterNames& existing) {
  std::vector<std::string> handovers;
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* from = before.owner_of(kind, name).space;
      const Namespace* to = after.owner_of(kind, name).space;
      if (from == nullptr || (to != nullptr && to->id() == from->id())) continue;
      // Ids cannot always be deleted, and they expire, so a namespace may leave them behind.
      if (to == nullptr && kind != Kind::topic) continue;
      handovers.push_back(fmt::format("{} {} would pass from namespace {} to {}", noun_for(kind),
                                      printable(name), from->id(),
                                      to == nullptr ? "nobody" : "namespace " + to->id()));
    }
  }
  return handovers;
}

}  // namespace tenantry
