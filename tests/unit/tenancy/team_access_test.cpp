// ACLs, sharing, observers, and a client's own groups and transactional ids.
#include <gmock/gmock.h>

#include "tenancy/teams.h"
#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Acl allow(const std::string& user, Operation operation, const std::string& names,
          ResourceType resource = ResourceType::topic) {
  const NamePattern pattern = names == "*" ? NamePattern{names} : name_pattern(names);
  return {"User:" + user, "*",      resource, pattern.is_stem ? PatternType::prefixed : PatternType::literal,
          pattern.text,   operation};
}

Acl deny(const std::string& user, Operation operation, const std::string& names,
         ResourceType resource = ResourceType::topic) {
  Acl acl = allow(user, operation, names, resource);
  acl.permission = Permission::deny;
  return acl;
}

/// Puts these in place of the home's ACLs.
SamplePolicy with_acls(SamplePolicy sample, const std::vector<Acl>& acls,
                       const std::string& home = "acme/prod") {
  sample.space(home);
  Team team;
  for (const Acl& acl : acls) team.acls.insert_or_assign(acl, true);
  const Teams before = sample.spec.teams ? *sample.spec.teams : Teams();
  TeamsByHome teams = before.by_home();
  teams.insert_or_assign(home, std::move(team));
  sample.spec.teams = std::make_shared<const Teams>(before, std::move(teams));
  return sample;
}

SamplePolicy without_rights() {
  SamplePolicy sample;
  sample.client().rights = {};
  sample.space("beta/prod");
  return sample;
}

TEST(TeamAcls, AnAllowAddsAndImpliesDescribe) {
  for (const char* user : {"app", "app-prod-acme", "*"}) {
    const SamplePolicy sample = with_acls(without_rights(), {allow(user, Operation::read, "orders*")});
    EXPECT_EQ(sample.topic("orders-eu", Operation::read), "acme.prod.orders-eu") << user;
    EXPECT_EQ(sample.topic("orders-eu", Operation::write), denied) << user;
    EXPECT_THAT(sample.listing({"acme.prod.orders", "acme.prod.pay"}), ElementsAre("orders")) << user;
  }
  EXPECT_EQ(with_acls(without_rights(), {allow("other", Operation::all, "*")}).topic("orders"), denied);
}

TEST(TeamAcls, ReachSubjects) {
  const SamplePolicy reader = with_acls(without_rights(), {allow("app", Operation::read, "orders")});
  EXPECT_EQ(reader.subject("orders-value"), "acme.prod.orders-value");
  EXPECT_EQ(reader.subject("orders-value", Operation::write), denied);
  EXPECT_EQ(reader.subject("Order"), denied);
  EXPECT_EQ(with_acls(without_rights(), {allow("app", Operation::read, "*")}).subject("Order"),
            "acme.prod.Order");
  const SamplePolicy writer = with_acls(without_rights(), {allow("app", Operation::write, "orders")});
  EXPECT_EQ(writer.subject("Order", Operation::write), "acme.prod.Order");
  const SamplePolicy barred = with_acls({}, {deny("app", Operation::all, "*")});
  EXPECT_EQ(barred.subject("Order"), denied);
  EXPECT_EQ(barred.subject("orders-value"), denied);
}

TEST(TeamAcls, ADenyTakesOnlyWhatItNames) {
  const SamplePolicy sample = with_acls(
      {}, {deny("app", Operation::write, "orders"), deny("*", Operation::read, "g", ResourceType::group)});
  EXPECT_EQ(sample.topic("orders", Operation::write), denied);
  EXPECT_EQ(sample.topic("acme.prod.orders", Operation::write), denied);
  EXPECT_EQ(sample.topic("orders", Operation::read), "acme.prod.orders");
  EXPECT_EQ(sample.id(Kind::group, "g", Operation::read), group_denied);
  EXPECT_EQ(sample.id(Kind::group, "g", Operation::describe), "acme.prod.g");
}

TEST(TeamAcls, ReachOnlyTheHomesNames) {
  SamplePolicy sample = without_rights();
  sample.space("beta/inner").prefix = "acme.prod.inner_";
  sample.grant("shared/pub", consume);
  sample = with_acls(sample, {allow("app", Operation::all, "*"), allow("app", Operation::all, "beta.prod.*"),
                              allow("app", Operation::all, "*", ResourceType::group),
                              deny("app", Operation::all, "shared.pub.*")});
  EXPECT_EQ(sample.topic("beta.prod.t"), denied);
  EXPECT_EQ(sample.topic("inner_t"), denied);
  EXPECT_EQ(sample.topic("shared.pub.t", Operation::write), denied);
  EXPECT_EQ(sample.topic("shared.pub.t", Operation::read), "shared.pub.t");
  EXPECT_FALSE(sample.principal().operations_on(Kind::group, ClusterNameView("beta.prod.g")).any());
}

