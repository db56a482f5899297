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

std::string in_draft(const std::string& draft, std::string_view schema) {
  nlohmann::json json = nlohmann::json::parse(schema);
  if (json.is_object()) json["$schema"] = "http://json-schema.org/" + draft + "/schema#";
  return json.dump();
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
        const std::string schema = in_draft(std::string("draft-0") + draft[5], group["schema"].dump());
        for (const auto& test : group["tests"]) {
          EXPECT_EQ(fault(schema, test["data"].dump()).empty(), test["valid"].get<bool>())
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
           {R"({"multipleOf": 0.123456789})", "-246913578e20", "1e308"},
           {R"({"multipleOf": 0.1})", "1e308", "1e-308"},
           {R"({"multipleOf": 1e2})", "-9223372036854775800", "18446744073709551610"},
           {R"({"pattern": "^\\u00e9+$"})", R"("éé")", R"("e")"},
           {R"({"format": "date"})", R"("2024-02-29")", R"("2023-02-29")"},
           {R"({"format": "time"})", R"("00:59:60+01:00")", R"("24:00:00Z")"},
           {R"({"format": "time"})", R"("23:29:60-00:30")", R"("23:59:60+01:00")"},
           {R"({"format": "email"})", R"("\"a b\"@[127.0.0.1]")", R"("a@[127.0.0.300]")"},
           {R"({"format": "email"})", R"("a@[IPv6:::1]")", R"("a@[::1]")"},
           {R"({"format": "hostname"})", R"("example")", R"("example.")"},
           {R"({"format": "uri"})", R"("http://[::1]/")", R"("http://example.com:port/")"},
           {R"({"pattern": "^\\s[a\\s-]$"})", R"("\u00a0\ufeff")", R"("\u00a0b")"},
           {R"({"pattern": "^[[:alpha:]]\\S{1,1000}$"})", R"("aé")", R"("a\u2003")"},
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

TEST(JsonSchema, IgnoresKeywordsBesideARefUpToDraft7) {
  const char* schema =
      R"({"$ref": "#/definitions/a", "maximum": 3, "definitions": {"a": {"type": "integer"}}})";
  for (const char* draft : {"draft-04", "draft-06", "draft-07"}) {
    EXPECT_EQ(fault(in_draft(draft, schema), "4"), "") << draft;
    EXPECT_THAT(fault(in_draft(draft, schema), "0.5"), HasSubstr("integer")) << draft;
  }
  for (const char* draft : {"draft/2019-09", "draft/2020-12"})
    EXPECT_THAT(fault(in_draft(draft, schema), "4"), HasSubstr("at most 3")) << draft;
}

TEST(JsonSchema, IgnoresWhatItsDraftDoesNotEnforce) {
  struct Case {
    const char* schema;
    const char* record;
    const char* ignored_in;
    const char* enforced_in;
  };
  for (const Case& one : std::initializer_list<Case>{
           {R"({"const": 1})", "2", "draft-04", "draft-06"},
           {R"({"if": true, "then": false})", "2", "draft-06", "draft-07"},
           {R"({"contains": {}, "minContains": 2})", "[1]", "draft-07", "draft/2019-09"},
           {R"({"dependentRequired": {"a": ["b"]}})", R"({"a": 1})", "draft-07", "draft/2019-09"},
           {R"({"prefixItems": [false]})", "[1]", "draft/2019-09", "draft/2020-12"},
           {R"({"format": "email"})", R"("a")", "draft/2019-09", "draft-07"},
           {R"({"format": "email"})", R"("a")", "draft/2020-12", "draft-04"}}) {
    EXPECT_EQ(fault(in_draft(one.ignored_in, one.schema), one.record), "") << one.schema;
    EXPECT_NE(fault(in_draft(one.enforced_in, one.schema), one.record), "") << one.schema;
    EXPECT_NE(fault(one.schema, one.record), "") << one.schema;
  }
  EXPECT_NE(fault(in_draft("draft-07", R"({"prefixItems": [true], "items": false})"), "[1]"), "");
}

TEST(JsonSchema, DecodesPointersAndKeepsABarePercentSign) {
  EXPECT_NE(fault(R"({"$ref": "#/$defs/a%20b", "$defs": {"a b": false}})", "1"), "");
  EXPECT_NE(fault(R"({"$ref": "#/$defs/100%", "$defs": {"100%": false}})", "1"), "");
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
