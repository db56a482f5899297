#include "tenancy/changes/name_moves.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "tenancy/teams.h"
#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Moves : public testing::Test, protected SamplePolicy {
 protected:
  Moves() {
    space("beta/prod");
    existing.names = {{{"acme.prod.orders", "beta.prod.inbox"}, {"acme.prod.g"}, {"acme.prod.tx"}}};
  }

  /// What the change would move. The policy is then as it was.
  std::vector<std::string> after(const std::function<void()>& change) {
    const PolicySpec original = spec;
    const auto before = std::make_shared<const Policy>(spec);
    change();
    const auto next = std::make_shared<const Policy>(std::exchange(spec, original));
    const std::vector<Move> moves = find_moves(before, next, existing, by_rule);
    asks_clusters = names_may_move(*before, *next, by_rule);
    EXPECT_TRUE(asks_clusters || moves.empty());
    refusal = describe(moves);
    std::vector<std::string> texts;
    texts.reserve(moves.size());
    for (const Move& move : moves) texts.push_back(move.what);
    return texts;
  }

  void remove(const std::string& id) {
    std::erase_if(spec.namespaces, [&](const Namespace& space) { return space.id() == id; });
  }

  ExistingNames existing;
  RightsByRule by_rule;
  bool asks_clusters = false;
  std::string refusal;
};

TEST_F(Moves, ATeamsUserKeepsTheNameOfATopicThatIsSharedWithIt) {
  const auto respell = [&] { home().dots_are_local = true; };
  Team acme;
  acme.credentials.insert_or_assign({"svc-prod-acme", Hash::sha256}, {"svc"});
  TeamsByHome teams;
  teams.insert_or_assign("acme/prod", acme);
  spec.teams = std::make_shared<const Teams>(Teams(), teams);
  spec.tenants["beta"].may_share = true;
  EXPECT_THAT(after(respell), IsEmpty());

  Team beta;
  beta.acls.insert_or_assign({.principal = "User:acme/svc-prod-acme", .host = "*", .name = "inbox"}, true);
  teams.insert_or_assign("beta/prod", beta);
  spec.teams = std::make_shared<const Teams>(Teams(), teams);
  EXPECT_THAT(after(respell), ElementsAre(AllOf(HasSubstr("svc-prod-acme"), HasSubstr("beta.prod.inbox"))));
}

TEST_F(Moves, TheClientsOfAnOAuthRuleKeepTheirNames) {
  space("acme/prod").everyone = {Action::produce};
  const auto respell = [&] { space("beta/prod").dots_are_local = true; };
  by_rule = [](const Namespace& home) { return home.tenant == "acme" ? Rights::all() : Rights(); };
  EXPECT_THAT(after(respell), IsEmpty());
  EXPECT_FALSE(asks_clusters);

  by_rule = [](const Namespace& /*home*/) { return Rights::all(); };
  EXPECT_THAT(
      after(respell),
      ElementsAre(R"(to the clients that an OAuth rule admits to beta/prod the topic "acme.prod.orders" )"
                  R"(is "acme.prod.orders", and would be "beta.prod.acme.prod.orders")"));
  space("beta/prod").active = false;
  EXPECT_THAT(after(respell), IsEmpty());
}

TEST_F(Moves, ALongerPrefixHandsNamesOver) {
  EXPECT_THAT(after([&] { space("new/x").prefix = "acme.prod.g"; }),
              ElementsAre(R"(group "acme.prod.g" would pass from namespace acme/prod to namespace new/x)"));
  EXPECT_THAT(refusal, HasSubstr("[unowned]"));
  EXPECT_THAT(after([&] { space("new/x").prefix = "acme.prod.unused"; }), IsEmpty());
}

TEST_F(Moves, SubjectsAreNamesInUseToo) {
  existing.names = {{{}, {}, {}, {"acme.prod.Order", "acme.prod.unmade-value"}}};
  EXPECT_THAT(after([&] { space("new/x").prefix = "acme.prod.u"; }), ElementsAre(HasSubstr("unmade-value")));
  EXPECT_THAT(
      after([&] { adopt("acme/prod", Kind::subject, "Or*"); }),
      ElementsAre(
          R"(in namespace acme/prod the subject "Order" is "acme.prod.Order", and would be "Order")"));
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::topic, "unmade"); }),
              ElementsAre(HasSubstr("unmade-value")));
  EXPECT_THAT(after([&] { client().home = "beta/prod"; }), testing::SizeIs(2));
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::subject, "unused"); }), IsEmpty());
}

TEST_F(Moves, ANewPrefixStrandsEveryKind) {
  EXPECT_THAT(
      after([&] { home().prefix = "a."; }),
      ElementsAre(HasSubstr("acme.prod.orders"), HasSubstr("acme.prod.g"), HasSubstr("acme.prod.tx")));
  EXPECT_THAT(refusal, HasSubstr("active = false"));
}

TEST_F(Moves, AnAppIdChangesWhatATopicsNameMeans) {
  existing.names.front() = {"acme.prod.a.orders"};
  home().app_id = "a";
  EXPECT_THAT(after([&] { home().app_id = "b"; }), ElementsAre(HasSubstr("acme.prod.b.orders")));
}

