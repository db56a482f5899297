// The guards that no single field's rule covers: sessions, listings, patterns and settings.
#include <gmock/gmock.h>

#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Sample newest(Api api) {
  return {Dialect(api, offered_versions(rule_of(api)).max)};
}

Value& first(Value& array) {
  return array.edit_items().at(0);
}

/// Each element's text, or the text of one of its fields.
std::vector<std::string> texts_of(const Value& array, std::string_view field = "") {
  return texts_in(array, field.empty() ? array.field() : *array.field().find(field));
}

std::shared_ptr<const Policy> with_only(Rights at_home) {
  PolicySpec spec = two_tenants();
  spec.clients[0].rights = at_home;
  spec.clients[0].grants.clear();
  return policy_of(spec);
}

/// The errors in the reply to a request of which nothing may be forwarded.
std::set<ErrorCode> refusals_of(const Sample& sample, const Value& request, Talk&& talk = Talk()) {
  EXPECT_TRUE(talk.send(sample.dialect, request).empty());
  return errors_in(talk.reply(sample.dialect));
}

Value fetch_in_session(int64_t id, int64_t epoch) {
  Value request = newest(Api::fetch).request(client_names);
  request["SessionId"].set(id);
  request["SessionEpoch"].set(epoch);
  return request;
}

TEST(PlainProduceReplies, KeepOwnIdsAndLoseForeignOnes) {
  const Sample produce = newest(Api::produce);
  Value request = produce.request(client_names);
  request["Acks"].set(int64_t{1});
  Talk talk;
  ASSERT_EQ(talk.send(produce.dialect, request).size(), 1U);
  Value reply = new_response(Api::produce);
  for (const std::string& id : {orders_id, foreign_id}) reply["Responses"].append()["TopicId"].set(id);
  EXPECT_THAT(texts_of(talk.answer(produce.dialect, reply)["Responses"], "TopicId"), ElementsAre(orders_id));
}

TEST(FetchSessions, OnlyTheConnectionThatOpenedOneMayUseOrCloseIt) {
  const Sample fetch = newest(Api::fetch);
  EXPECT_THAT(refusals_of(fetch, fetch_in_session(41, 1)),
              ElementsAre(ErrorCode::fetch_session_id_not_found));
  for (const int64_t epoch : {0, -1}) {
    EXPECT_EQ(Talk().send(fetch.dialect, fetch_in_session(41, epoch)).at(0).request["SessionId"].number(), 0);
  }
  Talk owner;
  owner.send(fetch.dialect, fetch_in_session(0, 0));
  Value opened = new_response(Api::fetch);
  opened["SessionId"].set(int64_t{41});
  owner.answer(fetch.dialect, opened);
  EXPECT_EQ(owner.send(fetch.dialect, fetch_in_session(41, 1)).at(0).request["SessionId"].number(), 41);
}

TEST(FetchSessions, RecordsComeUnderTheSpellingThatWasFetchedAndNotOneThatIsForgotten) {
  const Dialect dialect(Api::fetch, 12);
  Value request = new_request(Api::fetch);
  request["Topics"].append()["Topic"].set("acme/prod/orders");
  request["SessionEpoch"].set(int64_t{0});
  Value reply = new_response(Api::fetch);
  reply["SessionId"].set(int64_t{41});
  reply["Responses"].append()["Topic"].set("acme.prod.orders");
  Talk talk;
  talk.send(dialect, request);
  talk.answer(dialect, reply);

  request["Topics"].edit_items().clear();
  request["ForgottenTopicsData"].append()["Topic"].set("orders");
  request["SessionId"].set(int64_t{41});
  request["SessionEpoch"].set(int64_t{1});
  talk.send(dialect, request);
  EXPECT_THAT(texts_of(talk.answer(dialect, reply)["Responses"], "Topic"), ElementsAre("acme/prod/orders"));
}

TEST(Fetch, NoTenantFetchesAsAReplica) {
  for (const Dialect dialect : dialects_of(schema_of(Api::fetch))) {
    Value request = Sample{dialect}.request(client_names);
    request["ReplicaId"].set(int64_t{2});
    request["ReplicaState"]["ReplicaId"].set(int64_t{2});
    Talk talk;
    const std::vector<Forwarded> sent = talk.send(dialect, request);
    EXPECT_THAT(sent.at(0).request["Topics"].items(), IsEmpty());
    EXPECT_EQ(sent.at(0).request["ReplicaId"].number(), -1);
    EXPECT_EQ(sent.at(0).request["ReplicaState"]["ReplicaId"].number(), -1);
    talk.accept(sent);
    EXPECT_THAT(errors_in(talk.reply(dialect)), ElementsAre(ErrorCode::topic_authorization_failed));
  }
}

