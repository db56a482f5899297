#include "control/state/team_records.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/json.h"
#include "tenancy/login/sasl_text.h"

namespace tenantry {
namespace {

using sasl::take_field;

/// `rest` is what follows the home in the key: nothing, `acl/JSON`, `user/MECHANISM/LOGIN` or
/// `quota/KEY/USER`.
void edit_team(Team& team, const std::string& home, std::string_view rest,
               const std::optional<std::string>& object) {
  const std::string_view part = take_field(rest, '/');
  if (part.empty()) {
    team.replaces_file = object.has_value();
  } else if (part == "acl") {
    const Acl acl = acl_from(parse_object(rest).value_or(Json::object()));
    object ? team.acls.insert_or_assign(acl, true) : team.acls.erase(acl);
  } else if (part == "user") {
    const Hash hash = sasl::scram_hash_of(take_field(rest, '/')).value_or(Hash::sha256);
    if (!object) return team.credentials.erase({std::string(rest), hash});
    ScramCredential credential = credential_from(Json::parse(*object));
    if (credential.hash != hash || user_login_in(home, credential.user) != rest)
      throw std::invalid_argument("its key is that of another user");
    team.credentials.insert_or_assign({std::string(rest), hash}, std::move(credential));
  } else if (part == "quota") {
    const std::string key(take_field(rest, '/'));
    if (!object) return team.quotas.erase({std::string(rest), key});
    ClientQuota quota = client_quota_from(Json::parse(*object));
    if (quota.key != key || quota.user != rest)
      throw std::invalid_argument("its key is that of another quota");
    team.quotas.insert_or_assign({std::string(rest), key}, std::move(quota));
  } else {
    throw std::invalid_argument("this release knows no such key; upgrade this replica");
  }
}

}  // namespace

void apply_team_record(TeamsByHome& teams, std::string_view name, const std::optional<std::string>& object) {
  std::string home(take_field(name, '/'));
  home.append("/").append(take_field(name, '/'));
  const Team* known = teams.get(home);
  Team team = known != nullptr ? *known : Team{};
  try {
    edit_team(team, home, name, object);
  } catch (const std::invalid_argument& fault) {
    // Writing null to a damaged key must mend the state.
    if (object) throw UnreadableRecord(fault.what());
  }
  const bool is_empty =
      !team.replaces_file && team.acls.empty() && team.credentials.empty() && team.quotas.empty();
  is_empty ? teams.erase(home) : teams.insert_or_assign(home, std::move(team));
}

std::vector<StateRecord> team_records(const std::string& home, const Team& was, const Team& is) {
  std::vector<StateRecord> records;
  const auto add = [&](const std::string& rest, bool exists, const Json& object) {
    records.push_back({fmt::format("{}/{}/{}", team_record_kind, home, rest),
                       exists ? std::optional(wrap_object(text_of(object))) : std::nullopt});
  };
  if (was.replaces_file != is.replaces_file) add("", is.replaces_file, Json::object());
  is.acls.for_each_change_since(was.acls, [&](const Acl& acl, const bool* /*had*/, const bool* has) {
    add("acl/" + text_of(json_of(acl)), has != nullptr, Json::object());
  });
  is.credentials.for_each_change_since(
      was.credentials, [&](const auto& named, const auto* /*had*/, const ScramCredential* has) {
        add(fmt::format("user/{}/{}", mechanism_of(named.second), named.first), has != nullptr,
            has != nullptr ? json_of(*has) : Json());
      });
  is.quotas.for_each_change_since(was.quotas,
                                  [&](const auto& named, const auto* /*had*/, const ClientQuota* has) {
                                    add(fmt::format("quota/{}/{}", named.second, named.first), has != nullptr,
                                        has != nullptr ? json_of(*has) : Json());
                                  });
  return records;
}

}  // namespace tenantry
