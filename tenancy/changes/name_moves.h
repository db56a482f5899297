// Which names in use a change of policy would give away, hide or lead elsewhere. Reloads, live changes and
// starts all ask this.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tenancy/fault.h"
#include "tenancy/policy.h"

namespace tenantry {

/// The cluster names that are in use.
struct ExistingNames {
  std::array<std::vector<std::string>, all_kinds.size()> names;  // indexed by Kind, each sorted

  const std::vector<std::string>& of(Kind kind) const { return names.at(static_cast<size_t>(kind)); }
  void merge(const ExistingNames& other);
};

struct Move {
  std::string what;
  std::string_view remedy;  // how to make it on purpose
  Tenants about = the_platform();
};

/// The rights that OAuth rules could give clients in this home. No policy declares those clients.
using RightsByRule = std::function<Rights(const Namespace& home)>;

/// Whether the two policies could differ on who owns any name.
bool ownership_may_differ(const Policy& before, const Policy& after);

/// False if `find_moves` finds nothing whatever exists, so that no cluster need be asked.
bool names_may_move(const Policy& before, const Policy& after, const RightsByRule& by_rule = {});

/// Taking access away moves nothing: a right, a client or a namespace without an heir may go, a namespace may
/// become inactive, and a name may be listed as unowned.
std::vector<Move> find_moves(const std::shared_ptr<const Policy>& before,
                             const std::shared_ptr<const Policy>& after, const ExistingNames& existing,
                             const RightsByRule& by_rule = {});

/// One line with the first few, and each remedy once.
std::string describe(const std::vector<Move>& moves);
Tenants tenants_in(const std::vector<Move>& moves);

}  // namespace tenantry