TEST(Fetch, RecordsOfATopicThatMayOnlyBeWrittenAreNotPassedOn) {
  const Sample fetch = newest(Api::fetch);
  Talk talk(with_only({Action::produce}));
  talk.send(fetch.dialect, new_request(Api::fetch));
  talk.feed(Peer::broker, frame_of(fetch.response(cluster_names), fetch.dialect));
  EXPECT_EQ(talk.to_client, "");
  EXPECT_THAT(talk.closed, HasSubstr("may not read"));
}

TEST(Listings, ShowTheHomeAndListedNamespacesInWhichTheClientHasARight) {
  for (const Api api : {Api::metadata, Api::list_partition_reassignments}) {
    const Dialect dialect = newest(api).dialect;
    Value request = new_request(api);
    request["Topics"].set_null();
    Value everything = new_response(api);
    for (const auto& [id, name] : cluster_topics) everything["Topics"].append()["Name"].set(name);
    Talk talk;
    talk.send(dialect, request);
    EXPECT_THAT(texts_of(talk.answer(dialect, everything)["Topics"], "Name"),
                ElementsAre("items", "orders", "shared.pub.rates"));
  }
}

TEST(Listings, APagedOneAsksOnlyForWhatMayBeListed) {
  const Dialect dialect = newest(Api::describe_topic_partitions).dialect;
  const auto asked = [&](Talk&& talk) {
    return texts_of(talk.send(dialect, new_request(dialect.key())).at(0).request["Topics"], "Name");
  };
  EXPECT_THAT(asked(Talk()), ElementsAre("acme.prod.items", "acme.prod.orders", "shared.pub.rates"));
  // No name at all would mean every topic.
  EXPECT_THAT(asked(Talk(with_only({}))), ElementsAre("_tenantry.none"));
}

TEST(Creation, OnlyTopicsThatMayBeCreatedAreAutoCreated) {
  for (const Dialect dialect : dialects_of(schema_of(Api::metadata))) {
    Value request = new_request(Api::metadata);
    for (const char* name : {"shared.aux.new", "new", "inner.new"})
      request["Topics"].append()["Name"].set(name);
    Talk talk;
    const std::vector<Forwarded> sent = talk.send(dialect, request);
    ASSERT_EQ(sent.size(), 2U);
    EXPECT_THAT(texts_of(sent[0].request["Topics"], "Name"), ElementsAre("acme.prod.new"));
    EXPECT_EQ(sent[0].request["AllowAutoTopicCreation"].number(), 1);
    EXPECT_EQ(sent[1].request["AllowAutoTopicCreation"].number(), 0);
    talk.accept(sent);
    EXPECT_EQ(talk.reply(dialect).field().name, "MetadataResponse");
    EXPECT_EQ(talk.to_client, "");
  }
}

TEST(Creation, ANameThatKafkaWouldReadAsAnotherNamespacesIsRefused) {
  Names names = client_names;
  names.topic = "inner.new";
  for (const Sample& sample : {newest(Api::create_topics), newest(Api::streams_group_heartbeat)}) {
    EXPECT_THAT(refusals_of(sample, sample.request(names)),
                ElementsAre(ErrorCode::topic_authorization_failed));
  }
}

TEST(Creation, TheTopicThatANewOneClashesWithIsNotNamed) {
  const Sample create = newest(Api::create_topics);
  Value response = create.response(cluster_names);
  first(response["Topics"])["ErrorMessage"].set("'acme.prod.orders' collides with topic: acme_prod_orders");
  Talk talk;
  talk.send(create.dialect, create.request(client_names));
  EXPECT_THAT(texts_of(talk.answer(create.dialect, response)["Topics"], "ErrorMessage"),
              ElementsAre("'orders' collides with topic: <withheld>"));
}

Value about_resource(const Sample& sample, Resource type) {
  Value request = sample.request(client_names);
  first(request["Resources"])["ResourceType"].set(static_cast<int64_t>(type));
  first(request["Resources"])["ResourceName"].set("1");
  return request;
}