TEST_F(Moves, AnAdoptionMayNotHideANameInUse) {
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::group, "g"); }),
              ElementsAre(R"(in namespace acme/prod the group "g" is "acme.prod.g", and would be "g")"));
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::topic, "ord*"); }),
              ElementsAre(HasSubstr("acme.prod.orders")));
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::transaction, "tx"); }),
              ElementsAre(HasSubstr("acme.prod.tx")));
  EXPECT_THAT(after([&] { home().pins["orders"] = "other"; }), ElementsAre(HasSubstr("acme.prod.orders")));
  EXPECT_THAT(after([&] { adopt("acme/prod", Kind::group, "unused"); }), IsEmpty());
}

TEST_F(Moves, AnAdoptionMayNotBeDroppedWhileItsNameExists) {
  adopt("acme/prod", Kind::group, "legacy");
  existing.names[1] = {"legacy"};
  EXPECT_THAT(after([&] { home().adopt = {}; }), ElementsAre(HasSubstr("to nobody")));
  EXPECT_THAT(after([&] {
                home().adopt = {};
                spec.unowned[1] = {"legacy"};
              }),
              IsEmpty());
}

TEST_F(Moves, AnInactiveNamespaceMayMoveItsNamesButNotHandThemOver) {
  EXPECT_THAT(after([&] {
                home().active = false;
                adopt("acme/prod", Kind::group, "g");
              }),
              IsEmpty());
  home().active = false;
  EXPECT_THAT(after([&] { adopt("beta/prod", Kind::group, "acme.prod.g"); }),
              ElementsAre(HasSubstr("would pass")));
}

TEST_F(Moves, ANamespaceMayGoUnlessItHasAnHeir) {
  EXPECT_THAT(after([&] { remove("beta/prod"); }), IsEmpty());
  EXPECT_FALSE(asks_clusters);
  space("beta/wide").prefix = "beta.";
  EXPECT_THAT(after([&] { remove("beta/prod"); }), ElementsAre(HasSubstr("to namespace beta/wide")));
}

TEST_F(Moves, LocalDotsMayNotCaptureASharedTopic) {
  EXPECT_THAT(after([&] { home().dots_are_local = true; }), IsEmpty());
  grant("beta/prod", produce, "inbox");
  const auto captured =
      ElementsAre(AllOf(HasSubstr("app-prod-acme"), HasSubstr("acme.prod.beta.prod.inbox")));
  EXPECT_THAT(after([&] { home().dots_are_local = true; }), captured);
  EXPECT_THAT(after([&] { home().local_names = {name_pattern("beta.*")}; }), captured);
  EXPECT_THAT(after([&] { home().local_names = {name_pattern("db.*")}; }), IsEmpty());
  client().grants.clear();
  space("beta/prod").everyone = consume;
  EXPECT_THAT(after([&] { home().dots_are_local = true; }), captured);
}

TEST_F(Moves, DottedNamesAtHomeStayLocal) {
  existing.names.front() = {"acme.prod.db.public.users"};
  home().local_names = {name_pattern("db.*")};
  EXPECT_THAT(after([&] { home().local_names.clear(); }), ElementsAre(HasSubstr("would be refused")));
  EXPECT_THAT(after([&] {
                home().local_names.clear();
                home().dots_are_local = true;
              }),
              IsEmpty());
}

TEST_F(Moves, AnAliasHidesNoTopicEvenWithoutARightOrAClient) {
  spec.clients.front().home = "beta/prod";
  space("acme/prod").active = false;
  EXPECT_THAT(
      after([&] {
        space("acme/prod").topic_aliases["orders"] = {"beta/prod", "none"};
      }),
      ElementsAre(R"(in namespace acme/prod the alias "orders" would hide topic "acme.prod.orders")"));
}

TEST_F(Moves, AnAliasInUseStaysUntilItsRightGoes) {
  grant("beta/prod", produce);
  home().topic_aliases["in"] = {"beta/prod", "inbox"};
  EXPECT_THAT(after([&] { home().topic_aliases.clear(); }), ElementsAre(HasSubstr("acme.prod.in")));
  EXPECT_THAT(after([&] { home().topic_aliases["in"].local_name = "other"; }),
              ElementsAre(HasSubstr("beta.prod.other")));
  EXPECT_THAT(after([&] {
                home().topic_aliases.clear();
                client().grants.clear();
              }),
              IsEmpty());
}

TEST_F(Moves, AClientKeepsItsHomeAndItsSpelling) {
  const auto every_kind =
      ElementsAre(HasSubstr("acme.prod.orders"), HasSubstr("acme.prod.g"), HasSubstr("acme.prod.tx"));
  EXPECT_THAT(after([&] { client().home = "beta/prod"; }), every_kind);
  EXPECT_THAT(after([&] { client().uses_cluster_names = true; }), every_kind);
  client().rights = {};
  EXPECT_THAT(after([&] { client().home = "beta/prod"; }), IsEmpty());
}

TEST_F(Moves, ABareLoginKeepsItsHomeWhenTheDefaultsChange) {
  spec.default_tenant = "acme";
  spec.default_vertical = "prod";
  existing.names = {{{"acme.prod.orders"}, {}, {}}};
  EXPECT_THAT(after([&] {
                spec.default_tenant = client().tenant = "beta";
                client().home = "beta/prod";
              }),
              ElementsAre(HasSubstr("beta.prod.orders")));
}

TEST_F(Moves, TakingAccessAwayAsksNoCluster) {
  grant("beta/prod", produce);
  EXPECT_THAT(after([&] {
                client().grants.clear();
                client().rights = consume;
                space("beta/prod").active = false;
              }),
              IsEmpty());
  EXPECT_FALSE(asks_clusters);
}

}  // namespace
}  // namespace tenantry
