// [admin], [state], operators, clusters, ontologies and pins.
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

using Administration = PolicyFiles;

const std::string two_clusters =
    cluster + "[cluster.far]\nbootstrap = 'far:9092'\n" + listener + "cluster = 'main'\n";
const std::string home = "[namespace.'acme/prod']\n";

std::string operator_with(const std::string& name, const std::string& tokens) {
  return "[[operator]]\nname = '" + name + "'\nrole = 'viewer'\ntokens = " + tokens + '\n';
}

TEST_F(Administration, IsOffUntilAskedFor) {
  const Config plain = config_of("");
  EXPECT_FALSE(plain.admin);
  EXPECT_FALSE(plain.state);
  const Config config = config_of("[admin]\n[state]");
  EXPECT_EQ(config.admin.value().bind.text(), "127.0.0.1:9644");
  EXPECT_EQ(config.state, (StateConfig{"main", "_tenantry", std::chrono::seconds(600)}));
}

TEST_F(Administration, TheAdminPortIsChecked) {
  expect_faults({{"[admin]\nbind = '127.0.0.1:9095'", "port 9095 is in [admin] and also in the default"},
                 {"[admin]\nbind = '0.0.0.0:9092'", "port 9092 is in [admin]"},
                 {"[admin]\nbind = 9644", "must be text"},
                 {"[admin]\nbind = 'localhost'", "has no port"},
                 {"[admin]\nport = 1", R"(unknown key "port" in [admin])"}});
  const std::string exposed = "[admin]\nbind = '0.0.0.0:9644'\n";
  const std::string person = "[[operator]]\nname = 'ops'\nrole = 'admin'\ntokens = { plain = 'x' }\n";
  expect_faults({{person + exposed, "trust_network = true"}});
  EXPECT_THAT(load(person + exposed + "trust_network = true").faults, IsEmpty());
  EXPECT_THAT(load(exposed).faults, IsEmpty());
  EXPECT_THAT(load("[admin]").warnings, IsEmpty());
}

TEST_F(Administration, NobodyOwnsTheStateTopic) {
  const std::string catch_all = home + "prefix = ''\n";
  const Config config = config_of(catch_all + "[state]\ntopic = 'state'\nrescan_seconds = 5");
  EXPECT_EQ(config.policy->owner_of(Kind::topic, ClusterNameView("state")).space, nullptr);
  EXPECT_NE(config.policy->owner_of(Kind::topic, ClusterNameView("state2")).space, nullptr);
  EXPECT_EQ(config.state.value().rescan_interval.count(), 5);
  expect_faults({{home + "adopt.topics = 'state'\n[state]\ntopic = 'state'", "kept from every namespace"},
                 {home + "pins.x = 'state'\n[state]\ntopic = 'state'", "kept from every namespace"},
                 {"[state]\ntopic = '__consumer_offsets'", "one of Kafka's own"},
                 {"[state]\ntopic = 'a b'", "is not a topic's name"},
                 {"[state]\nrescan_seconds = 0", "at least 1"},
                 {"[state]\ncluster = 'mian'", R"(did you mean "main"?)"},
                 {two_clusters + "[defaults]\nclusters = 'far'\n[state]", R"(set [state]'s "cluster")"}});
}

TEST_F(Administration, ClientsMayAllBeLive) {
  EXPECT_THAT(load_exactly(cluster + listener + "[state]").faults, IsEmpty());
  EXPECT_THAT(load_exactly(cluster + listener).faults, ElementsAre(HasSubstr("no client")));
}