TEST(TeamAcls, GiveNothingInAnInactiveHome) {
  SamplePolicy sample = with_acls(without_rights(), {allow("app", Operation::all, "*"),
                                                     allow("app", Operation::all, "*", ResourceType::group)});
  sample.home().active = false;
  EXPECT_THAT(sample.listing({"acme.prod.t"}), IsEmpty());
  EXPECT_EQ(sample.id(Kind::group, "g"), group_denied);
}

TEST(TeamAcls, AHostIsAnAddressOrANetwork) {
  Acl acl = allow("app", Operation::read, "t");
  acl.host = "10.1.0.0/16";
  const auto reads_from = [&](const char* address) {
    Principal principal = with_acls(without_rights(), {acl}).principal();
    principal.come_from(parse_network(address).value());
    return principal.find_topic(ClusterNameView("acme.prod.t")).has_value();
  };
  EXPECT_TRUE(reads_from("10.1.2.3"));
  EXPECT_TRUE(reads_from("::ffff:10.1.2.3"));
  EXPECT_FALSE(reads_from("10.2.2.3"));
  EXPECT_FALSE(reads_from("*"));
}

TEST(TeamAcls, NeitherConferNorTakeAdmin) {
  const std::string cluster(cluster_resource_name);
  const Principal allowed =
      with_acls({}, {allow("app", Operation::all, cluster, ResourceType::cluster)}).principal();
  EXPECT_FALSE(allowed.is_admin());
  EXPECT_FALSE(allowed.cluster_operations().has(Operation::alter));
  SamplePolicy admin = with_acls({}, {deny("app", Operation::all, cluster, ResourceType::cluster)});
  admin.client().is_admin = true;
  EXPECT_TRUE(admin.principal().is_admin());
  EXPECT_TRUE(admin.principal().cluster_operations().has(Operation::alter));
}

TEST(TeamAcls, AShortNameMeansOnlyAClientOfTheHomesOwnLogin) {
  SamplePolicy lodger = with_acls(without_rights(), {allow("app", Operation::read, "t")});
  lodger.client().vertical = "dev";
  EXPECT_EQ(lodger.topic("t"), denied);
}

TEST(TeamAcls, ASubjectIsNotTakenForAGuest) {
  const SamplePolicy sample = with_acls(without_rights(), {allow("beta/app", Operation::read, "t")});
  Client subject = sample.spec.clients.front();
  subject.subject = "beta/app";
  const Principal principal(std::make_shared<const Policy>(sample.spec),
                            std::make_shared<const Client>(subject));
  EXPECT_FALSE(principal.find_topic(ClusterNameView("acme.prod.t")));
}

TEST(TeamAcls, ATeamsUserHasGroupsOnlyByAcl) {
  SamplePolicy sample = without_rights();
  sample.space("shared/pub").everyone = consume;
  Client user = sample.client();
  user.is_team_user = true;
  const Principal principal(std::make_shared<const Policy>(sample.spec), user);
  EXPECT_TRUE(principal.find_topic(ClusterNameView("shared.pub.t")));
  EXPECT_FALSE(principal.operations_on(Kind::group, ClusterNameView("acme.prod.g")).any());
}

TEST(TeamAcls, OnlyALossClosesConnections) {
  const Acl reading = allow("app", Operation::read, "t");
  const SamplePolicy before = with_acls(without_rights(), {reading});
  const auto keeps = [&](const std::vector<Acl>& acls) {
    return with_acls(before, acls).principal().keeps_all_of(before.principal());
  };
  EXPECT_TRUE(keeps({reading, allow("app", Operation::write, "t"), deny("other", Operation::all, "*")}));
  EXPECT_FALSE(keeps({}));
  EXPECT_FALSE(keeps({reading, deny("*", Operation::read, "t")}));
}

SamplePolicy shared_by_beta() {
  SamplePolicy sample;
  sample.spec.tenants["beta"].may_share = true;
  sample.spec.listing = {{"beta"}};
  return with_acls(sample,
                   {allow("acme/app-prod-acme", Operation::read, "rates"), allow("*", Operation::all, "*"),
                    allow("app-prod-acme", Operation::all, "*")},
                   "beta/prod");
}

