#include "jsonschema/json_schema.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

namespace tenantry {
namespace {

using testing::HasSubstr;

std::string fault(std::string_view schema, std::string_view record) {
  return JsonSchema(schema).fault_in(record).value_or("");
}

std::string refusal(std::string_view schema) {
  try {
    const JsonSchema compiled(schema);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

std::string repeated(std::string_view text, size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

/// Each of `count` definitions refers to the next as `link` says, and the last allows no number.
std::string chain(size_t count, std::string_view link) {
  std::string schema = R"({"$ref": "#/$defs/0", "$defs": {)";
  for (size_t index = 0; index < count; ++index) {
    const std::string next = fmt::format(R"({{"$ref": "#/$defs/{}"}})", index + 1);
    schema += fmt::format(R"("{}": {},)", index, fmt::format(fmt::runtime(link), next));
  }
  return schema + fmt::format(R"("{}": {{"type": "string"}}}}}})", count);
}

// From the Debian package json-schema-test-suite.
TEST(JsonSchema, AgreesWithTheStandardsOwnTests) {
  const std::set<std::string> refused{"remote ref, containing refs itself",
                                      "Recursive references between schemas", "valid definition",
                                      "invalid definition"};
  size_t checked = 0;
  for (const char* draft : {"draft4", "draft6", "draft7"}) {
    for (const auto& file : std::filesystem::directory_iterator(
             std::string("/usr/share/json-schema-test-suite/tests/") + draft)) {
      if (file.is_directory() || file.path().stem() == "refRemote") continue;
      for (const auto& group : nlohmann::json::parse(std::ifstream(file.path()))) {
        const std::string name = group["description"];
        SCOPED_TRACE(file.path().string() + ": " + name);
        if (refused.contains(name)) {
          EXPECT_THAT(refusal(group["schema"].dump()), HasSubstr("must point into the schema itself"));
          continue;
        }
        if (name == "ref overrides any sibling keywords") continue;  // we enforce them, as later drafts do
        for (const auto& test : group["tests"]) {
          EXPECT_EQ(fault(group["schema"].dump(), test["data"].dump()).empty(), test["valid"].get<bool>())
              << test["description"];
          ++checked;
        }
      }
    }
  }
  EXPECT_GT(checked, 1000U);
}

TEST(JsonSchema, SaysWhereAndWhyInOneLine) {
  const char* schema = R"({"type": "object", "required": ["id"], "additionalProperties": false,
      "properties": {"id": {}, "tags": {"items": {"anyOf": [{"type": "null"}, {"required": ["a"]}],
                                                  "properties": {"a": {"maximum": 5}}}}}})";
  EXPECT_EQ(fault(schema, R"({"id": 1, "tags": [null, {"a": 5}]})"), "");
  EXPECT_EQ(fault(schema, "[]"), "the record must be of type object");
  EXPECT_EQ(fault(schema, "{}"), R"(the record lacks the property "id")");
  EXPECT_EQ(fault(schema, R"({"id": 1, "tags": [null, {"a": 6}]})"), R"("/tags/1/a" must be at most 5)");
  EXPECT_EQ(fault(schema, R"({"id": 1, "a\nb": 2})"), R"("/a\x0ab" is not allowed)");
}

TEST(JsonSchema, TakesOnlyWholeJsonTexts) {
  for (const std::string_view record : {"", "{", "{} x", "nan", "\"\xff\""})
    EXPECT_THAT(fault("true", record), HasSubstr("is not JSON")) << record;
  EXPECT_THAT(fault("true", std::string_view("{}\0x", 4)), HasSubstr("NUL"));
  EXPECT_THAT(fault("true", "1e999"), HasSubstr("too large"));
}

TEST(JsonSchema, EnforcesLaterDraftsAndFormats) {
  struct Case {
    const char* schema;
    const char* good;
    const char* bad;
  };
  for (const Case& one : std::initializer_list<Case>{
           {R"({"prefixItems": [{"type": "string"}], "items": {"type": "null"}})", R"(["a", null])",
            R"(["a", "b"])"},
           {R"({"dependentRequired": {"a": ["b"]}})", R"({"b": 1})", R"({"a": 1})"},
           {R"({"dependentSchemas": {"a": {"maxProperties": 1}}})", R"({"a": 1})", R"({"a": 1, "b": 1})"},
           {R"({"contains": {"const": 1}, "minContains": 2})", "[1, 1.0]", "[1, 2]"},
           {R"({"contains": {"const": 1}, "maxContains": 1})", "[1, 2]", "[1, 1]"},
           {R"({"$ref": "#/$defs/a", "maximum": 3, "$defs": {"a": {"type": "integer"}}})", "3.0", "4"},
           {R"({"maximum": 9007199254740992})", "9007199254740992", "9007199254740993"},
           {R"({"multipleOf": 0.01})", "19.99", "19.991"},
           {R"({"pattern": "^\\u00e9+$"})", R"("éé")", R"("e")"},
           {R"({"format": "date"})", R"("2024-02-29")", R"("2023-02-29")"},
           {R"({"format": "time"})", R"("23:59:60+01:00")", R"("24:00:00Z")"},
           {R"({"format": "date-time"})", R"("2024-08-09T12:00:00.5Z")", R"("2024-08-09T12:00:00")"},
           {R"({"format": "email"})", R"("a.b@example.com")", R"("a..b@example.com")"},
           {R"({"format": "hostname"})", R"("a-b.example.com")", R"("a-.example.com")"},
           {R"({"format": "ipv4"})", R"("10.0.0.1")", R"("10.0.0.256")"},
           {R"({"format": "ipv6"})", R"("::1")", R"("::1\u0000")"},
           {R"({"format": "uri"})", R"("https://example.com/a%20b")", R"("/a")"},
           {R"({"format": "uri-reference"})", R"("/a")", R"("a b")"},
           {R"({"format": "uuid"})", R"("123e4567-e89b-12d3-a456-426614174000")", R"("123e4567")"}}) {
    EXPECT_EQ(fault(one.schema, one.good), "") << one.schema;
    EXPECT_NE(fault(one.schema, one.bad), "") << one.schema;
  }
}

TEST(JsonSchema, RefusesWhatItCannotEnforce) {
  for (const auto& [schema, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"{", "is not JSON"},
           {"[]", "is not a JSON object"},
           {R"({"type": "text"})", R"("type" must be)"},
           {R"({"type": null})", R"("type" must be)"},
           {R"({"minLength": -1})", R"("minLength" needs a whole number)"},
           {R"({"multipleOf": 0})", "above 0"},
           {R"({"properties": {"a": {"required": true}}})", R"("required" needs an array)"},
           {R"({"properties": {"a": "string"}})", R"("properties" needs a schema)"},
           {R"({"items": {"unevaluatedProperties": false}})",
            R"("unevaluatedProperties" cannot be enforced)"},
           {R"({"$dynamicRef": "#a"})", "cannot be enforced"},
           {R"({"format": "duration"})", R"("duration" cannot be enforced)"},
           {R"({"$schema": "http://json-schema.org/draft-03/schema#"})", "must name draft 4"},
           {R"({"pattern": "(?=a)b"})", "RE2"},
           {R"({"$ref": "other.json#/a"})", "into the schema itself"},
           {R"({"$ref": "#/definitions/none"})", "points at nothing"},
           {R"({"items": {"$id": "inner.json", "items": {"$ref": "#"}}})", "inner"},
           {R"({"$ref": "#"})", "leads back to itself"},
           {R"({"not": {"$ref": "#/x"}, "x": {"anyOf": [{"$ref": "#/not"}]}})", "leads back to itself"}}) {
    EXPECT_THAT(refusal(schema), HasSubstr(cause)) << schema;
  }
}

TEST(JsonSchema, BoundsNesting) {
  const char* lists = R"({"items": {"$ref": "#"}, "uniqueItems": true})";
  EXPECT_EQ(fault(lists, repeated("[", 128) + repeated("]", 128)), "");
  EXPECT_EQ(fault(lists, "\"\\\"" + repeated("[", 200) + '"'), "");
  EXPECT_THAT(fault(lists, repeated("[", 100'000) + repeated("]", 100'000)),
              HasSubstr("nested more than 128"));
  EXPECT_THAT(refusal(repeated(R"({"not":)", 100'000) + "{}" + repeated("}", 100'000)), HasSubstr("nested"));
  EXPECT_THAT(fault(chain(500, "{}"), "1"), HasSubstr("must be of type string"));
  EXPECT_THAT(fault(chain(5000, "{}"), "1"), HasSubstr("too deep"));
}

TEST(JsonSchema, BoundsWork) {
  EXPECT_THAT(fault(chain(60, R"({{"anyOf": [{0}, {0}]}})"), "1"), HasSubstr("too many steps"));
  const std::string letters = repeated("a", 1'000'000);
  EXPECT_EQ(fault(R"({"pattern": "^(a|aa)+$"})", '"' + letters + '"'), "");
  EXPECT_THAT(fault(R"({"pattern": "^(a+)+$"})", '"' + letters + "b\""), HasSubstr("must match"));
  EXPECT_THAT(fault("true", std::string(9 << 20, ' ')), HasSubstr("larger than 8 MiB"));

  std::string numbers = "[-1";
  for (int number = 0; number < 30'000; ++number) numbers += fmt::format(",{}", number);
  EXPECT_EQ(fault(R"({"uniqueItems": true})", numbers + "]"), "");
  EXPECT_THAT(fault(R"({"uniqueItems": true})", numbers + ",7.0]"), HasSubstr("must not repeat"));
}

}  // namespace
}  // namespace tenantry
