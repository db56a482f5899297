// Lays the state's live objects over the policy files: all of them, or only the clients that have changed.
// No I/O.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/state/state.h"

namespace tenantry {

/// What a full composition leaves behind, so that a later change can tell whether it touches other objects.
struct CompositionIndex {
  PersistentMap<std::string, size_t> live_clients_by_home;
  /// Logins with a fault, a warning, or objects under a tenant that could not be checked. The values are
  /// true.
  PersistentMap<std::string, bool> irregular_logins;
  bool leaves_out_a_client = false;
};

Composition compose_live(const Config& files, const LiveObjects& objects);
CompositionIndex index_composition(const Composition& composed, const LiveObjects& objects);

struct ClientUpdate {
  std::shared_ptr<const Policy> policy;
  CompositionIndex index;
  std::vector<std::string> logins{};  // the full ones of the clients that it replaced, added or removed
};

/// Takes `policy`, which is `before` laid over the files, to `after`, and parses only the clients that
/// differ. The faults and warnings stay as they were. Gives nothing if it takes `compose_live` to tell: when
/// anything but a client changes, a home comes or goes, or a fault or a warning might.
std::optional<ClientUpdate> update_clients(const Config& files, const LiveObjects& before,
                                           const LiveObjects& after, std::shared_ptr<const Policy> policy,
                                           CompositionIndex index);

/// Makes the same update to a policy with the same clients and other pins.
std::shared_ptr<const Policy> repeat_update(const ClientUpdate& update, std::shared_ptr<const Policy> policy);

}  // namespace tenantry