TEST_F(Administration, ReadsOperators) {
  const Config config =
      config_of("[[operator]]\nname = 'ops'\nrole = 'Topic_Admin'\ntenant = 'acme'\ntokens = ['" +
                make_verifier("any-other-login", "one") + "', { plain = 'two' }]");
  const Operator& person = config.operators.at(0);
  EXPECT_EQ(person.role, OperatorRole::topic_admin);
  EXPECT_EQ(person.tenant, "acme");
  EXPECT_EQ(person.tokens.at(0).digest(), Token::from_secret("", "one").digest());
  EXPECT_EQ(person.tokens.at(1).digest(), Token::from_secret("", "two").digest());

  const std::string first = operator_with("a", "{ plain = 'one' }");
  expect_faults(
      {{first + operator_with("a", "{ plain = 'two' }"), R"(operator "a" is already declared at line 2)"},
       {first + operator_with("b", "'" + make_verifier("b-c-d", "one") + "'"), "has this token too"},
       {operator_with("a", "[]"), "give at least one"},
       {operator_with("a", "'secret'"), "not a verifier"},
       {first + "tenant = ''", "is not valid"},
       {"[[operator]]\nname = 'a'\ntokens = { plain = 'x' }", R"(has no "role")"},
       {"[[operator]]\nname = 'a'\nrole = 'root'\ntokens = { plain = 'x' }", "unknown value"}});
}

TEST_F(Administration, EveryNamespaceKnowsItsClusters) {
  EXPECT_THAT(config_of("").policy->find_namespace("acme/prod")->clusters, ElementsAre("main"));
  const Config config =
      config_of(two_clusters +
                "[defaults]\nclusters = 'far'\n[namespace.'t/both']\nclusters = ['main', 'far', 'main']");
  EXPECT_THAT(config.policy->find_namespace("acme/prod")->clusters, ElementsAre("far"));
  EXPECT_THAT(config.policy->find_namespace("t/both")->clusters, ElementsAre("main", "far"));
  EXPECT_THAT(load(two_clusters + home + "clusters = 'far'").faults, IsEmpty());
  expect_faults({{two_clusters, R"(say where the topics of "acme/prod" live)"},
                 {two_clusters + "[namespace.'t/one']\n[namespace.'t/two']", R"(of "t/one" live)"},
                 {two_clusters + home + "clusters = []", R"("clusters" is empty)"},
                 {"[defaults]\nclusters = 'far'", R"(unknown cluster "far")"}});
}

TEST_F(Administration, OntologiesPinTheContractsNames) {
  write("s.json", R"({"type": "object"})");
  const Config config = config_of(R"([namespace."tenant_rene/onesait"]
ontology.MyOntology = { schema = "s.json" }
[namespace."public/default"]
ontology.In = { notification = false }
ontology.Out = { input = false })");
  const Namespace& space = *config.policy->find_namespace("tenant_rene/onesait");
  EXPECT_THAT(space.ontologies.at(0).topics(), ElementsAre("ONTOLOGY-ONESAIT-TENANT_RENE-MYONTOLOGY",
                                                           "ONTOLOGY_OUTPUT-ONESAIT-TENANT_RENE-MYONTOLOGY",
                                                           "ERROR_ONTOLOGY-ONESAIT-TENANT_RENE-MYONTOLOGY"));
  EXPECT_EQ(space.ontologies.at(0).schema, R"({"type": "object"})");
  EXPECT_EQ(config.policy->owner_of(Kind::topic, ClusterNameView(space.ontologies.at(0).error_topic)).space,
            &space);
  EXPECT_THAT(
      config.policy->find_namespace("public/default")->pins,
      ElementsAre(Pair("ONTOLOGY_IN", "ONTOLOGY_IN"), Pair("ONTOLOGY_OUTPUT_OUT", "ONTOLOGY_OUTPUT_OUT")));

  const Config renamed =
      config_of("[defaults]\nontology_prefixes = { input = 'I', notification = 'N', error = 'E' }\n" + home +
                "ontology.x = {}");
  EXPECT_THAT(renamed.policy->find_namespace("acme/prod")->ontologies.at(0).topics(),
              ElementsAre("I-PROD-ACME-X", "N-PROD-ACME-X", "E_I-PROD-ACME-X"));
}