TEST(Settings, ThoseOfTheClusterCannotBeChangedAndFewCanBeRead) {
  for (const Api api : {Api::alter_configs, Api::incremental_alter_configs, Api::describe_configs}) {
    for (const Resource type : {Resource::broker, Resource::broker_logger, Resource::client_metrics}) {
      if (api == Api::describe_configs && type == Resource::broker) continue;
      EXPECT_THAT(refusals_of(newest(api), about_resource(newest(api), type)),
                  ElementsAre(ErrorCode::cluster_authorization_failed));
    }
  }
  const Sample describe = newest(Api::describe_configs);
  Value response = new_response(Api::describe_configs);
  Value& result = response["Results"].append();
  result["ResourceType"].set(static_cast<int64_t>(Resource::broker));
  for (const char* name : {"advertised.listeners", "num.partitions"})
    result["Configs"].append()["Name"].set(name);
  Talk talk;
  talk.send(describe.dialect, about_resource(describe, Resource::broker));
  Value reply = talk.answer(describe.dialect, response);
  EXPECT_THAT(texts_of(first(reply["Results"])["Configs"], "Name"), ElementsAre("num.partitions"));
}

TEST(Settings, ATopicThatIsOnlyASettingsValueGetsNoEntryInTheReply) {
  const Dialect dialect = newest(Api::incremental_alter_configs).dialect;
  Value request = new_request(dialect.key());
  for (const auto& [type, name] : {std::pair{Resource::group, "readers"}, {Resource::topic, "orders"}}) {
    Value& resource = request["Resources"].append();
    resource["ResourceType"].set(static_cast<int64_t>(type));
    resource["ResourceName"].set(name);
  }
  Value& setting = first(request["Resources"])["Configs"].append();
  setting["Name"].set(dead_letter_setting);
  setting["Value"].set("acme/prod/orders");
  Talk talk;
  talk.accept(talk.send(dialect, request));
  EXPECT_THAT(texts_of(talk.reply(dialect)["Responses"], "ResourceName"), ElementsAre("readers", "orders"));
}

TEST(Operations, AreThoseOfTheClientAndNotOfTheServiceAccount) {
  const auto operations = [](Action right) {
    const Sample metadata = newest(Api::metadata);
    Value response = metadata.response(cluster_names);
    first(response["Topics"])["TopicAuthorizedOperations"].set(int64_t{0xffff});
    Talk talk(with_only({right}));
    talk.send(metadata.dialect, metadata.request(client_names));
    return talk.answer(metadata.dialect, response)["Topics"]
        .items()
        .at(0)["TopicAuthorizedOperations"]
        .number();
  };
  constexpr int64_t describing = 1 << 8 | 1 << 10;
  EXPECT_EQ(operations(Action::consume), describing | 1 << 3);
  EXPECT_EQ(operations(Action::produce), describing | 1 << 4);
  EXPECT_EQ(operations(Action::manage), describing | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 11);
}

TEST(Coordinators, ShareCoordinatorsAreForBrokersAndProducerIdsForProducers) {
  Value find = newest(Api::find_coordinator).request(client_names);
  find["KeyType"].set(int64_t{2});
  EXPECT_THAT(refusals_of(newest(Api::find_coordinator), find),
              ElementsAre(ErrorCode::cluster_authorization_failed));

  const Sample init = newest(Api::init_producer_id);
  Value idempotent = new_request(Api::init_producer_id);
  idempotent["TransactionalId"].set_null();
  EXPECT_THAT(refusals_of(init, idempotent, Talk(with_only({Action::consume}))),
              ElementsAre(ErrorCode::cluster_authorization_failed));
  EXPECT_EQ(Talk(with_only({Action::produce})).send(init.dialect, idempotent).at(0).request, idempotent);
}

TEST(Groups, AForeignIdIsNotShownEvenBesideTheClientsOwnName) {
  const Sample describe{newest(Api::consumer_group_describe).dialect, true};
  Names names = cluster_names;
  names.topic_id = foreign_id;
  Talk talk;
  talk.host.learn_every_id();
  talk.send(describe.dialect, describe.request(client_names));
  talk.feed(Peer::broker, frame_of(describe.response(names), describe.dialect));
  EXPECT_THAT(talk.to_client, HasSubstr("readers"));
  EXPECT_THAT(talk.to_client, Not(HasSubstr(foreign_id)));
}

