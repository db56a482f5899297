// The policy in force, and what it was made from: the files, live changes, and the registry's pins.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/state/live_policy.h"

namespace tenantry {

struct EffectiveConfig {
  /// A name that the prefixes would put elsewhere.
  struct Pin {
    Kind kind;
    std::string cluster_name;
    std::string space;  // empty for nobody
    std::string local_name;

    bool operator==(const Pin&) const = default;
  };

  const Policy& policy() const { return *config->policy; }

  std::shared_ptr<const Config> files;
  std::shared_ptr<const State> state;
  std::shared_ptr<const Policy> declared;  // the files and live changes alone; only `config` has the teams
  std::vector<Fault> faults;               // of live objects, which are left out
  std::vector<std::string> warnings;
  CompositionIndex index;
  std::shared_ptr<const std::vector<Pin>> pins = std::make_shared<std::vector<Pin>>();
  std::vector<Fault> clashes;  // recorded topics that another namespace pins; the record wins
  std::shared_ptr<const Config> config;
};

/// The result does not depend on `like`, which may be null. With the same files it lends all that has not
/// changed, so `config` stays the same object as topics come and go, and a new token costs one client.
EffectiveConfig make_effective_config(std::shared_ptr<const Config> files, std::shared_ptr<const State> state,
                                      const EffectiveConfig* like);
/// The same state under other files.
std::shared_ptr<const EffectiveConfig> with_files(const std::shared_ptr<const EffectiveConfig>& effective,
                                                  const std::shared_ptr<const Config>& files);
/// Its policy with no suspension or throttle. A suspended client has no right, but will have again.
std::shared_ptr<const Policy> unrestricted(const EffectiveConfig& effective);

}  // namespace tenantry