TEST(Sharing, GivesATopicByNameAndNeverInAListing) {
  const SamplePolicy sample = shared_by_beta();
  EXPECT_EQ(sample.topic("beta.prod.rates", Operation::read), "beta.prod.rates");
  EXPECT_EQ(sample.topic("beta.prod.rates", Operation::write), denied);
  EXPECT_EQ(sample.topic("beta.prod.secret"), denied);
  EXPECT_THAT(sample.listing({"beta.prod.rates"}), IsEmpty());
}

TEST(Sharing, EndsWithTheTenantsLeaveToShare) {
  const SamplePolicy before = shared_by_beta();
  SamplePolicy after = before;
  after.spec.tenants["beta"].may_share = false;
  EXPECT_EQ(after.topic("beta.prod.rates"), denied);
  EXPECT_FALSE(after.principal().keeps_share_of(before.principal(), "beta/prod"));
  EXPECT_TRUE(after.principal().keeps_all_of(before.principal()));
}

TEST(Sharing, AnOwnersDenyTakesNothingFromAGrant) {
  SamplePolicy sample =
      with_acls(shared_by_beta(), {deny("acme/app-prod-acme", Operation::all, "*")}, "beta/prod");
  sample.grant("beta/prod", consume);
  EXPECT_EQ(sample.topic("beta.prod.rates", Operation::read), "beta.prod.rates");
}

TEST(Observers, DescribeEverythingAndDoNoMore) {
  SamplePolicy sample = with_acls(shared_by_beta(), {allow("*", Operation::all, "*"),
                                                     allow("*", Operation::all, "*", ResourceType::group)});
  sample.client().is_observer = sample.client().uses_cluster_names = true;
  sample.space("beta/prod").everyone = Rights::all();
  EXPECT_THAT(sample.listing({"acme.prod.t", "beta.prod.rates", "_tenantry.state"}),
              ElementsAre("acme.prod.t", "beta.prod.rates"));
  for (const char* name : {"acme.prod.t", "beta.prod.rates"}) {
    EXPECT_EQ(sample.id(Kind::group, name), name);
    EXPECT_EQ(sample.id(Kind::transaction, name), transaction_denied);
    for (const Operation operation : {Operation::read, Operation::write, Operation::remove}) {
      EXPECT_EQ(sample.topic(name, operation), denied) << name;
      EXPECT_EQ(sample.id(Kind::group, name, operation), group_denied) << name;
    }
  }
  EXPECT_FALSE(sample.principal().may_have_producer_id());
}

TEST(OwnIds, BoundWhatAClientUsesAndSeesWhateverTheAcls) {
  SamplePolicy sample = with_acls(
      {}, {allow("app", Operation::all, "*", ResourceType::group),
           allow("app", Operation::all, std::string(cluster_resource_name), ResourceType::cluster)});
  sample.client().groups = {{name_pattern("billing*")}};
  sample.client().transactional_ids.emplace();
  EXPECT_EQ(sample.id(Kind::group, "billing-1", Operation::read), "acme.prod.billing-1");
  EXPECT_EQ(sample.id(Kind::group, "other"), group_denied);
  EXPECT_EQ(sample.id(Kind::transaction, "billing-1"), transaction_denied);
  EXPECT_TRUE(sample.principal().find_id(Kind::group, ClusterNameView("acme.prod.billing")));
  EXPECT_FALSE(sample.principal().find_id(Kind::group, ClusterNameView("acme.prod.other")));
  sample.space("beta/prod");
  EXPECT_FALSE(sample.principal().find_id(Kind::group, ClusterNameView("beta.prod.billing")));
}

TEST(OwnIds, NarrowingThemOrLosingAdminClosesConnections) {
  SamplePolicy wide;
  wide.client().is_admin = true;
  wide.client().groups = {{name_pattern("b*")}};
  SamplePolicy narrow = wide;
  narrow.client().groups = {{name_pattern("billing*")}};
  EXPECT_TRUE(wide.principal().keeps_all_of(narrow.principal()));
  EXPECT_FALSE(narrow.principal().keeps_all_of(wide.principal()));
  SamplePolicy plain = wide;
  plain.client().is_admin = false;
  EXPECT_FALSE(plain.principal().keeps_all_of(wide.principal()));
}

}  // namespace
}  // namespace tenantry
