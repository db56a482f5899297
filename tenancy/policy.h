// An immutable policy with its indexes. Threads share one snapshot, and look-ups take no lock.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "tenancy/model.h"
#include "tenancy/ownership.h"

namespace tenantry {

/// Every login of a client: the full one, the bare name where the defaults allow it, and its aliases.
std::vector<std::string> logins_of(const Client& client, const PolicySpec& spec);

/// For a namespace of a Policy.
ClusterName cluster_name_of(const Namespace& space, std::string_view local_name);

struct ClientIndex;
struct PolicyDiff;

class Policy {
 public:
  /// The spec must be free of the faults that `config/` reports.
  explicit Policy(PolicySpec spec);
  ~Policy();
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  const PolicySpec& spec() const { return spec_; }
  const Client* find_client(std::string_view login) const;
  const Namespace* find_namespace(std::string_view id) const;
  /// `client` is one of this policy's, here and below.
  const Token* find_token(const Client& client, const TokenDigest& digest) const;
  const ClientIndex& index_for(const Client& client) const;
  /// For any client, declared or not. The result points into it and into this policy.
  ClientIndex make_index_for(const Client& client) const;

  Owner owner_of(Kind kind, ClusterNameView cluster_name) const;
  /// Whether a new topic of `space` would take, in Kafka's reading of `.` and `_`, a name that is not its
  /// own.
  bool clashes_beyond(const Namespace& space, ClusterNameView cluster_name) const;
  /// Who owns a topic's name in that reading; null for nobody.
  const Namespace* folded_owner_of(ClusterNameView cluster_name) const;

  std::vector<const Namespace*> topic_claimants(std::string_view text) const;

  bool in_listing(const Namespace& space) const;
  /// The active namespaces in the listing that give rights to everyone.
  const std::vector<const Namespace*>& listed_for_everyone() const { return listed_for_everyone_; }
  /// The active namespaces that a pattern covers.
  std::span<const Namespace* const> active_namespaces(const NamespacePattern& pattern) const;
  /// The namespaces in which a `tenant.namespace.topic` that starts with the text can lie.
  std::vector<const Namespace*> namespaces_spelled_from(std::string_view text) const;
  /// The most by which a cluster name can be longer than any spelling of it.
  size_t longest_prefix() const { return longest_prefix_; }
  size_t index_of(const Namespace& space) const {
    return static_cast<size_t>(&space - spec_.namespaces.data());
  }
  size_t index_of(const Client& client) const { return static_cast<size_t>(&client - spec_.clients.data()); }

  /// The result points into `before`.
  std::shared_ptr<const PolicyDiff> diff_from(const Policy& before) const;

 private:
  void index_namespaces();
  void index_clients();

  PolicySpec spec_;
  uint64_t serial_;  // unlike an address, never used again
  TextMap<const Client*> clients_;
  std::vector<ClientIndex> client_indexes_;
  TextMap<const Namespace*> namespaces_;
  TextMap<std::vector<const Namespace*>> active_by_tenant_;
  std::map<std::string, const Namespace*, std::less<>> by_qualifier_;  // `tenant.namespace.`
  std::vector<Ownership> ownership_;                                   // indexed by Kind
  Ownership folded_topics_;
  std::vector<bool> in_listing_;
  std::vector<const Namespace*> listed_for_everyone_;
  size_t longest_prefix_ = 0;
  Rights of_everyone_;  // over all active namespaces

  mutable std::mutex diffs_mutex_;
  mutable std::map<uint64_t, std::shared_ptr<const PolicyDiff>> diffs_;  // by the earlier policy's serial
};

}  // namespace tenantry
