// Namespaces, clients, grants and listing.
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Tenancy = PolicyFiles;

const std::string one = "[namespace.'t/one']\n";
const std::string two = "\n[namespace.'t/two']\n";

TEST_F(Tenancy, HomesExistUndeclared) {
  const Config config =
      config_of("[[client]]\nname = 'a'\n[[client]]\nname = 'b'\nhome = 't/other'\n" + client);
  std::vector<std::string> spaces;
  for (const Namespace& space : config.policy->spec().namespaces)
    spaces.push_back(space.id() + ' ' + space.prefix);
  EXPECT_THAT(spaces,
              ElementsAre("public/default public.default.", "t/other t.other.", "acme/prod acme.prod."));
  const Client& bare = *config.policy->find_client("a");
  EXPECT_EQ(bare.login(), "a-default-public");
  EXPECT_EQ(bare.rights, Rights::all());
  EXPECT_THAT(bare.tokens, IsEmpty());
  EXPECT_EQ(config.policy->find_client("b")->home, "t/other");
}

TEST_F(Tenancy, DefaultsApplyWhereverTheyStand) {
  const Config config = config_of("[[client]]\nname = 'a'\n[defaults]\ntenant = 't'\nvertical = 'v'");
  EXPECT_EQ(config.policy->find_client("a")->login(), "a-v-t");
}

TEST_F(Tenancy, ReadsEveryKeyOfANamespace) {
  const Config config = config_of(R"([namespace."acme/prod"]
prefix = ""
app_id = "sn_app"
dotted_names = "local"
everyone = ["consume"]
active = false
adopt = { topics = ["invoices", "legacy-*"], groups = "a b,c", transactional_ids = ["*"] }
quota = { produce_bytes_per_second = 1_000, fetch_bytes_per_second = 2_000, connections = 3, topics = 0 }
[namespace."acme/prod".topic_settings]
"retention.ms" = { min = -1, max = 604800000 }
"cleanup.policy" = { allowed = ["delete"] }
preallocate = { allowed = [false, 1] })");
  ASSERT_EQ(config.policy->spec().namespaces.size(), 1);
  const Namespace& space = config.policy->spec().namespaces.front();
  EXPECT_EQ(space.prefix, "");
  EXPECT_EQ(space.app_id, "sn_app");
  EXPECT_TRUE(space.dots_are_local);
  EXPECT_EQ(space.everyone, Rights{Action::consume});
  EXPECT_FALSE(space.active);
  EXPECT_THAT(space.adopted(Kind::topic), ElementsAre(NamePattern{"invoices"}, NamePattern{"legacy-", true}));
  EXPECT_THAT(space.adopted(Kind::group), ElementsAre(NamePattern{"a b,c"}));
  EXPECT_THAT(space.adopted(Kind::transaction), ElementsAre(NamePattern{"", true}));
  EXPECT_EQ(space.quota, (Quota{1000, 2000, 3, 0}));
  EXPECT_THAT(space.topic_settings.at("retention.ms"),
              testing::FieldsAre(-1, 604800000, std::nullopt, std::nullopt));
  EXPECT_THAT(*space.topic_settings.at("cleanup.policy").allowed, ElementsAre("delete"));
  EXPECT_THAT(*space.topic_settings.at("preallocate").allowed, ElementsAre("false", "1"));
}

TEST_F(Tenancy, ReadsGrantsAndListing) {
  const Config config = config_of(client + R"(names = "cluster"
rights = []
grants = { "t/one" = ["consume"], "t/*" = "manage", "t/one/a.b" = ["produce"], "beta/eu/in-*" = ["produce"] }
[[client]]
name = "later"
home = "beta/eu"
[listing]
namespaces = ["beta/eu, t/*"]
granted = true
)" + one);
  const PolicySpec spec = config.policy->copy_spec();
  const Client& app = spec.clients.front();
  using testing::FieldsAre;
  EXPECT_TRUE(app.uses_cluster_names);
  EXPECT_FALSE(app.rights.any());
  EXPECT_THAT(
      app.grants,
      ElementsAre(
          FieldsAre(NamespacePattern{"t", "one"}, std::nullopt, Rights{Action::consume}, testing::_),
          FieldsAre(NamespacePattern{"t"}, std::nullopt, Rights{Action::manage}, testing::_),
          FieldsAre(NamespacePattern{"t", "one"}, NamePattern{"a.b"}, Rights{Action::produce}, testing::_),
          FieldsAre(NamespacePattern{"beta", "eu"}, NamePattern{"in-", true}, Rights{Action::produce},
                    testing::_)));
  EXPECT_THAT(spec.listing, ElementsAre(NamespacePattern{"beta", "eu"}, NamespacePattern{"t"}));
  EXPECT_TRUE(spec.list_granted);
}

TEST_F(Tenancy, TwoClientsCannotShareALogin) {
  expect_faults(
      {{client + client, R"(6:8: the login "app-prod-acme" already belongs to client "app" (line 2))"},
       {"[[client]]\nname = 'a-b'\nvertical = 'c'\n[[client]]\nname = 'a'\nvertical = 'b-c'",
        R"("a-b-c-public" already belongs)"},
       {client + "[[client]]\nname = 'app-prod-acme'", R"("app-prod-acme" already belongs)"},
       {"[[client]]\nname = 'a'\n" + client + "aliases = ['a']", R"(7:12: the login "a")"}});
  EXPECT_THAT(load(client + "aliases = ['app-prod-acme', 'App-prod-acme']").faults, IsEmpty());
}