TEST_F(Administration, RefusesBadOntologies) {
  const std::string part(64, 'a');
  expect_faults(
      {{home + "ontology.'a.b' = {}", "cannot name an ontology"},
       {home + "ontology.x = true", "must be a table"},
       {home + "ontology.x.schema_json = '{'", "the schema cannot be used"},
       {home + "ontology.x.schema = 'none.json'", "cannot read"},
       {home + "ontology.x = { schema = 'a', schema_json = '{}' }", "both give the schema"},
       {"[defaults]\nontology_prefixes.input = 'ONTOLOGY_OUTPUT'", "the same prefix"},
       {"[defaults]\nontology_prefixes.input = 'a b'", "is not valid"},
       {"[defaults]\nontology_prefixes.input = '_tenantry'\n" + home + "ontology.x = {}", "is reserved"},
       {"[defaults]\nontology_prefixes.error = '" + part + "'\n[namespace.'" + part + '/' + part +
            "']\nontology." + part + " = {}",
        "Kafka allows 249"}});
  EXPECT_THAT(load(home + "ontology.x = { input = false, schema_json = '{}' }").warnings,
              ElementsAre(HasSubstr("only the relay")));
}

TEST_F(Administration, ANameIsPinnedOnce) {
  const std::string other = "\n[namespace.'t/other']\n";
  expect_faults(
      {{home + "ontology.x = {}\nontology.X = {}", "another ontology here"},
       {"[namespace.'public/default']\nontology.x = {}\nontology.OUTPUT_X = {}", "another ontology here"},
       {home + "ontology.x = {}\n[namespace.'ACME/prod']\nontology.x = {}",
        R"(ontology "acme/prod/x" (line 2))"},
       {home + "ontology.x = {}" + other + "adopt.topics = 'ONTOLOGY-PROD-ACME-X'", "a topic of ontology"},
       {home + "adopt.topics = 'a'" + other + "pins.b = 'a'", R"(adopted by namespace "acme/prod")"},
       {home + "pins = { a = 'x', b = 'x' }", "already pinned"},
       {home + "pins.ONTOLOGY-PROD-ACME-X = 'y'\nontology.x = {}", "already the local name"},
       {home + "pins.a = '_tenantry'", "is reserved"},
       {home + "pins.a = 'a/b'", "cannot pin"},
       {home + "pins.a.b = 'c'", "in quotes"},
       {home + "adopt.groups = 'g'\n[unowned]\ngroups = 'g'", "kept from every namespace"},
       {"[unowned]\ntopics = 'old-*'", "one whole name"}});
}

TEST_F(Administration, PinsAndUnownedNamesOverrulePrefixes) {
  const Config config = config_of(
      "[namespace.'t/old']\npins.'orders.v1' = 'acme.prod.orders'\n"
      "[unowned]\ntopics = 'acme.prod.x'\ntransactional_ids = 'acme.prod.y'");
  const Policy& policy = *config.policy;
  EXPECT_EQ(*policy.owner_of(Kind::topic, ClusterNameView("acme.prod.orders")).pinned_as, "orders.v1");
  EXPECT_EQ(policy.owner_of(Kind::topic, ClusterNameView("acme.prod.x")).space, nullptr);
  EXPECT_EQ(policy.owner_of(Kind::transaction, ClusterNameView("acme.prod.y")).space, nullptr);
  EXPECT_NE(policy.owner_of(Kind::group, ClusterNameView("acme.prod.y")).space, nullptr);
}

TEST_F(Administration, EachThingKnowsItsFile) {
  write("more.toml", "[namespace.'t/more']\nontology.x = {}");
  const Config config = config_of("include = 'more.toml'\n" + client + "grants.'t/more' = 'consume'");
  const Namespace& space = *config.policy->find_namespace("t/more");
  const Client& app = *config.policy->find_client("app-prod-acme");
  EXPECT_EQ(space.declared_in, directory / "more.toml");
  EXPECT_EQ(space.ontologies.at(0).declared_in, directory / "more.toml");
  EXPECT_EQ(app.declared_in, directory / "policy.toml");
  EXPECT_EQ(app.grants.at(0).declared_in, directory / "policy.toml");
  EXPECT_EQ(config.policy->find_namespace("acme/prod")->declared_in, "");
}

}  // namespace
}  // namespace tenantry
