// Live tokens and grants whose client or namespace the policy files have dropped. They must not come back
// with a namesake, yet a replica whose files merely lag behind must not destroy them. No I/O.
//
// The first replica to reload files that drop something erases its orphans. One that starts with such files,
// or follows another's reload, may be lagging, and only marks them. A replica on which a marked record is
// still in force takes the mark off. A record whose mark stands when its namesake comes is erased.
#pragma once

#include <set>
#include <string>

#include "control/state/draft.h"

namespace tenantry {

/// Keys of the state topic.
using Keys = std::set<std::string>;

Keys tokens_and_grants_of(const std::string& holder, const LiveObjects& overlay);

/// The marked records that are in force under this config.
Keys marked_in_force(const EffectiveConfig& effective);

/// One replica's part.
class Orphans {
 public:
  /// The replica takes up `after`. `before` is null at its start.
  void follow(const EffectiveConfig* before, const EffectiveConfig& after, bool is_first);
  /// Records that are to be erased, and must have no effect meanwhile.
  const Keys& doomed() const { return doomed_; }
  /// Adds what is to be erased, marked or unmarked. Marks that were taken off return only with `may_mark`.
  void settle(Draft& draft, bool may_mark) const;
  /// The records of `written`, an earlier copy of this, are committed.
  void committed(const Orphans& written);

 private:
  Keys doomed_;
  Keys suspected_;
  Keys never_marked_;  // of the suspected ones
};

}  // namespace tenantry
