// Which namespace a name on the cluster belongs to.
#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"
#include "tenancy/model.h"
#include "tenancy/names.h"

namespace tenantry {

struct Owner {
  const Namespace* space = nullptr;        // null for nobody
  bool adopted = false;                    // the local name is the cluster name
  const std::string* pinned_as = nullptr;  // the local name, if a pin gives it
};

/// `__consumer_offsets` and its like.
bool is_internal_topic(std::string_view name);
/// Kafka's internal topics, the subjects that mean something to a registry, and the proxy's own names. They
/// belong to nobody.
bool is_reserved(Kind kind, ClusterNameView name);

/// An index over one kind of name. A look-up costs the same with two namespaces as with 10,000.
class Ownership {
 public:
  enum class Reading : uint8_t { exact, dots_folded };

  Ownership(const SharedSpec& spec, Kind kind, Reading reading);

  /// With `Reading::dots_folded`, the name must be folded too.
  Owner owner_of(ClusterNameView name) const;
  /// Whether it is listed as unowned.
  bool is_kept_from_all(ClusterNameView name) const;
  /// Every namespace with a pin, prefix or stem that matches the text, whether or not it wins.
  std::vector<const Namespace*> claimants(std::string_view text) const;

 private:
  Kind kind_;
  Reading reading_;
  TextMap<Owner> pins_;
  TextMap<std::vector<Owner>> stems_;  // prefixes and adopted stems
  std::vector<size_t> stem_lengths_;   // longest first
};

}  // namespace tenantry