TEST(Groups, SubscriptionsAreMappedIfEitherSideSaysThatTheyAreAConsumers) {
  const Sample join = newest(Api::join_group);
  for (const auto& [asked, answered] : {std::pair{"consumer", "connect"}, {"connect", "consumer"}}) {
    Value request = join.request(client_names);
    request["ProtocolType"].set(asked);
    Value reply = new_response(Api::join_group);
    reply["ProtocolType"].set(answered);
    reply["Members"].append()["Metadata"].set(subscription_to({"acme.prod.items", "beta.prod.secret"}, {}));
    Talk talk;
    talk.send(join.dialect, request);
    EXPECT_THAT(texts_of(talk.answer(join.dialect, reply)["Members"], "Metadata"),
                ElementsAre(subscription_to({"items"}, {})));
  }
}

TEST(Patterns, ASubscriptionGoesAsTheListedNamesThatItMatches) {
  const Dialect dialect = newest(Api::consumer_group_heartbeat).dialect;
  const auto subscribed = [&](const std::string& pattern) {
    Value request = new_request(dialect.key());
    request["GroupId"].set("readers");
    request["SubscribedTopicRegex"].set(pattern);
    const Value sent = Talk().send(dialect, request).at(0).request;
    EXPECT_THAT(std::string(sent["SubscribedTopicRegex"].text()), testing::MatchesRegex("#[0-9a-f]+"));
    return texts_of(sent["SubscribedTopicNames"]);
  };
  EXPECT_THAT(subscribed(".*"), ElementsAre("acme.prod.items", "acme.prod.orders", "shared.pub.rates"));
  EXPECT_THAT(subscribed("o.*|.*secret|acme.*"), ElementsAre("acme.prod.orders"));
}

TEST(Patterns, TransactionalIdsAreMatchedAsTheClientKnowsThem) {
  const Dialect dialect = newest(Api::list_transactions).dialect;
  Value request = new_request(dialect.key());
  request["TransactionalIdPattern"].set("w.*|beta.*");
  Value response = new_response(dialect.key());
  for (const char* id : {"acme.prod.writer", "acme.prod.other", "beta.prod.writer"}) {
    response["TransactionStates"].append()["TransactionalId"].set(id);
  }
  Talk talk;
  EXPECT_TRUE(talk.send(dialect, request).at(0).request["TransactionalIdPattern"].is_null());
  EXPECT_THAT(texts_of(talk.answer(dialect, response)["TransactionStates"], "TransactionalId"),
              ElementsAre("writer"));
}

TEST(Refusals, TheOperatorIsToldThatANamespaceIsInactive) {
  PolicySpec spec = two_tenants();
  spec.namespaces.back().active = false;
  const std::shared_ptr<const Policy> policy = policy_of(spec);
  const Principal principal(policy, policy->clients().front());
  EXPECT_EQ(std::get<Refusal>(principal.resolve_topic(ClientNameView("shared.aux.logs"))).reason,
            "namespace shared/aux is inactive");
}

TEST(ClientSession, TheProxysOwnReplyWaitsItsTurn) {
  const Sample asked = newest(Api::list_offsets);
  const Sample refused = newest(Api::describe_acls);
  Talk talk;
  const std::vector<Forwarded> sent = talk.send(asked.dialect, asked.request(client_names));
  talk.send(refused.dialect, refused.request(client_names));
  EXPECT_EQ(talk.to_client, "");
  talk.accept(sent);
  EXPECT_THAT(texts_of(talk.reply(asked.dialect)["Topics"], "Name"), ElementsAre("orders"));
  EXPECT_THAT(errors_in(talk.reply(refused.dialect)), ElementsAre(ErrorCode::security_disabled));
}

TEST(ClientSession, NothingButALoginIsServedBeforeOne) {
  for (const Sample& sample : samples_of(Handling::mapped)) {
    StandInHost host(usual_policy());
    const std::string frame = frame_of(sample.request(client_names), sample.dialect);
    std::string_view input = frame;
    Output output;
    const Step next = ClientSession(host).feed(Peer::client, input, {output, output});
    EXPECT_TRUE(std::holds_alternative<step::Close>(next) && output.empty()) << sample.title();
  }
}

}  // namespace
}  // namespace tenantry