TEST_F(Tenancy, RefusesMalformedClients) {
  expect_faults({{"[[client]]\ntenant = 't'", R"(has no "name")"},
                 {"[[client]]\nname = ''", "1 to 64"},
                 {"[[client]]\nname = '" + std::string(65, 'a') + "'", "1 to 64"},
                 {"[[client]]\nname = 'a'\ntenant = 'a.b'", R"(tenant "a.b" is not valid)"},
                 {"[defaults]\nvertical = 'a/b'\n[[client]]\nname = 'a'", R"(vertical "a/b" is not valid)"},
                 {client + "home = 'acme'", "is not a namespace"},
                 {client + "home = 'acme/*'", "is not a namespace"},
                 {client + "aliases = ['']", "is empty"},
                 {client + "names = 'clustre'", R"(did you mean "cluster"?)"},
                 {client + "rights = ['read']", R"(the values are "produce", "consume", "manage")"},
                 {client + "rights = ''", "is empty"},
                 {client + "token = []", R"(did you mean "tokens"?)"}});
}

TEST_F(Tenancy, GrantsAndListingNeedKnownNamespaces) {
  expect_faults({{client + "grants.'acme/prd' = 'consume'", R"(did you mean "acme/prod"?)"},
                 {client + "grants.'beta/eu/x' = 'consume'", R"(declare it with [namespace."beta/eu"])"},
                 {client + "grants.'zeta/*' = 'consume'", R"(unknown namespace "zeta/*")"},
                 {client + "grants = ['acme/prod']", "must be a table"},
                 {"[listing]\nnamespaces = ['beta/eu']", R"(2:15: unknown namespace "beta/eu")"},
                 {"[listing]\nnamespaces = ['acme/prod/x']", "cannot list"}});
  for (const char* target : {"acme", "acme.prod", "*", "*/prod", "acme/p*", "acme/*/x", "acme/prod/",
                             "acme/prod/*x", "acme/prod/a/b"}) {
    expect_faults({{client + "grants.'" + target + "' = 'consume'", "cannot grant on"}});
  }
}

TEST_F(Tenancy, RefusesMalformedNamespaces) {
  expect_faults({{"[namespace.acme.prod]", R"(write [namespace."tenant/name"])"},
                 {"[namespace.'a/*']", "is not a namespace"},
                 {"[[namespace]]", "needs a name"},
                 {one + "prefix = 'a/b'", "Kafka's alphabet"},
                 {one + "prefix = '" + std::string(249, 'a') + "'", "no room"},
                 {one + "app_id = 'a.b'", "is not valid"},
                 {one + "adopt.topics = ['a*b']", "cannot adopt"},
                 {one + "adopt.topics = ['a b']", "cannot adopt"},
                 {one + "adopt.groups = ['']", "cannot adopt"},
                 {one + "adopt = ['x']", R"(with keys among "topics")"},
                 {one + "quota.topics = -1", "at least 0"},
                 {one + "quota.fetch_bytes_per_second = 0", "at least 1"},
                 {one + "quota.fetch_bytes_per_second = 1e6", "whole number"},
                 {one + "topic_settings.retention.ms = { max = 1 }", "in quotes"},
                 {one + "topic_settings.a = { min = 2, max = 1 }", "above"},
                 {one + "topic_settings.a = { min = 2, allowed = ['2'] }", "either"},
                 {one + "topic_settings.a = {}", "either"}});
}

TEST_F(Tenancy, NoNameMayHaveTwoOwners) {
  expect_faults(
      {{one + "prefix = ''" + two + "prefix = ''", R"(have the same prefix "")"},
       {one + "prefix = 'a.'" + two + "prefix = 'a_'", "Kafka treats as the same"},
       {one + "prefix = 'acme_prod_'", R"(namespace "acme/prod" and namespace "t/one" (line 2))"},
       {one + "adopt.topics = 'x'" + two + "adopt.topics = 'x'", R"(already adopted by namespace "t/one")"},
       {one + "adopt.groups = ['x', 'x']", "already adopted"},
       {one + "adopt.transactional_ids = 'x*'" + two + "adopt.transactional_ids = 'x*'", "already adopted"},
       {one + "adopt.topics = 'a.*'" + two + "adopt.topics = 'a_*'", "Kafka treats as the same"},
       {one + "adopt.topics = 'acme_prod_*'", R"(all the names of namespace "acme/prod")"},
       {one + "adopt.groups = '*'" + two + "prefix = ''", R"(all the names of namespace "t/two")"}});
}

TEST_F(Tenancy, ClaimsMayNest) {
  EXPECT_THAT(
      load(one + "prefix = 'a'\nadopt = { topics = ['x', 'a*', 'y.*', 'y_*'], groups = 'acme_prod_*' }" +
           two + "prefix = 'ab'\nadopt = { topics = ['x*', 'acme.prod.x'], groups = 'x' }")
          .faults,
      IsEmpty());
}

TEST_F(Tenancy, ReservedNamesCannotBeClaimed) {
  expect_faults({{one + "prefix = '_tenantry.'", "reserved"},
                 {one + "prefix = '.tenantry'", "reserved"},
                 {"[[client]]\nname = 'a'\ntenant = '_tenantry'", "reserved"},
                 {one + "adopt.topics = '__consumer_offsets'", "reserved"},
                 {one + "adopt.groups = '_tenantry*'", "reserved"}});
}

}  // namespace
}  // namespace tenantry
