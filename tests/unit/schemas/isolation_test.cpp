// Nothing of another tenant's is shown or changed, by any route.
#include "schemas/references.h"
#include "schemas/route.h"
#include "tests/unit/schemas/sample_door.h"

namespace tenantry::schemas {
namespace {

using testing::HasSubstr;
using testing::Not;

using SchemaIsolation = SampleDoor;

/// The route's path, with `subject` and `id` in its open parts.
std::string target_for(const Route& route, const std::string& subject, const std::string& id) {
  Path path = parse_target('/' + std::string(route.path)).path;
  std::ranges::replace(path, "V", "1");
  std::ranges::replace(path, "*",
                       route.path.starts_with("schemas/guids") ? FakeRegistry::guid_of(std::stoi(id)) : id);
  std::ranges::replace(path, "S", subject);
  return path.empty() ? "/" : encode_path(path);
}

Json body_for(const Route& route) {
  if (route.request.empty()) return {};
  const std::string_view first = route.request.front().name;
  return {{first, first == "schema" ? "shared" : first == "mode" ? "READWRITE" : "FULL"}};
}

TEST_F(SchemaIsolation, EveryRouteAnswersAsIfNoOtherTenantWereThere) {
  FakeRegistry alone;
  for (FakeRegistry* one : {&alone, &registry}) one->add("acme.prod.orders-value", "shared");
  registry.add("beta.prod.orders-value", "shared");
  registry.add("beta.prod.orders-value", "secret");
  registry.add("beta.prod.Secret", "secret too", FakeRegistry::reference("beta.prod.orders-value"));
  registry.add(":.context:acme.prod.orders-value", "secret in a context");
  registry.add("unowned", "secret of nobody");
  registry.configs["beta.prod.Secret"] = {{"compatibilityLevel", "FORWARD"}};
  // From here on, both hand out the same ids.
  alone.schemas = registry.schemas;
  const auto foreign = [&] {
    auto subjects = registry.subjects;
    std::erase_if(subjects, [](const auto& entry) {
      return entry.first.starts_with("acme") || entry.first.starts_with("_tenantry");
    });
    return std::pair(subjects, registry.configs.at("beta.prod.Secret"));
  };
  const auto before = foreign();
  SourceCache other_sources;
  for (const Route& route : all_routes()) {
    const std::string method(route.method);
    for (const char* subject :
         {"orders-value", "beta.prod.orders-value", "beta/prod/orders-value", ":.beta.prod:Secret",
          ":.beta.prod:orders-value", ":.registry:beta.prod.Secret", ":.registry:unowned",
          ":.context:orders-value", ":*:", "beta.prod.Secret", "../beta.prod.Secret"}) {
      for (const char* id : {"1", "2", "3", "4", "5"}) {
        const std::string target = target_for(route, subject, id);
        const std::string body = route.request.empty() ? "" : text_of(body_for(route));
        const HttpReply shared = ask(registry, sources, principal(), method, target, body).reply;
        const HttpReply own = ask(alone, other_sources, principal(), method, target, body).reply;
        ASSERT_EQ(shared.body, own.body) << method << ' ' << target;
        ASSERT_THAT(shared.body, Not(HasSubstr("acme.prod"))) << method << ' ' << target;
        if (route.path.find('*') == std::string_view::npos) break;
      }
      if (route.path.find('S') == std::string_view::npos) break;
    }
    for (FakeRegistry* one : {&alone, &registry}) one->add("acme.prod.orders-value", "shared");
  }
  EXPECT_EQ(foreign(), before);
}

TEST_F(SchemaIsolation, ARightOnATopicOpensItsSchemasAndWhatTheyReferTo) {
  registry.add("beta.prod.Currency", "currency");
  registry.add("beta.prod.Money", "money", FakeRegistry::reference("beta.prod.Currency"));
  registry.add("beta.prod.Money", "later money");
  registry.add("beta.prod.orders-value", "order", FakeRegistry::reference("beta.prod.Money"));
  EXPECT_EQ(get("/schemas/ids/1"), "40403");
  grant("beta/prod", consume, "orders");
  EXPECT_THAT(get("/schemas/ids/4"), HasSubstr("'subject':':.beta.prod:Money'"));
  EXPECT_THAT(get("/subjects/:.beta.prod:Money/versions/1"), HasSubstr("'subject':':.beta.prod:Currency'"));
  EXPECT_EQ(get("/subjects/:.beta.prod:Currency/versions/1/schema"), "currency");
  EXPECT_EQ(get("/schemas/ids/1/schema"), "currency");
  EXPECT_EQ(get("/schemas/ids/1/versions"), "[]");
  EXPECT_EQ(get("/schemas/ids/3"), "40403");
  EXPECT_EQ(get("/schemas/ids/3/versions"), "40403");
  for (const char* rest : {"/versions/2", "/versions/latest", "/versions", "/versions/1/referencedby"})
    EXPECT_EQ(get(std::string("/subjects/:.beta.prod:Money") + rest), "40301") << rest;
  EXPECT_EQ(post("beta.prod.orders-value", "mine"), "40301");
  EXPECT_EQ(call("DELETE", "/subjects/beta.prod.orders-value"), "40301");

  // What was looked up a moment ago goes with the right.
  client().grants.clear();
  EXPECT_EQ(get("/schemas/ids/1"), "40403");
  EXPECT_EQ(get("/schemas/ids/4"), "40403");
}

TEST_F(SchemaIsolation, AReferenceNeedsARightOnWhatItNames) {
  registry.add("beta.prod.Money", "money");
  const Json reference = FakeRegistry::reference(":.beta.prod:Money");
  EXPECT_EQ(post("orders-value", "order", reference), "40301");
  EXPECT_EQ(post("orders-value", "order", FakeRegistry::reference(":.beta.prod:Absent")), "40301");
  EXPECT_FALSE(registry.subjects.contains("acme.prod.orders-value"));
  grant("beta/prod", consume);
  EXPECT_EQ(post("orders-value", "order", reference), "{'id':2}");
  EXPECT_EQ(registry.schemas.back().at("references"), FakeRegistry::reference("beta.prod.Money"));
}

TEST_F(SchemaIsolation, AGuestsReferenceShowsTheOwnerNothing) {
  registry.add("acme.prod.Money", "money");
  registry.add("beta.prod.secret-value", "secret", FakeRegistry::reference("acme.prod.Money"));
  EXPECT_EQ(get("/subjects/Money/versions/1/referencedby"), "[]");
  const HttpReply refused = reply("DELETE", "/subjects/Money/versions/1");
  EXPECT_EQ(refused.status, Status::unprocessable);
  EXPECT_THAT(refused.body, Not(HasSubstr("secret")));
}

TEST_F(SchemaIsolation, ManyOtherReferrersDoNotHideAReference) {
  registry.add("beta.prod.Money", "money");
  for (int number = 0; number < 250; ++number)
    registry.add("beta.prod.other-value", std::to_string(number), FakeRegistry::reference("beta.prod.Money"));
  registry.add("beta.prod.orders-value", "order", FakeRegistry::reference("beta.prod.Money"));
  EXPECT_EQ(get("/subjects/:.beta.prod:Money/versions/1/schema"), "40301");
  EXPECT_LT(registry.sent.size(), 210U);
  grant("beta/prod", consume, "orders");
  EXPECT_EQ(get("/subjects/:.beta.prod:Money/versions/1/schema"), "money");
}

TEST_F(SchemaIsolation, AnIdThatWasLookedUpIsLostWithItsSubjectOrItsSchema) {
  registry.add("acme.prod.orders-value", "shared");
  registry.add("beta.prod.orders-value", "shared");
  EXPECT_EQ(get("/schemas/ids/1/schema"), "shared");
  registry.sent.clear();
  EXPECT_EQ(get("/schemas/ids/1/schema"), "shared");
  EXPECT_EQ(registry.sent.size(), 1U);
  EXPECT_EQ(call("DELETE", "/subjects/orders-value"), "[1]");
  EXPECT_EQ(get("/schemas/ids/1"), "40403");

  registry.add("acme.prod.orders-value", "shared");
  EXPECT_EQ(get("/schemas/ids/1/schema"), "shared");
  registry.subjects.clear();
  registry.schemas.clear();
  registry.add("beta.prod.orders-value", "secret");
  EXPECT_EQ(get("/schemas/ids/1"), "40403");
}

TEST_F(SchemaIsolation, ASecondLookUpShowsNoMoreThanTheFirst) {
  registry.add("acme.prod.Money", "shared");
  registry.add("beta.prod.Secret", "shared");
  registry.add("acme.prod.orders-value", "order", FakeRegistry::reference("acme.prod.Money"));
  const std::string first = get("/schemas/ids/1");
  EXPECT_THAT(first, testing::Not(testing::HasSubstr("beta")));
  EXPECT_EQ(get("/schemas/ids/1"), first);

  // What one client of the home may get unchanged is not so for the next.
  registry.is_terse = true;
  client().uses_cluster_names = true;
  EXPECT_THAT(get("/schemas/ids/2"), testing::HasSubstr("'subject':'acme.prod.Money'"));
  client().uses_cluster_names = false;
  EXPECT_THAT(get("/schemas/ids/2"), testing::HasSubstr("'subject':'Money'"));
}

TEST_F(SchemaIsolation, ALookUpThatIsStartedEarlyAsksNothingTwiceAndIsJudgedAlike) {
  registry.is_terse = true;
  registry.add("acme.prod.orders-value", "own");
  registry.add("beta.prod.orders-value", "secret");
  // The calls sent at the start, those sent later, and the reply.
  const auto look_up = [&](const std::string& target) {
    registry.sent.clear();
    const HttpRequest request{.method = "GET", .target = target};
    RegistryCalls calls(registry);
    start_look_up(id_looked_up(request).value_or(0), "acme/prod", calls, sources);
    const size_t early = registry.sent.size();
    const HttpReply made = answer(principal(), request, calls, sources).reply;
    return std::tuple(early, registry.sent.size() - early, made.body);
  };
  using testing::FieldsAre;
  const std::string own = R"({"schema":"own","references":[]})";
  EXPECT_THAT(look_up("/schemas/ids/1"), FieldsAre(2, 0, own));
  EXPECT_THAT(look_up("/schemas/ids/1?subject=orders-value"), FieldsAre(1, 0, own));
  EXPECT_THAT(look_up("/schemas/ids/2"), FieldsAre(2, 1, testing::HasSubstr("40403")));
  EXPECT_THAT(look_up("/schemas/ids/3"), FieldsAre(2, 0, testing::HasSubstr("40403")));
  client().rights = {};
  EXPECT_THAT(look_up("/schemas/ids/1"), FieldsAre(1, 2, testing::HasSubstr("40403")));
  EXPECT_FALSE(id_looked_up({.method = "GET", .target = "/schemas/ids/1/versions"}));
  EXPECT_FALSE(id_looked_up({.method = "DELETE", .target = "/schemas/ids/1"}));
}

TEST_F(SchemaIsolation, OnlyAManagerOfTheWholeHomeSetsItsDefaults) {
  client().rights = {Action::produce, Action::consume};
  grant("acme/prod", manage, "orders");
  EXPECT_EQ(call("PUT", "/config", {{"compatibility", "NONE"}}), "40301");
  EXPECT_EQ(call("PUT", "/mode", {{"mode", "READONLY"}}), "40301");
  EXPECT_EQ(call("PUT", "/config/Money", {{"compatibility", "FULL"}}), "40301");
  EXPECT_EQ(call("PUT", "/config/orders-value", {{"compatibility", "FULL"}}), "{'compatibility':'FULL'}");
}

TEST_F(SchemaIsolation, WhatHasNoRuleIsRefused) {
  EXPECT_EQ(get("/contexts/.beta/subjects"), "404");
  EXPECT_EQ(get("/exporters"), "404");
  EXPECT_EQ(call("DELETE", "/contexts"), "405");
  EXPECT_EQ(get("/subjects?groupId=beta"), "400");
  EXPECT_EQ(get("/subjects/a/versions/1%2F..%2F.."), "42202");
  EXPECT_EQ(call("PUT", "/config/a", {{"alias", "beta.prod.Secret"}}), "422");
  EXPECT_EQ(call("POST", "/subjects/a/versions", {{"schema", "x"}, {"id", 7}}), "42205");
  for (const char* mode : {"IMPORT", "forward"}) EXPECT_EQ(call("PUT", "/mode", {{"mode", mode}}), "42205");
  Json reference = FakeRegistry::reference("a");
  reference[0]["groupId"] = "beta";
  EXPECT_EQ(post("a", "x", reference), "42201");
  EXPECT_THAT(registry.sent, testing::IsEmpty());

  get("/schemas/ids/1?subject=:.beta:x&normalize=true");
  EXPECT_THAT(registry.sent.at(0).target.query, testing::IsEmpty());
}

TEST_F(SchemaIsolation, AJsonSchemaCannotMakeTheRegistryFetchAnything) {
  registry.add("acme.prod.money", "{}");
  for (const char* schema :
       {R"({"$ref":"http://registry/subjects/beta.prod.x/versions/1/schema"})",
        R"({"$id":"http://registry/","items":[{"\u0024ref":"subjects"}]})",
        R"({"items":{"$id":"http://registry/","not":{"$ref":"import"}}})", R"({'$ref':'http://registry/'})"})
    EXPECT_EQ(post("a", schema, FakeRegistry::reference("money")), "42201") << schema;
  EXPECT_EQ(post("a", R"({"anyOf":[{"$ref":"#/a"},{"$ref":"import#/b"},{"$id":"urn:c"},{"$ref":"urn:c"}]})",
                 FakeRegistry::reference("money")),
            "{'id':2}");
}

TEST_F(SchemaIsolation, ReferencesHaveALimitedDepth) {
  registry.add("acme.prod.0", "0");
  for (size_t level = 1; level <= deepest_reference + 1; ++level) {
    const std::string name = std::to_string(level);
    EXPECT_EQ(post(name, name, FakeRegistry::reference(std::to_string(level - 1))) == "42201",
              level > deepest_reference);
  }
}

TEST_F(SchemaIsolation, AFailingRegistryIsNeverNotFoundAndItsWordsStayInside) {
  for (const HttpAnswer& fault : std::vector<HttpAnswer>{{404, "<html>secret"},
                                                         {404, R"({"error_code":404,"message":"secret"})"},
                                                         {401, R"({"error_code":401,"message":"secret"})"},
                                                         {500, R"({"error_code":50001,"message":"secret"})"},
                                                         {302, ""},
                                                         {200, "secret"}}) {
    registry.fault = fault;
    for (const char* target : {"/schemas/ids/1", "/subjects", "/subjects/a/versions/1", "/config", "/mode",
                               "/subjects/:.beta.prod:a/versions/1"}) {
      const HttpReply made = reply("GET", target);
      EXPECT_EQ(made.status, Status::bad_gateway) << target << ' ' << fault.body;
      EXPECT_THAT(made.body, Not(HasSubstr("secret")));
    }
  }
  registry.fault = {409, R"({"error_code":40904,"message":"secret"})"};
  EXPECT_EQ(reply("GET", "/subjects/a/versions").body,
            R"({"error_code":40904,"message":"The registry rejected the request."})");
}

}  // namespace
}  // namespace tenantry::schemas
