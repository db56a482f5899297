#include "control/policy/offboarding.h"

#include "control/policy/drift.h"
#include "control/policy/leftovers.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// `beta` is to go. `beta2` has a name that starts alike.
class Offboarding : public Registry {
 protected:
  void SetUp() override {
    start();
    for (const std::string tenant : {"beta", "beta2"}) {
      put(key::space(tenant + "/eu"), "{}");
      put(key::client("app-eu-" + tenant),
          text_of({{"name", "app"}, {"vertical", "eu"}, {"tenant", tenant}}));
      put(key::grant("acme/app-prod-acme", tenant + "/eu"), R"({"actions": ["consume"]})");
    }
  }

  void offboard(const std::vector<std::string>& topics) {
    Draft draft(effective);
    end_access(draft, "beta");
    erase_tenant(draft, "beta");
    note_leftovers(draft, draft.outcome(effective->files, *effective).policy(), {.names = {topics}},
                   seeing(topics));
    commit(draft);
  }

  std::vector<std::string> to_purge(const std::string& tenant) const {
    std::vector<std::string> names;
    for (const Leftover& leftover : leftovers_of(*effective, tenant)) names.push_back(leftover.cluster_name);
    return names;
  }
};

TEST_F(Offboarding, OnlyTheTenantAndTheGrantsOnItGo) {
  offboard({});
  std::vector<std::string> live;
  for (const Drift& drift : find_drift(*effective)) live.push_back(drift.name);
  EXPECT_THAT(live, ElementsAre("beta2/eu", "app-eu-beta2", "app-prod-acme on beta2/eu"));
}

TEST_F(Offboarding, APurgeTakesOnlyWhatTheTenantOwned) {
  put(key::space("gamma/inner"), R"({"prefix": "beta.eu.inner."})");
  offboard({"acme.prod.t", "beta.eu.inner.t", "beta.eu.t", "beta.other", "beta2.eu.t"});
  EXPECT_THAT(to_purge("beta"), ElementsAre("beta.eu.t"));
  EXPECT_THAT(to_purge("bet"), IsEmpty());
  EXPECT_THAT(to_purge("beta2"), IsEmpty());
}

TEST_F(Offboarding, APurgeSparesWhatHasAnOwnerAgain) {
  offboard({"beta.eu.kept", "beta.eu.t"});
  put(key::space("gamma/eu"), R"({"adopt": {"topics": ["beta.eu.kept"]}})");
  EXPECT_THAT(to_purge("beta"), ElementsAre("beta.eu.t"));
}

TEST_F(Offboarding, APurgeSparesWhatTheFilesListAsUnowned) {
  offboard({"beta.eu.kept", "beta.eu.t"});
  start("[unowned]\ntopics = ['beta.eu.kept']");
  EXPECT_THAT(to_purge("beta"), ElementsAre("beta.eu.t"));
}

TEST_F(Offboarding, ACatchAllLeavesNothingToPurge) {
  put(key::space("beta/rest"), R"({"prefix": ""})");
  EXPECT_THROW(require_removable(*effective, "beta", true), ApiError);
  offboard({"beta.eu.t", "someone-elses"});
  EXPECT_THAT(to_purge("beta"), ElementsAre("beta.eu.t"));
}

}  // namespace
}  // namespace tenantry
