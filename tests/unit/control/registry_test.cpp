#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* app = "app-prod-acme";
constexpr const char* unauthorized = "TOPIC_AUTHORIZATION_FAILED";

TEST_F(Registry, ARecordThatAgreesWithThePrefixesLeavesThePolicyAlone) {
  start();
  const std::shared_ptr<const Config> before = effective->config;
  EXPECT_THAT(record(seeing({"acme.prod.orders", "misc", "__consumer_offsets", "_tenantry"})).unowned,
              ElementsAre("misc"));
  EXPECT_THAT(keys_of(effective->state->topics), ElementsAre("acme.prod.orders"));
  EXPECT_EQ(effective->config, before);
}

TEST_F(Registry, ALongerPrefixDoesNotMoveARecordedTopicUntilItIsForgotten) {
  start();
  record(seeing({"acme.prod.eu.orders"}));
  put(key::space("beta/eu"), R"({"prefix": "acme.prod.eu."})");
  put(key::client("app-eu-beta"), R"({"name": "app", "vertical": "eu", "tenant": "beta"})");
  EXPECT_EQ(reach(app, "eu.orders"), "acme.prod.eu.orders");
  EXPECT_EQ(reach("app-eu-beta", "orders"), unauthorized);
  EXPECT_EQ(reach(app, "eu.other"), unauthorized);

  erase(key::topic("acme.prod.eu.orders"));
  EXPECT_EQ(reach(app, "eu.orders"), unauthorized);
  EXPECT_EQ(reach("app-eu-beta", "orders"), "acme.prod.eu.orders");
}

TEST_F(Registry, ARecordedTopicKeepsItsNameUnderANewPrefix) {
  start();
  record(seeing({"acme.prod.orders"}));
  put(key::space("acme/prod"), R"({"prefix": "a."})");
  EXPECT_EQ(reach(app, "orders"), "acme.prod.orders");
  EXPECT_EQ(reach(app, "invoices"), "a.invoices");
  EXPECT_GE(effective->policy().longest_prefix(), std::string("acme.prod.").size());
  EXPECT_TRUE(is_hidden(effective->policy().owner_of(Kind::topic, ClusterNameView("a.orders")),
                        ClusterNameView("a.orders")));
}

TEST_F(Registry, ARecordWinsOverAnotherNamespacesPin) {
  start("[namespace.'all/rest']\nprefix = ''");
  record(seeing({"misc", "ONTOLOGY-PROD-ACME-X"}));
  put(key::space("acme/prod"), R"({"adopt": {"topics": ["misc"]}})");
  put(key::ontology("acme/prod/x"), "{}");
  EXPECT_EQ(effective->clashes.size(), 2);
  for (const char* topic : {"misc", "ONTOLOGY-PROD-ACME-X"}) {
    EXPECT_EQ(owner(topic), "all/rest");
    EXPECT_NE(reach(app, topic), topic);
  }
}

TEST_F(Registry, ARecordWinsOverAPinThatIsDeclaredBeforeItsNamespace) {
  const std::string topic = "ONTOLOGY-PROD-ACME-X";
  start("[namespace.'rest/all']\nprefix = ''");
  record(seeing({topic}));
  start("[namespace.'acme/prod']\nontology.x = {}\n[namespace.'rest/all']\nprefix = ''");
  EXPECT_EQ(owner(topic), "rest/all");
}

TEST_F(Registry, TheTopicsOfANamespaceThatAFileDroppedFallToNobody) {
  start("[namespace.'old/one']\n[namespace.'all/rest']\nprefix = ''");
  record(seeing({"old.one.orders"}));
  start("[namespace.'all/rest']\nprefix = ''");
  EXPECT_EQ(owner("old.one.orders"), "nobody");
  EXPECT_EQ(owner("old.one.other"), "all/rest");
}

TEST_F(Registry, AReleasedNameIsKeptFromItsHeirAlone) {
  start("[namespace.'all/rest']\nprefix = ''");
  for (const Kind kind : all_kinds) {
    put(key::released(kind, "old.x"), object_for_heir("all/rest"));
    EXPECT_EQ(owner("old.x", kind), "nobody");
  }
  put(key::space("new/one"), R"({"prefix": "old."})");
  EXPECT_THAT(record(seeing({"old.x"})).recorded, ElementsAre("old.x"));
  EXPECT_EQ(owner("old.x"), "new/one");
  EXPECT_THAT(effective->state->released.front(), IsEmpty());
}

TEST_F(Registry, OnlyTheRelayWritesAnOntologysOutput) {
  start();
  put(key::ontology("acme/prod/Meter"), "{}");
  EXPECT_EQ(reach(app, "ONTOLOGY-PROD-ACME-METER", Operation::write), "ONTOLOGY-PROD-ACME-METER");
  for (const char* topic : {"ONTOLOGY_OUTPUT-PROD-ACME-METER", "ERROR_ONTOLOGY-PROD-ACME-METER"}) {
    EXPECT_EQ(reach(app, topic, Operation::write), unauthorized);
    EXPECT_EQ(reach(app, topic, Operation::read), topic);
  }
}

