// What a home's admins have made with Kafka's own calls: ACLs, users and client quotas. Plain data.
#pragma once

#include <compare>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>

#include "base/hash.h"
#include "base/persistent_map.h"
#include "tenancy/access/acl.h"

namespace tenantry {

struct ScramCredential {
  std::string user;  // as it was given: the name, or the full login
  Hash hash = Hash::sha256;
  int32_t iterations = 0;
  std::string salt;
  std::string stored_key;
  std::string server_key;

  bool operator==(const ScramCredential&) const = default;
};

struct ClientQuota {
  std::string user;  // as it was given; empty for the default user
  std::string key;   // one of Kafka's
  double value = 0;

  bool operator==(const ClientQuota&) const = default;
};

/// A copy costs O(1).
struct Team {
  PersistentMap<Acl, bool> acls;                                             // the values are true
  PersistentMap<std::pair<std::string, Hash>, ScramCredential> credentials;  // by full login
  PersistentMap<std::pair<std::string, std::string>, ClientQuota> quotas;    // by user and key
  /// Even when empty, it stands in for what a policy file declares.
  bool replaces_file = false;

  bool operator==(const Team&) const = default;
};

using TeamsByHome = PersistentMap<std::string, Team>;

/// The name of the client that an admin of `home` means by `user`, which may be that or its full login.
std::string user_name_in(std::string_view home, std::string_view user);
std::string user_login_in(std::string_view home, std::string_view user);

// Each is empty if the thing can be made.
std::string find_credential_fault(const ScramCredential& credential);
std::string find_quota_fault(const ClientQuota& quota);

std::string_view mechanism_of(Hash hash);
nlohmann::ordered_json json_of(const ScramCredential& credential);
nlohmann::ordered_json json_of(const ClientQuota& quota);
// These throw std::invalid_argument.
ScramCredential credential_from(const nlohmann::ordered_json& object);
ClientQuota client_quota_from(const nlohmann::ordered_json& object);

}  // namespace tenantry
