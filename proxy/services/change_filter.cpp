#include "proxy/services/change_filter.h"

#include <new>

#include "proxy/services/control_plane.h"

namespace tenantry {

std::optional<ChangeFilter::Logins> ChangeFilter::touched_by(const Config& before,
                                                             const Config& after) noexcept {
  try {
    if (differ_only_in_clients(before, after) && before.policy->teams() == after.policy->teams()) {
      Logins logins;
      for (const LoginChange& change : after.policy->logins_changed_since(*before.policy))
        logins.emplace(change.login);
      changes_kept_ += logins.size();
      if (changes_kept_ < most_changes_kept) return logins;
    }
  } catch (const std::bad_alloc&) {
    // Checking every connection needs no list.
  }
  changes_kept_ = 0;
  return std::nullopt;
}

}  // namespace tenantry