TEST_F(Registry, AClusterThatDoesNotAnswerIsNotTakenForAnEmptyOne) {
  start();
  record(seeing({"acme.prod.orders"}));
  TopicInventory partial = seeing({});
  partial.topics.erase("near");
  partial.unreachable["near"] = "down";
  EXPECT_THAT(record(partial).deactivated, IsEmpty());
  EXPECT_THAT(keys_of(effective->state->topics.at("acme.prod.orders").ids), ElementsAre("near"));

  EXPECT_THAT(record(seeing({})).deactivated, ElementsAre("acme.prod.orders"));
  EXPECT_THAT(record(seeing({"acme.prod.orders"})).reactivated, ElementsAre("acme.prod.orders"));
}

TEST_F(Registry, OldSightingsDoNotUndoANewerChange) {
  start();
  const TopicInventory before_creation = seeing({});
  record(seeing({"acme.prod.orders"}));
  TopicInventory late = before_creation;
  late.only_names = {{"acme.prod.orders"}};
  EXPECT_THAT(record(late).deactivated, IsEmpty());

  const TopicInventory before_forgetting = seeing({"acme.prod.orders"});
  erase(key::topic("acme.prod.orders"));
  EXPECT_THAT(record(before_forgetting).recorded, IsEmpty());
}

TEST_F(Registry, ADeletedTopicIsToldFromANewOneByItsId) {
  start();
  put(key::deletion("acme.prod.x"),
      object_for(Deletion{"acme/prod", "x", {{"near", to_hex(std::string(16, 'n'))}}, {"near"}, 1}));
  put(key::space("beta/x"), R"({"prefix": "acme.prod.x"})");
  EXPECT_EQ(owner("acme.prod.x"), "acme/prod");
  EXPECT_THAT(record(seeing({"acme.prod.x"}, 'n')).recorded, IsEmpty());
  EXPECT_THAT(record(seeing({"acme.prod.x"}, 'm')).recorded, ElementsAre("acme.prod.x"));
}

TEST_F(Registry, AnInactiveNamespaceGainsNoRecord) {
  start("[namespace.'acme/prod']\nactive = false");
  const RescanSummary summary = record(seeing({"acme.prod.orders"}));
  EXPECT_THAT(summary.recorded, IsEmpty());
  EXPECT_THAT(summary.unowned, IsEmpty());
}

TEST_F(Registry, ATenantsRescanKeepsToItsTenant) {
  start("[namespace.'acme2/prod']");
  TopicInventory inventory = seeing({"acme.prod.x", "acme2.prod.x", "misc"});
  inventory.only_tenant = "acme";
  const RescanSummary summary = record(inventory);
  EXPECT_THAT(summary.recorded, ElementsAre("acme.prod.x"));
  EXPECT_THAT(summary.unowned, IsEmpty());
  EXPECT_EQ(summary.topics, 1);
}

TEST_F(Registry, ATokenDoesNotPassToAnotherTenantsClientOfTheSameLogin) {
  start();
  put(key::client("app-prod-a-b"), R"({"name": "app", "vertical": "prod-a", "tenant": "b"})");
  put(key::token("b/app-prod-a-b", "1"),
      R"({"verifier": ")" + make_verifier("app-prod-a-b", "secret") + "\"}");
  EXPECT_EQ(effective->policy().find_client("app-prod-a-b")->tokens.size(), 1);

  start("[[client]]\nname = 'app'\nvertical = 'prod'\ntenant = 'a-b'");
  EXPECT_EQ(effective->policy().find_client("app-prod-a-b")->tenant, "a-b");
  EXPECT_THAT(effective->policy().find_client("app-prod-a-b")->tokens, IsEmpty());
}

TEST(StateRecords, ThoseOfTheFirstFormatStayReadable) {
  State state;
  state.apply({"topic/a.b.c",
               R"({"version":1,"value":{"namespace":"a/b","name":"c","active":true,"partitions":3,)"
               R"("ids":{"near":"000102030405060708090a0b0c0d0e0f"}}})"});
  state.apply({"grant/a/x-b-a/c/d/e*", R"({"version":1,"value":{"actions":["consume"]}})"});
  state.apply({"released/group/g/1", R"({"version":1,"value":{"heir":"a/b"}})"});
  EXPECT_EQ(state.topics.at("a.b.c"),
            (TopicRecord{"a/b", "c", true, 3, {{"near", "000102030405060708090a0b0c0d0e0f"}}}));
  EXPECT_EQ(state.overlay->grants.at({"a/x-b-a", "c/d/e*"}), R"({"actions":["consume"]})");
  EXPECT_EQ(state.released.at(static_cast<size_t>(Kind::group)).at("g/1"), "a/b");
}

TEST(StateRecords, OneThatCannotBeReadIsNeverSkipped) {
  const std::vector<std::pair<StateRecord, std::string>> cases{
      {{"listing", R"({"version":2,"value":{}})"}, "format version 2"},
      {{"quota/x", R"({"version":1,"value":{}})"}, "no such key"},
      {{"topic/x", R"({"version":1,"value":{}})"}, "missing"},
      {{"listing", R"({"version":1})"}, "no value"},
      {{"listing", std::string(100'000, '[')}, "not a JSON object"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { State().apply(entry.first); },
                testing::ThrowsMessage<UnreadableRecord>(HasSubstr(entry.second)));
  }
}

TEST(StateRecords, ACopyIsUntouchedByLaterRecords) {
  State state;
  const State copy = state;
  state.apply({key::space("a/b"), wrap_object("{}")});
  EXPECT_THAT(copy.overlay->namespaces, IsEmpty());
}

}  // namespace
}  // namespace tenantry
