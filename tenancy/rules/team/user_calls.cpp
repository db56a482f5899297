// DescribeUserScramCredentials and AlterUserScramCredentials.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "protocol/frame.h"
#include "tenancy/limit_layers.h"
#include "tenancy/name_syntax.h"
#include "tenancy/rules/team/team_calls.h"
#include "tenancy/scram_keys.h"

namespace tenantry::team_calls {
namespace {

/// In the order of Kafka's numbers for the mechanisms, which start at 1.
constexpr std::array mechanisms{Hash::sha256, Hash::sha512};

std::optional<Hash> hash_in(const Value& entry) {
  const int64_t number = entry["Mechanism"].number();
  return number == 1 || number == 2 ? std::optional(mechanisms.at(static_cast<size_t>(number) - 1))
                                    : std::nullopt;
}

void add_credential(Value& result, const ScramCredential& credential) {
  Value& info = result["CredentialInfos"].append();
  info["Mechanism"].set(int64_t{credential.hash == mechanisms[0] ? 1 : 2});
  info["Iterations"].set(int64_t{credential.iterations});
}

Value& add_result(Value& reply, std::string_view user, const Outcome& outcome) {
  Value& result = reply["Results"].append();
  result["User"].set(user);
  report(result, outcome);
  return result;
}

/// Dashes part a login's name, vertical and tenant, and may be within each of them too.
bool reads_as_another_homes(const TeamChange& change, std::string_view login) {
  constexpr auto none = std::string_view::npos;
  for (size_t first = login.find('-', 1); first != none; first = login.find('-', first + 1)) {
    for (size_t second = login.find('-', first + 1); second != none; second = login.find('-', second + 1)) {
      const Namespace* space = change.policy.find_namespace(
          fmt::format("{}/{}", login.substr(second + 1), login.substr(first + 1, second - first - 1)));
      if (space != nullptr && space != &change.home) return true;
    }
  }
  return false;
}

/// The entries of one request for one user, which stand or fall together.
struct Alteration {
  std::string_view user;
  std::vector<const Value*> entries;
};

class UserEditor {
 public:
  explicit UserEditor(TeamChange& change) : change_(change), home_(change.home.id()) {
    for (const auto& [named, credential] : change.team.credentials) logins_.insert(named.first);
    most_clients_ = change.home.effective.tenant_quota.clients;
    if (!most_clients_) return;
    for (const Client& client : change.policy.clients_and_users()) {
      if (client.tenant == change.home.tenant && !(client.is_team_user && client.home == home_))
        ++other_clients_;
    }
  }

  Outcome alter(const Alteration& alteration) {
    if (alteration.user.empty())
      return refusal(ErrorCode::unacceptable_credential, "The user's name is empty.");
    const std::string login = user_login_in(home_, alteration.user);
    auto credentials = change_.team.credentials;
    for (const Value* entry : alteration.entries) {
      const std::optional<Hash> hash = hash_in(*entry);
      if (!hash) return refusal(ErrorCode::unsupported_sasl_mechanism, "The SCRAM mechanism is unknown.");
      if (!altered_.emplace(login, *hash).second)
        return refusal(ErrorCode::duplicate_resource, "One request cannot alter a credential twice.");
      if (entry->find("Salt") == nullptr) {
        if (!credentials.contains({login, *hash}))
          return refusal(ErrorCode::resource_not_found, "The user has no such credential.");
        credentials.erase({login, *hash});
        continue;
      }
      const ScramKeys keys = scram::keys_from_salted(*hash, (*entry)["SaltedPassword"].text()).kept;
      ScramCredential credential{std::string(alteration.user),
                                 *hash,
                                 static_cast<int32_t>((*entry)["Iterations"].number()),
                                 std::string((*entry)["Salt"].text()),
                                 keys.stored_key,
                                 keys.server_key};
      if (Outcome refused = check_upsertion(login, credential)) return refused;
      credentials.insert_or_assign({login, *hash}, std::move(credential));
    }
    if (std::ranges::any_of(mechanisms, [&](Hash hash) { return credentials.contains({login, hash}); })) {
      logins_.insert(login);
    } else {
      logins_.erase(login);
    }
    change_.team.credentials = std::move(credentials);
    return std::nullopt;
  }

