// A team in the state, beside the files, and in an export.
#include "base/json.h"
#include "config/export.h"
#include "control/teams/team_draft.h"
#include "tenancy/teams.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

const std::string home = "acme/prod";

Team sample_team() {
  Team team;
  team.acls.insert_or_assign(
      {.principal = "User:svc", .host = "*", .name = "t", .operation = Operation::read}, true);
  team.acls.insert_or_assign({"User:CN=\"a/b\"", "::1", ResourceType::group, PatternType::prefixed, "é\\/",
                              Operation::all, Permission::deny},
                             true);
  team.credentials.insert_or_assign(
      {"svc-prod-acme", Hash::sha256},
      {"svc", Hash::sha256, 4096, std::string("\0\xff", 2), std::string(32, 's'), std::string(32, 'k')});
  team.quotas.insert_or_assign({"", "request_percentage"}, {"", "request_percentage", 0.1});
  team.quotas.insert_or_assign({"a/b", "producer_byte_rate"}, {"a/b", "producer_byte_rate", 1e15});
  return team;
}

class TeamState : public Registry {
 protected:
  void store(Team team) {
    Draft draft(effective);
    put_team(draft, home, std::move(team));
    commit(draft);
  }

  Team in_force() const {
    Team team = team_before(Draft(effective), home);
    team.replaces_file = false;
    return team;
  }
};

TEST_F(TeamState, ReadsBackAsItWasGivenAndLeavesNothingWhenDeleted) {
  start();
  store(sample_team());
  EXPECT_EQ(in_force(), sample_team());
  EXPECT_NE(effective->policy().find_user("svc-prod-acme"), nullptr);
  store({});
  EXPECT_EQ(effective->policy().teams(), nullptr);
}

TEST_F(TeamState, AnExportRestoresItAndTheStateThenReplacesTheFile) {
  start();
  store(sample_team());
  const std::string exported = export_policy(*effective->config);
  effective = nullptr;
  start(exported.substr(exported.find("[team.")));
  EXPECT_EQ(in_force(), sample_team());
  store({});
  EXPECT_EQ(in_force(), Team{});
  EXPECT_EQ(effective->policy().find_user("svc-prod-acme"), nullptr);
}

TEST_F(TeamState, ARecordUnderAnothersKeyIsUnreadable) {
  start();
  const std::string password = text_of(json_of(sample_team().credentials.begin()->second));
  for (const char* key : {"team/acme/prod/user/SCRAM-SHA-256/app-prod-beta", "team/acme/prod/acl/{}",
                          "team/acme/prod/other/x"}) {
    Draft draft(effective);
    EXPECT_THROW(draft.put(key, password), UnreadableRecord) << key;
    draft.erase(key);
    EXPECT_TRUE(draft.state().overlay->teams.empty()) << key;
  }
}

TEST_F(TeamState, FaultsInTheKeysAreNamed) {
  expect_faults(
      {{client + "admin = true", "[state]"},
       {client + "observer = true\nrights = ['consume']", "leave rights out"},
       {client + "groups = ['a*b']", "a stem with one * at its end"},
       {"[team.acme]", "is not a namespace"},
       {"[team.'acme/prod']\nquotas = [{user = '', key = 'speed', value = '1'}]", "no client quota"}});
}

}  // namespace
}  // namespace tenantry
