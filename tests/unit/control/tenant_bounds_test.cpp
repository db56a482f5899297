#include "control/policy/tenant_bounds.h"

#include "config/sections/codecs.h"
#include "config/sections/policy_keys.h"
#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

class TenantBounds : public Registry {
 protected:
  TenantBounds() {
    start(
        "[namespace.'all/rest']\nprefix = ''\n[namespace.'beta/inside']\nprefix = 'acme.lodger.'\n"
        "[namespace.'beta/stem']\nadopt = { groups = ['acme.g*'], topics = ['ONTOLOGY-PROD-ACME-B*'] }");
    put(key::space("acme/capped"), R"({"quota": {"topics": 1}})");
  }

  /// What an operator of acme is told; an empty object erases.
  std::string verdict(const std::string& key, const std::string& object,
                      const ExistingNames& existing = {}) const {
    Draft draft(effective);
    object.empty() ? draft.erase(key) : draft.put(key, object);
    const EffectiveConfig after = draft.outcome(effective->files, *effective);
    if (!after.faults.empty()) return after.faults.front().message;
    try {
      check_tenant_bounds("acme", *effective->declared, *after.declared);
      check_tenant_gains(effective->policy(), after.policy(), existing);
      return "allowed";
    } catch (const ApiError& error) {
      return std::string(error.what()).substr(std::string("an operator of tenant acme may not ").size());
    }
  }
};

TEST_F(TenantBounds, KeepAnOperatorsNamespacesWithinItsTenant) {
  const std::string space = key::space("acme/new");
  EXPECT_EQ(verdict(space, "{}"), "allowed");
  EXPECT_EQ(verdict(space, R"({"prefix": "acme.other."})"), "allowed");
  EXPECT_EQ(verdict(space, R"({"prefix": "acme"})"), R"(use a prefix that does not start with "acme.")");
  for (const char* prefix : {"acme.lodger.x.", "acme.lodger_x.", "acme.gx."}) {
    EXPECT_EQ(verdict(space, std::string(R"({"prefix": ")") + prefix + "\"}"),
              "use a prefix that lies within another tenant's names");
  }
  EXPECT_EQ(verdict(space, R"({"adopt": {"topics": ["misc"]}})"), "set adopt");
  EXPECT_EQ(verdict(space, R"({"everyone": ["consume"]})"), "set everyone");
  EXPECT_EQ(verdict(space, R"({"clusters": ["far"]})"), "use a cluster that its tenant has not been given");
  EXPECT_EQ(verdict(key::space("beta/new"), "{}"), "make a namespace of another tenant");
  EXPECT_EQ(verdict(key::space("acme/capped"), "{}"), "set quota");
  EXPECT_EQ(verdict(key::space("acme/capped"), ""), "delete a namespace on which the platform has set quota");
  EXPECT_EQ(verdict(key::ontology("acme/prod/a"), "{}"), "allowed");
  EXPECT_EQ(verdict(key::ontology("acme/prod/b"), "{}"), "take a name of another tenant");
}

TEST_F(TenantBounds, KeepAnOperatorsClientsWithinItsTenant) {
  const auto with = [&](const std::string& keys) {
    return verdict(key::client("x-prod-acme"),
                   R"({"name": "x", "vertical": "prod", "tenant": "acme")" + keys + '}');
  };
  EXPECT_EQ(with(""), "allowed");
  EXPECT_EQ(with(R"(, "home": "beta/inside")"), "give a home in another tenant");
  EXPECT_EQ(with(R"(, "aliases": ["someone"])"), "set aliases");
  EXPECT_EQ(verdict(key::client("x-prod-beta"), R"({"name": "x", "vertical": "prod", "tenant": "beta"})"),
            "make a client of another tenant");
  const std::string reading = R"({"actions": ["consume"]})";
  EXPECT_EQ(verdict(key::grant("acme/app-prod-acme", "acme/*"), reading), "allowed");
  EXPECT_EQ(verdict(key::grant("acme/app-prod-acme", "beta/*"), reading), "grant a right in another tenant");
}

