// One client's view of the cluster: what its names mean, and what it may do with them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/errors.h"
#include "tenancy/access/operations.h"
#include "tenancy/names.h"
#include "tenancy/policy.h"

namespace tenantry {

struct Network;
struct TeamAccess;

/// A topic on which a principal may do at least one thing.
struct Topic {
  const Namespace* space = nullptr;
  std::string local_name;
  ClusterName cluster_name;
  Rights rights;  // those that the policy gives
  Operations operations;
};

Operations topic_operations_of(Rights rights);

struct Refusal {
  ErrorCode code = ErrorCode::none;
  std::string message;   // for the client: it tells nothing of other tenants
  std::string reason;    // for the operator
  std::string tenant{};  // the only one that `reason` tells of; if none is given, only the platform reads it

  /// What an operator is told. `reader` is the operator's tenant, and empty for one of the platform.
  const std::string& reason_for(std::string_view reader) const {
    return reader.empty() || reader == tenant ? reason : message;
  }
};

template <typename T>
using OrRefusal = std::variant<T, Refusal>;

/// The namespace's own name for a topic that it owns.
std::string local_name_of(const Owner& owner, ClusterNameView cluster_name);
/// The same for a group or transactional id.
inline std::string_view local_id_of(const Owner& owner, ClusterNameView cluster_name) {
  return cluster_name.text().substr(owner.adopted ? 0 : owner.space->prefix.size());
}
/// The same for a subject.
std::string local_subject_of(const Owner& owner, ClusterNameView cluster_name);
/// Whether a pin or an adopted stem has taken the local name of this topic, so that no spelling reaches it.
bool is_hidden(const Owner& owner, ClusterNameView cluster_name);

/// Why nobody may make a topic of this local name here: it is an alias, or one of Kafka's internal names.
std::optional<Refusal> check_new_local_name(const Namespace& space, std::string_view local_name);

/// Cheap to make and to copy: what is worked out for a client lies in the policy.
class Principal {
 public:
  /// `client` is one of the policy's, or one of its teams' users.
  Principal(std::shared_ptr<const Policy> policy, const Client& client);
  /// For a client that the policy does not declare, such as one that an OAuth rule makes. Throws
  /// std::invalid_argument unless its home is one of the policy's namespaces.
  Principal(std::shared_ptr<const Policy> policy, std::shared_ptr<const Client> client);

  /// Until then, an ACL for particular hosts does not match.
  void come_from(const Network& address);

  const Policy& policy() const { return *policy_; }
  const Client& client() const { return *client_; }
  const Namespace& home() const { return *home_; }
  // The effective quotas, each of which holds beside the others. The tenant is that of the home.
  const Quota& client_quota() const;
  const Quota& home_quota() const { return home_->effective.quota; }
  const Quota& tenant_quota() const { return home_->effective.tenant_quota; }
  /// Null unless a suspension keeps the client out. Whatever takes logins must refuse such a client.
  const Restriction* suspension() const;
  /// Null for a declared client. With a newer policy, it makes the principal to compare with this one.
  std::shared_ptr<const Client> undeclared_client() const;

  /// The topic that the client means by `written`.
  OrRefusal<Topic> resolve_topic(ClientNameView written, Operation operation = Operation::any) const;
  /// Where that name leads, whatever the client may do there.
  OrRefusal<ClusterName> locate_topic(ClientNameView written) const;
  /// The topic with this cluster name, if the client has a right on it and a way to spell it.
  std::optional<Topic> find_topic(ClusterNameView cluster_name) const;
  /// Why the client may not do this with a topic that it can see.
  std::optional<Refusal> check(const Topic& topic, Operation operation) const;
  /// The topic's operations, less writing where only a relay may.
  Operations usable_operations(const Topic& topic) const;
  /// Why the topic that `written` led to may not be made under that name. If it exists, it can still be used.
  std::optional<Refusal> check_new_name(ClientNameView written, const Topic& topic) const;
  /// What `written` stands for, if it is an alias to this client.
  const AliasTarget* find_alias(ClientNameView written) const;
  /// The spelling that listings use; it resolves back to the topic.
  ClientName listed_name_of(const Topic& topic) const;
  bool lists(const Topic& topic) const;
  /// False for most topics that `lists` leaves out, and quicker than finding them.
  bool may_list(ClusterNameView cluster_name) const;
  /// The cluster name of each topic that it lists starts with one of these, which point into the policy. They
  /// are sorted, and none starts with another.
  std::vector<std::string_view> listed_stems() const;

