// Turns what a client has proved into who it is. It knows nothing of Kafka's requests or of sockets, so any
// kind of front end can use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "base/time.h"
#include "tenancy/access/network.h"
#include "tenancy/principal.h"

namespace tenantry {

struct Issuers;
struct JwtClaims;

/// What logins are checked against.
struct Authorities {
  std::shared_ptr<const Policy> policy;
  std::shared_ptr<const Issuers> issuers;  // null when OAUTHBEARER is off
};

/// What a client has proved. It holds no secret, so it can be kept and checked again.
struct Credential {
  std::string login;                   // as the client gave it
  std::optional<TokenDigest> token{};  // for PLAIN and SCRAM
  std::optional<WallTime> expires{};   // of a JWT; a token's is the policy's to say
  bool is_assumed = false;             // a certificate or the listener names the client
  bool is_team_user = false;           // `token` is then the digest of its password's stored key
  Network address{};
  std::shared_ptr<const JwtClaims> jwt{};  // without its payload, if it names a declared client
};

struct Authenticated {
  Principal principal;
  std::optional<WallTime> expires;
};
/// The reason is for the operator alone.
using AuthenticatedOrReason = std::variant<Authenticated, std::string>;

struct JwtFault {
  std::string reason;
  bool may_be_told = false;  // it is of the JWT's own claims, and of no other tenant
};
/// The declared client that a checked JWT names, or else the one that a rule makes of it.
std::variant<Principal, JwtFault> find_jwt_principal(const JwtClaims& claims, const Authorities& authorities);

AuthenticatedOrReason authenticate(const Credential& credential, const Authorities& authorities);
/// For a client that is logged in, under a new policy. It is refused if it has lost anything.
AuthenticatedOrReason reauthenticate(const Credential& credential, const Authorities& authorities,
                                     const Principal& before);

}  // namespace tenantry
