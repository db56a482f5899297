// An immutable policy with its indexes. Threads share one snapshot, and look-ups take no lock.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/persistent_map.h"
#include "base/text.h"
#include "tenancy/model.h"
#include "tenancy/ownership.h"

namespace tenantry {

/// Every login of a client: the full one, the bare name where the defaults allow it, and its aliases.
std::vector<std::string> logins_of(const Client& client, const SharedSpec& spec);

/// For a namespace of a Policy.
ClusterName cluster_name_of(const Namespace& space, std::string_view local_name);
/// The same for a subject.
ClusterName cluster_subject_of(const Namespace& space, std::string_view local_name);

struct ClientIndex;
struct IndexedClient;
struct PolicyDiff;

/// A login that leads to another client, or to another version of one. Null stands for none.
struct LoginChange {
  std::string_view login;
  const Client* was;
  const Client* is;
};

class Policy {
 public:
  /// The spec must be free of the faults that `config/` reports.
  explicit Policy(PolicySpec spec);
  /// `base` with another client under this full login, or with none; the two share everything else. The
  /// client's home must exist, and no other client may have one of its logins.
  Policy(const Policy& base, std::string_view login, std::optional<Client> client);
  /// `base` with other teams. Null stands for none.
  Policy(const Policy& base, std::shared_ptr<const Teams> teams);
  ~Policy();
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  const SharedSpec& spec() const;
  /// Those of the files in their order, then the live ones by login.
  std::vector<std::reference_wrapper<const Client>> clients() const;
  size_t client_count() const { return client_count_; }
  PolicySpec copy_spec() const;

  /// A declared one. Only a password leads to a team's user, so no other kind of login may look further.
  const Client* find_client(std::string_view login) const;
  /// One that a team has made, unless its home has gone or a declared client has its login.
  const Client* find_user(std::string_view login) const;
  const Client* find_client_or_user(std::string_view login) const;
  std::vector<std::reference_wrapper<const Client>> clients_and_users() const;
  /// Null if no home has one.
  const Teams* teams() const { return teams_.get(); }
  const std::shared_ptr<const Teams>& shared_teams() const { return teams_; }
  bool may_share(const Namespace& space) const;
  const Namespace* find_namespace(std::string_view id) const;
  /// Whether the pattern covers a namespace, active or not.
  bool has_namespace(const NamespacePattern& pattern) const;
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
  const std::vector<const Namespace*>& listed_for_everyone() const;
  /// The namespaces that a pattern covers, less those that are inactive or suspended.
  std::span<const Namespace* const> active_namespaces(const NamespacePattern& pattern) const;
  /// The namespaces in which a `tenant.namespace.topic` that starts with the text can lie.
  std::vector<const Namespace*> namespaces_spelled_from(std::string_view text) const;
  /// The most by which a cluster name can be longer than any spelling of it.
  size_t longest_prefix() const;
  size_t index_of(const Namespace& space) const;

  /// Whether the two differ only in their clients and teams, because one was made from the other or both from
  /// a third.
  bool shares_namespaces_with(const Policy& other) const { return shared_ == other.shared_; }
  /// Every login, unless the two share their namespaces. The result points into both.
  std::vector<LoginChange> logins_changed_since(const Policy& before) const;
  /// The result points into `before`.
  std::shared_ptr<const PolicyDiff> diff_from(const Policy& before) const;

 private:
  struct Shared;

  Owner owner_of_subject(ClusterNameView subject) const;
  void index_namespaces(Shared& shared) const;
  std::shared_ptr<const IndexedClient> index_client(Client client, size_t position) const;

  std::shared_ptr<const Shared> shared_;
  PersistentMap<std::string, std::shared_ptr<const IndexedClient>> logins_;
  size_t client_count_ = 0;
  std::shared_ptr<const Teams> teams_;
};

}  // namespace tenantry