 private:
  Outcome check_upsertion(const std::string& login, const ScramCredential& credential) const {
    const auto unacceptable = [](const std::string& why) {
      return refusal(ErrorCode::unacceptable_credential, why);
    };
    if (!is_valid_part(user_name_in(home_, credential.user)))
      return unacceptable("A user's name is 1 to 64 of A-Z a-z 0-9 _ -.");
    if (const std::string fault = find_credential_fault(credential); !fault.empty())
      return unacceptable(fault);
    // One answer for both, which tells no more than it must.
    const bool is_new = !logins_.contains(login);
    if (change_.policy.find_client(login) != nullptr || (is_new && reads_as_another_homes(change_, login)))
      return unacceptable(
          fmt::format("The login {} is an operator's to give, or reads as another namespace's.", login));
    // Strimzi writes every password again at each round.
    const ScramCredential* held = change_.team.credentials.get({login, credential.hash});
    if (held != nullptr && *held == credential) return std::nullopt;
    if (!is_new) return change_.hold;
    if (Outcome full = check_room(logins_.size(), most_users, "users")) return full;
    if (most_clients_ && other_clients_ + std::ssize(logins_) >= *most_clients_) {
      return refusal(ErrorCode::policy_violation, fmt::format("Tenant {} has its quota of {} clients.",
                                                              change_.home.tenant, *most_clients_));
    }
    return change_.hold;
  }

  TeamChange& change_;
  std::string home_;
  std::set<std::string> logins_;
  std::set<std::pair<std::string, Hash>> altered_;
  std::optional<int64_t> most_clients_;  // of the tenant
  int64_t other_clients_ = 0;
};

}  // namespace

Value describe_users(const Team& team, std::string_view home, const Value& request) {
  Value reply = new_response(Api::describe_user_scram_credentials);
  report(reply, std::nullopt);
  if (request["Users"].items().empty()) {
    std::string_view last;
    for (const auto& [named, credential] : team.credentials) {
      if (std::exchange(last, credential.user) != credential.user)
        add_result(reply, credential.user, std::nullopt);
      add_credential(reply["Results"].edit_items().back(), credential);
    }
    return reply;
  }
  std::map<std::string_view, int> mentions;
  for (const Value& user : request["Users"].items()) ++mentions[user["Name"].text()];
  for (const auto& [user, count] : mentions) {
    Value& result = add_result(reply, user, std::nullopt);
    if (count > 1) {
      report(result, refusal(ErrorCode::duplicate_resource, "One request cannot describe a user twice."));
      continue;
    }
    for (const Hash hash : mechanisms) {
      if (const ScramCredential* credential = team.credentials.get({user_login_in(home, user), hash}))
        add_credential(result, *credential);
    }
    if (result["CredentialInfos"].items().empty())
      report(result, refusal(ErrorCode::resource_not_found, "The user has no credential."));
  }
  return reply;
}

Value alter_users(TeamChange& change, const Value& request) {
  std::vector<Alteration> alterations;
  std::map<std::string_view, size_t> positions;
  for (const std::string_view field : {"Deletions", "Upsertions"}) {
    for (const Value& entry : request[field].items()) {
      const auto [position, is_first] = positions.emplace(entry["Name"].text(), alterations.size());
      if (is_first) alterations.push_back({position->first});
      alterations[position->second].entries.push_back(&entry);
    }
  }
  Value reply = new_response(Api::alter_user_scram_credentials);
  UserEditor editor(change);
  for (const Alteration& alteration : alterations)
    add_result(reply, alteration.user, editor.alter(alteration));
  return reply;
}

}  // namespace tenantry::team_calls