  /// The cluster's name for a group or transactional id.
  OrRefusal<ClusterName> resolve_id(Kind kind, ClientNameView written,
                                    Operation operation = Operation::any) const;
  /// The client's name for a group or transactional id of the cluster, if its listings may show it.
  std::optional<ClientName> find_id(Kind kind, ClusterNameView cluster_name) const;

  /// The registry's name for a subject, whatever the client may do with it.
  OrRefusal<ClusterName> locate_subject(ClientNameView written) const;
  /// Why the client may not do this with it. `Operation::any` stands for reading.
  std::optional<Refusal> check_subject(ClusterNameView cluster_name, Operation operation) const;
  /// A spelling that `locate_subject` leads back, for any subject. If `in_context`, it names the namespace.
  ClientName subject_name_of(ClusterNameView cluster_name, bool in_context = false) const;
  bool lists_subject(ClusterNameView cluster_name) const;
  /// What it may do with the namespace's subjects that are no topic's.
  Operations subject_operations_in(const Namespace& space) const;

  Operations operations_on(Kind kind, ClusterNameView cluster_name) const;
  /// The home is its cluster.
  Operations cluster_operations() const;
  /// For idempotent writes outside a transaction.
  bool may_have_producer_id() const;
  bool is_admin() const { return client_->is_admin && home_->is_open(); }
  /// Whether it has the topic only from the ACLs of another home.
  bool is_shared_with_it(const Topic& topic) const {
    return topic.space != home_ && !topic.rights.any() && !client_->is_observer;
  }

  /// These two are what the policy gives, with no ACL. `stem*` stands for every topic that starts so.
  Rights rights_on_all_of(const Namespace& space) const;
  Rights rights_on(const Namespace& space, std::string_view local_name) const;
  Rights rights_at_home() const { return at_home_; }
  Rights rights_anywhere() const { return anywhere_; }
  /// A rule's client or a team's user is never a declared one, though it may have that one's login.
  bool is_same_client(const Principal& other) const {
    return client_->login() == other.client_->login() && client_->subject == other.client_->subject &&
           client_->is_team_user == other.client_->is_team_user;
  }
  /// Whether this principal, from a newer policy, keeps every right and the naming that `before` had.
  bool keeps_all_of(const Principal& before) const;
  /// The same for what one other home shares with it. That is not part of the above, or any tenant could
  /// close another's connections by sharing and taking back.
  bool keeps_share_of(const Principal& before, std::string_view space_id) const;
  /// Whether `find_topic`, `lists` and `listed_name_of` are sure to give every topic what they gave for
  /// `before`. Both comparisons are made once for a declared client and a pair of policies; after that they
  /// cost a look-up.
  bool names_and_lists_like(const Principal& before) const;

 private:
  struct Undeclared;
  struct Spelling {
    std::string space_id;  // empty for the home
    std::string_view local_name;
  };

  uint8_t compare_with(const Principal& before) const;
  bool keeps_role_of(const Principal& before) const;
  bool keeps_names_of(const Principal& before) const;
  bool keeps_rights_of(const Principal& before, const PolicyDiff& diff) const;
  bool is_untouched_since(const Principal& before, const PolicyDiff& diff) const;

  Operations operations_on(const Namespace& space, std::string_view local_name, Rights rights) const;
  Operations id_operations_by_policy(Kind kind) const;
  bool is_among_own(Kind kind, std::string_view local_name) const;
  bool lists_every_group() const;
  bool is_local(std::string_view name) const;
  const std::string* alias_of(ClusterNameView cluster_name) const;
  void add_advice(ClientNameView name, Refusal& refusal) const;
  bool writes_a_topic_at_home() const;
  OrRefusal<Spelling> read_spelling(ClientNameView name) const;
  OrRefusal<Spelling> read_subject(std::string_view written) const;
  OrRefusal<Topic> resolve_spelling(ClientNameView name) const;
  OrRefusal<Topic> resolve_in(std::string_view space_id, std::string_view local_name) const;
  OrRefusal<Topic> resolve_in(const Namespace& space, std::string_view local_name) const;
  std::string describe_lack(const Topic& topic, Operation operation) const;
  std::string describe_lack(Kind kind, std::string_view local_name, Operation operation) const;

  std::shared_ptr<const Policy> policy_;
  std::shared_ptr<const Undeclared> undeclared_;  // owns the next two, unless the policy does
  std::shared_ptr<const TeamAccess> team_;        // null if no team has set anything for it
  const Client* client_;
  const ClientIndex* index_;
  const Namespace* home_;
  Rights at_home_;
  Rights anywhere_;
};

}  // namespace tenantry
