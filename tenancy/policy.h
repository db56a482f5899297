// An immutable policy with its indexes. Threads share one snapshot and take no lock.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tenancy/model.h"
#include "tenancy/ownership.h"
#include "tenancy/text.h"

namespace tenantry {

/// Every login of a client: the full one, the bare name where the defaults allow it, and its aliases.
std::vector<std::string> logins_of(const Client& client, const PolicySpec& spec);

class Policy {
 public:
  /// The spec must be free of the faults that `config/` reports.
  explicit Policy(PolicySpec spec);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  const PolicySpec& spec() const { return spec_; }
  const Client* find_client(std::string_view login) const;
  const Namespace* find_namespace(std::string_view id) const;

  Owner owner_of(Kind kind, std::string_view cluster_name) const;
  /// Whether a new topic of `space` would take, in Kafka's reading of `.` and `_`, a name that is not its
  /// own.
  bool clashes_beyond(const Namespace& space, std::string_view cluster_name) const;
  /// Who owns a topic's name in that reading; null for nobody.
  const Namespace* folded_owner_of(std::string_view cluster_name) const;

  bool in_listing(const Namespace& space) const;
  /// The active namespaces that give rights to everyone.
  const std::vector<const Namespace*>& open_namespaces() const { return open_; }
  /// The active namespaces that a pattern covers.
  std::vector<const Namespace*> active_namespaces(const NamespacePattern& pattern) const;
  /// The most by which a cluster name can be longer than any spelling of it.
  size_t longest_prefix() const { return longest_prefix_; }
  size_t index_of(const Namespace& space) const {
    return static_cast<size_t>(&space - spec_.namespaces.data());
  }

 private:
  PolicySpec spec_;
  TextMap<const Client*> clients_;
  TextMap<const Namespace*> namespaces_;
  TextMap<std::vector<const Namespace*>> by_tenant_;
  std::vector<Ownership> ownership_;  // indexed by Kind
  Ownership folded_topics_;
  std::vector<bool> in_listing_;
  std::vector<const Namespace*> open_;
  size_t longest_prefix_ = 0;
};

}  // namespace tenantry
