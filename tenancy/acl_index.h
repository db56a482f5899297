// ACLs by whom and what they are for, so that a check takes no longer when there are more.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "tenancy/access/acl.h"
#include "tenancy/access/network.h"
#include "tenancy/pattern_map.h"

namespace tenantry {

/// What the ACLs that match one resource say.
struct AclVerdict {
  Operations allowed;
  Operations denied;

  /// An allow adds to what the policy gives, and a deny takes away.
  Operations applied_to(Operations given) const { return (given | allowed) - denied; }
  AclVerdict& operator|=(const AclVerdict& other) {
    allowed |= other.allowed;
    denied |= other.denied;
    return *this;
  }
};

/// Those of one home for one principal and one host.
struct HostAcls {
  std::array<PatternMap<AclVerdict>, kafka_kinds.size()> names;  // indexed by Kind
  PatternMap<AclVerdict> qualified_topics;  // those written `tenant.namespace.topic`, by their last part
  AclVerdict cluster;
  std::vector<NamePattern> writable;  // topics that an ACL allows it to write
};

/// Those of one home for one principal.
struct PrincipalAcls {
  /// `qualifier` is the home's `tenant.namespace.`.
  void add(const Acl& acl, std::string_view qualifier);

  std::map<Network, HostAcls> by_host;
  std::set<uint8_t> host_lengths;
  bool allows = false;
  bool denies = false;
  uint64_t generation = 0;  // a new one whenever an allow goes or a deny comes
};

/// The ACLs of one home that match one connection. It points into them.
class AclView {
 public:
  /// For `User:*`, the client's login and its name. Null stands for none.
  using Sources = std::array<const PrincipalAcls*, 3>;

  AclView() = default;
  AclView(const Sources& sources, const Network& address);

  AclVerdict on_topic(const Namespace& space, std::string_view local_name) const;
  AclVerdict on_name(Kind kind, std::string_view local_name) const;
  AclVerdict on_cluster() const { return cluster_; }
  bool allows_a_write() const;

  bool is_same_as(const AclView& other) const { return sources_ == other.sources_; }
  /// False if an allow has gone or a deny has come, whether or not that changes any verdict.
  bool keeps_all_of(const AclView& before) const;

 private:
  Sources sources_{};
  std::vector<const HostAcls*> matching_;
  AclVerdict cluster_;
};

}  // namespace tenantry
