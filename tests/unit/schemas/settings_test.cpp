// A home's own compatibility and mode.
#include "tests/unit/schemas/sample_door.h"

namespace tenantry::schemas {
namespace {

class SchemaSettings : public SampleDoor {
 protected:
  void set_level(const std::string& target, const std::string& level) {
    EXPECT_EQ(call("PUT", target, {{"compatibility", level}}), "{'compatibility':'" + level + "'}");
  }
  void set_mode(const std::string& target, const std::string& mode) {
    EXPECT_EQ(call("PUT", target, {{"mode", mode}}), "{'mode':'" + mode + "'}");
  }
  /// What the registry would check the subject by.
  std::string level_of(const std::string& subject) {
    const auto found = registry.configs.find(subject);
    return found == registry.configs.end() ? "" : found->second.value("compatibilityLevel", "");
  }
};

TEST_F(SchemaSettings, TheDefaultReachesOldAndNewSubjectsOfTheHomeAlone) {
  registry.add("acme.prod.old", "a");
  registry.add("beta.prod.old", "a");
  EXPECT_EQ(get("/config"), "{'compatibilityLevel':'BACKWARD'}");
  for (const char* level : {"FULL", "NONE", "FULL"}) {
    set_level("/config", level);
    post("new", "b");
    EXPECT_EQ(level_of("acme.prod.old"), level);
    EXPECT_EQ(level_of("acme.prod.new"), level);
  }
  EXPECT_EQ(level_of("beta.prod.old"), "");
  EXPECT_EQ(registry.subjects.at("_tenantry.compatibility.acme.prod").size(), 2U);
  EXPECT_EQ(get("/config"), "{'compatibilityLevel':'FULL'}");
  EXPECT_EQ(reply("GET", "/config/old").body,
            R"({"error_code":40408,"message":"Subject 'old' has no level"})");
  EXPECT_EQ(get("/config/absent?defaultToGlobal=true"), "{'compatibilityLevel':'FULL'}");
  EXPECT_EQ(get("/subjects"), "['new','old']");
  EXPECT_EQ(call("DELETE", "/config"), "{'compatibilityLevel':'FULL'}");
  EXPECT_THAT(registry.configs, testing::IsEmpty());
}

TEST_F(SchemaSettings, ASubjectsOwnLevelOutlastsEveryDefault) {
  for (const char* subject : {"before", "equal", "none", "adopted"}) post(subject, "a");
  registry.configs["acme.prod.adopted"] = {{"compatibilityLevel", "FORWARD"}};
  set_level("/config/before", "FULL");
  set_level("/config/none", "NONE");
  set_level("/config", "FULL");
  set_level("/config/equal", "FULL");
  for (const char* level : {"FORWARD", "NONE", "BACKWARD"}) set_level("/config", level);
  EXPECT_EQ(level_of("acme.prod.before") + level_of("acme.prod.equal"), "FULLFULL");
  EXPECT_EQ(level_of("acme.prod.none"), "NONE");
  EXPECT_EQ(get("/config/adopted"), "{'compatibilityLevel':'FORWARD'}");
  call("DELETE", "/config/equal");
  EXPECT_EQ(level_of("acme.prod.equal"), "BACKWARD");
  call("DELETE", "/subjects/none");
  post("none", "a");
  EXPECT_EQ(level_of("acme.prod.none"), "BACKWARD");
}

TEST_F(SchemaSettings, AnUpdateThatStoppedHalfWayIsMendedBeforeTheNextVersion) {
  post("orders-value", "a");
  set_level("/config", "FORWARD");
  set_level("/config", "FULL");
  registry.configs["acme.prod.orders-value"] = {{"compatibilityLevel", "FORWARD"}, {"normalize", true}};
  post("orders-value", "b");
  EXPECT_EQ(level_of("acme.prod.orders-value"), "FULL");
  call("DELETE", "/config");
  EXPECT_EQ(get("/config/orders-value"), "{'compatibilityLevel':'BACKWARD','normalize':true}");
}

TEST_F(SchemaSettings, AGuestIsHeldToTheOwnersSettings) {
  set_level("/config", "FULL");
  set_mode("/mode/frozen-value", "READONLY");
  client().home = "beta/prod";
  grant("acme/prod", produce);
  EXPECT_EQ(post("acme.prod.orders-value", "a").front(), '{');
  EXPECT_EQ(level_of("acme.prod.orders-value"), "FULL");
  EXPECT_EQ(post("acme.prod.frozen-value", "a"), "42205");
  EXPECT_EQ(get("/config"), "{'compatibilityLevel':'BACKWARD'}");
}

TEST_F(SchemaSettings, ReadOnlyRefusesEveryChangeAndStillGivesIds) {
  post("orders-value", "a");
  set_mode("/mode", "READONLY");
  EXPECT_EQ(post("orders-value", "a"), "{'id':1}");
  EXPECT_EQ(post("orders-value", "b"), "42205");
  for (const char* target :
       {"/subjects/orders-value", "/subjects/orders-value/versions/1", "/config", "/config/a"})
    EXPECT_EQ(call("DELETE", target), "42205") << target;
  EXPECT_EQ(call("PUT", "/config/a", {{"compatibility", "NONE"}}), "42205");
  EXPECT_EQ(get("/mode/orders-value"), "40409");
  EXPECT_EQ(get("/mode/orders-value?defaultToGlobal=true"), "{'mode':'READONLY'}");
  set_mode("/mode/orders-value", "READWRITE");
  EXPECT_NE(post("orders-value", "b"), "42205");
  set_mode("/mode", "READONLY_OVERRIDE");
  EXPECT_EQ(post("orders-value", "c"), "42205");
  EXPECT_EQ(call("DELETE", "/mode"), "{'mode':'READONLY_OVERRIDE'}");
  EXPECT_EQ(get("/mode"), "{'mode':'READWRITE'}");
  EXPECT_EQ(call("PUT", "/mode", {{"mode", "x"}}), "42204");
  EXPECT_EQ(call("PUT", "/config", {{"compatibility", "x"}}), "42203");
}

TEST_F(SchemaSettings, ListsAreCutAfterTheyAreFiltered) {
  space("aaa/prod");
  registry.add("aaa.prod.x", "foreign");
  for (const char* subject : {"a", "b", "c"}) post(subject, subject);
  post("b", "b2");
  EXPECT_EQ(get("/subjects?offset=1&limit=1"), "['b']");
  EXPECT_EQ(get("/subjects?subjectPrefix=:*:&limit=-1"), "['a','b','c']");
  EXPECT_EQ(get("/subjects?subjectPrefix=c"), "['c']");
  EXPECT_EQ(get("/subjects?offset=9"), "[]");
  EXPECT_EQ(get("/schemas?latestOnly=true&offset=1&limit=1"),
            "[{'schema':'b2','references':[],'subject':'b','version':2,'id':5}]");
  EXPECT_EQ(get("/schemas/guids/" + FakeRegistry::guid_of(2) + "/ids"), "[{'context':'.','id':2}]");
}

}  // namespace
}  // namespace tenantry::schemas