TEST(KeyPermissions, ARowThatGivesNoneIsThePlatformsAlone) {
  struct Thing {
    bool open = false;
    bool added = false;
  };
  const KeyTable<Thing> keys{{"open", codec::boolean(&Thing::open), tenant_may_set},
                             {"added", codec::boolean(&Thing::added)}};
  const Thing blank;
  const Thing open{.open = true};
  const Thing added{.added = true};
  const auto is_forbidden = testing::Throws<ApiError>(testing::Field(&ApiError::status, Status::forbidden));
  EXPECT_NO_THROW(check_keys("acme", keys, blank, open));
  EXPECT_NO_THROW(check_keys("acme", keys, added, added));
  EXPECT_NO_THROW(check_deletion("acme", "a thing", keys, open, blank));
  EXPECT_THAT([&] { check_keys("acme", keys, blank, added); }, is_forbidden);
  EXPECT_THAT([&] { check_keys("acme", keys, added, blank); }, is_forbidden);
  EXPECT_THAT([&] { check_deletion("acme", "a thing", keys, added, blank); }, is_forbidden);
}

TEST(KeyPermissions, OpenOnlyTheseKeysToATenant) {
  const auto open_in = [](const auto& keys) {
    std::vector<std::string_view> names;
    for (const auto& row : keys.rows()) {
      if (row.has(tenant_may_set)) names.push_back(row.name);
    }
    return names;
  };
  using testing::UnorderedElementsAre;
  EXPECT_THAT(open_in(namespace_keys()), UnorderedElementsAre("prefix", "app_id", "dotted_names", "active",
                                                              "clusters", "local_names", "topic_aliases"));
  EXPECT_THAT(open_in(client_keys()), UnorderedElementsAre("name", "vertical", "tenant", "home", "rights",
                                                           "names", "groups", "transactional_ids", "admin"));
  EXPECT_THAT(open_in(ontology_keys()), UnorderedElementsAre("input", "notification", "schema_json"));
  EXPECT_THAT(open_in(grant_keys()), UnorderedElementsAre("actions"));
  EXPECT_THAT(open_in(listing_keys()), testing::IsEmpty());
}

TEST_F(TenantBounds, AFaultSaysWhoseObjectsItTellsOf) {
  const auto about = [&](const std::string& key, const std::string& object) {
    Draft draft(effective);
    draft.put(key, object);
    return draft.outcome(effective->files, *effective).faults.at(0).about;
  };
  const auto both = testing::ElementsAre("acme", "beta");
  EXPECT_THAT(about(key::space("acme/new"), R"({"active": "namespace beta/inside"})"),
              testing::ElementsAre("acme"));
  EXPECT_THAT(about(key::space("acme/lodger"), "{}"), both);
  EXPECT_THAT(about(key::space("acme/new"), R"({"prefix": "acme.g"})"), both);
  EXPECT_THAT(about(key::space("acme/new"), R"({"adopt": {"groups": ["acme.g*"]}})"), both);
  EXPECT_THAT(about(key::grant("acme/app-prod-acme", "beta/absent"), R"({"actions": ["consume"]})"), both);
  EXPECT_THAT(about(key::client("x-prod-beta"),
                    R"({"name": "x", "vertical": "prod", "tenant": "beta", "aliases": ["app-prod-acme"]})"),
              both);
}

TEST(Faults, AreThePlatformsUnlessTheySayOtherwise) {
  EXPECT_FALSE(may_read("acme", Fault{"about acme/prod"}.about));
  EXPECT_FALSE(may_read("acme", ApiError(Status::conflict, "about acme/prod").about));
  EXPECT_TRUE(may_read("", the_platform()));
  EXPECT_TRUE(may_read("acme", no_tenant()));
  const Refusal refusal{.message = "for the client", .reason = "for the platform"};
  EXPECT_EQ(refusal.reason_for("acme"), "for the client");
  EXPECT_EQ(refusal.reason_for(""), "for the platform");
}

TEST_F(TenantBounds, LetOnlyADefaultPrefixTakeNamesThatNobodyOwns) {
  start();
  const ExistingNames existing{{{{"acme.legacy.x"}, {}, {}}}};
  EXPECT_EQ(verdict(key::space("acme/legacy"), "{}", existing), "allowed");
  EXPECT_EQ(verdict(key::space("acme/new"), R"({"prefix": "acme."})", existing),
            "take over existing names that nobody owns");
}

}  // namespace
}  // namespace tenantry
