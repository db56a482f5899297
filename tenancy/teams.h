// Every home's team, with its indexes. It is immutable, and knows nothing of the policy around it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenancy/access/team.h"
#include "tenancy/acl_index.h"

namespace tenantry {

class Teams {
 public:
  Teams() = default;
  /// It costs what differs from `before`.
  Teams(Teams before, TeamsByHome wanted);

  const TeamsByHome& by_home() const { return by_home_; }
  bool has_users() const { return !users_.empty(); }
  /// One for each home that has made a user of this login.
  std::vector<const Client*> users_named(std::string_view login) const;
  std::vector<const Client*> users() const;
  /// Null if the user has none of that hash.
  const ScramCredential* find_credential(const Client& user, Hash hash) const;

  /// Those of the client's home.
  AclView acls_for(const Client& client, const Network& address) const;
  /// Those of each other home that has any for the client, by the home's id.
  std::vector<std::pair<std::string_view, AclView>> shares_with(const Client& client,
                                                                const Network& address) const;
  /// What the admins of its home have set for it, or else for their default user.
  Quota quota_of(const Client& client) const;

 private:
  void index_acls(const std::string& home, const Team& was, const Team& is);
  void index_users(const std::string& home, const Team& was, const Team& is);

  TeamsByHome by_home_;
  // By principal or login, a line feed, and the home.
  PersistentMap<std::string, std::shared_ptr<const PrincipalAcls>> acls_;
  PersistentMap<std::string, std::shared_ptr<const Client>> users_;
};

}  // namespace tenantry
