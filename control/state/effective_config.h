// The policy in force, and what it was made from: the files, live changes, and the registry's pins.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "control/state/state.h"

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
  std::shared_ptr<const Policy> declared;  // the files and live changes alone
  std::vector<Fault> faults;               // of live objects, which are left out
  std::vector<std::string> warnings;
  std::vector<Pin> pins;
  std::vector<Fault> clashes;  // recorded topics that another namespace pins; the record wins
  std::shared_ptr<const Config> config;
};

/// `before` lends what has not changed. Most records only say what the prefixes do, so `config` stays the
/// same object as topics come and go.
EffectiveConfig make_effective_config(std::shared_ptr<const Config> files, std::shared_ptr<const State> state,
                                      const EffectiveConfig* before);

}  // namespace tenantry
