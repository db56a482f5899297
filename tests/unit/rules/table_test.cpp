// The rule table is complete, and the compatibility page says what it says.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "tenancy/rules/rule.h"
#include "tests/unit/support/messages.h"

namespace tenantry {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

/// Visits each field that can hold a name, in every message that is passed on.
void for_each_passed_field(const std::function<void(const std::string& title, const Field&)>& visit) {
  for (const ApiRule& rule : rule_table()) {
    if (rule.handling != Handling::mapped) continue;
    for (const Field* message : {&schema_of(rule.api).request, &schema_of(rule.api).response}) {
      for (const Path& path : leaves_of(*message, offered_versions(rule))) {
        if (holds_text(*path.back())) visit(std::string(message->name) + '.' + title_of(path), *path.back());
      }
    }
  }
}

TEST(RuleTable, EachOfKafkasApisHasOneRule) {
  EXPECT_EQ(all_apis.size(), 79U);
  EXPECT_EQ(rule_table().size(), all_apis.size());
  for (const ApiSchema& api : all_apis) {
    EXPECT_EQ(std::ranges::count(rule_table(), api.key, &ApiRule::api), 1) << api.name;
  }
  for (const int key : {-1, 4, 52, 95, 32767})
    EXPECT_EQ(find_rule(static_cast<int16_t>(key)), nullptr) << key;
}

TEST(RuleTable, EveryFieldThatCanHoldANameHasOneRule) {
  for (const ApiRule& rule : rule_table()) EXPECT_THAT(find_gaps(rule), IsEmpty());
  for_each_passed_field(
      [](const std::string& title, const Field& field) { EXPECT_NE(plan_of(field).rule, nullptr) << title; });
}

TEST(RuleTable, RemovingAnyFieldRuleLeavesAGap) {
  for (const ApiRule& rule : rule_table()) {
    for (const auto side : {&ApiRule::request, &ApiRule::response}) {
      for (ptrdiff_t index = 0; index < std::ssize(rule.*side); ++index) {
        ApiRule lesser = rule;
        (lesser.*side).erase((lesser.*side).begin() + index);
        EXPECT_THAT(find_gaps(lesser), Contains(EndsWith("has no rule"))) << schema_of(rule.api).name;
      }
    }
  }
}

TEST(RuleTable, ASecondRuleAStrayOneAndAWiderVersionAreGaps) {
  ApiRule rule = rule_of(Api::list_offsets);
  rule.request.push_back({"Topics.Name Absent"});
  EXPECT_THAT(find_gaps(rule), ElementsAre("ListOffsetsRequest.Topics.Name has two rules",
                                           "ListOffsetsRequest has no field .Absent"));
  rule = rule_of(Api::add_partitions_to_txn);
  rule.versions = {};
  EXPECT_THAT(find_gaps(rule),
              Contains("AddPartitionsToTxnRequest.Transactions.TransactionalId has no rule"));
}

TEST(RuleTable, ARuleThatAStreamCannotFollowIsAGap) {
  const auto gaps_after = [](Api api, const std::function<void(ApiRule&)>& edit) {
    ApiRule rule = rule_of(api);
    edit(rule);
    return find_gaps(rule);
  };
  const auto is_reported = ElementsAre(EndsWith("its stream cannot follow"));
  const ApiRule& metadata = rule_of(Api::metadata);
  EXPECT_THAT(gaps_after(Api::produce, [&](ApiRule& rule) { rule.prepare = metadata.prepare; }), is_reported);
  EXPECT_THAT(
      gaps_after(Api::produce, [&](ApiRule& rule) { rule.request[1].guard = metadata.request[0].guard; }),
      is_reported);
  EXPECT_THAT(gaps_after(Api::fetch, [&](ApiRule& rule) { rule.inspect = metadata.inspect; }), is_reported);
  EXPECT_THAT(gaps_after(Api::share_fetch, [](ApiRule& rule) { rule.response[0].closes = false; }),
              is_reported);
}

TEST(RuleTable, ARowThatIsNotMappedNeedsAnAnswer) {
  ApiRule rule = rule_of(Api::describe_acls);
  rule.answer = nullptr;
  EXPECT_THAT(find_gaps(rule), ElementsAre(testing::HasSubstr("must have an answer")));
}

/// Judged by its name and type alone.
bool seems_to_need_mapping(const std::string& title, const Field& field) {
  if (field.type != Type::string || field.name == "Groups") return true;
  for (const char* word : {"Topic", "GroupId", "GroupsNames", "TransactionalId", "Host", "ResourceName",
                           "CoordinatorKeys", "ErrorMessage", "Regex", "Pattern", "LogDir"}) {
    if (field.name.find(word) != std::string_view::npos) return true;
  }
  for (const char* ending : {"Topics.Name", "TopicData.Name", "Responses.Name", "Results.Name"}) {
    if (title.ends_with(ending)) return true;
  }
  return title.starts_with("FindCoordinator") && field.name == "Key";
}

TEST(RuleTable, NoFieldThatSeemsToHoldANameOrAddressIsPlain) {
  std::set<std::string> plain;
  for_each_passed_field([&](const std::string& title, const Field& field) {
    if (seems_to_need_mapping(title, field) && plan_of(field).rule->role == Role::plain) plain.insert(title);
  });
  EXPECT_THAT(plain, testing::UnorderedElementsAre(
                         // A replica's disk. Fetching as a replica is refused.
                         "FetchRequest.Topics.Partitions.ReplicaDirectoryId",
                         // Where the tenant's own Streams application listens.
                         "StreamsGroupHeartbeatRequest.UserEndpoint.Host",
                         "StreamsGroupHeartbeatResponse.PartitionsByUserEndpoint.UserEndpoint.Host",
                         "StreamsGroupDescribeResponse.Groups.Members.UserEndpoint.Host"));
}

TEST(RuleTable, AuthorizedOperationsAreNeverTheServiceAccounts) {
  for (const ApiRule& rule : rule_table()) {
    for (const Path& path : leaves_of(schema_of(rule.api).response, offered_versions(rule))) {
      if (!path.back()->name.ends_with("AuthorizedOperations")) continue;
      EXPECT_NE(plan_of(*path.back()).rule->role, Role::plain) << title_of(path);
    }
  }
}

TEST(RuleTable, OnlyTelemetryAndBrokersVersionsAreWithheld) {
  std::vector<std::string_view> narrowed;
  for (const ApiSchema& api : all_apis) {
    if (offered_versions(rule_of(api.key)) != api.versions) narrowed.push_back(api.name);
  }
  EXPECT_THAT(narrowed, ElementsAre("AddPartitionsToTxn", "GetTelemetrySubscriptions", "PushTelemetry"));
}

std::string handling_of(const ApiRule& rule) {
  switch (rule.handling) {
    case Handling::mapped: return "mapped";
    case Handling::answered:
    case Handling::local: return "answered by the proxy";
    case Handling::refused: return "refused: `" + name_of(rule.refusal) + '`';
    case Handling::not_offered: break;
  }
  return "not offered";
}

std::string api_table() {
  std::ostringstream table;
  table << "| Key | API | Versions | Treatment |\n|---|---|---|---|\n";
  for (const ApiSchema& api : all_apis) {
    const ApiRule& rule = rule_of(api.key);
    const Versions versions = offered_versions(rule);
    table << "| " << static_cast<int>(api.key) << " | " << api.name << " | ";
    table << (versions.empty() ? "none" : std::to_string(versions.min));
    if (versions.max > versions.min) table << " to " << versions.max;
    table << " | " << handling_of(rule) << " |\n";
  }
  return table.str();
}

TEST(CompatibilityPage, ItsApiTableIsCurrent) {
  const std::string path = TENANTRY_SOURCE_DIR "/docs/compatibility.md";
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  std::string page = content.str();
  const std::string opening = "<!-- generated: API table -->\n";
  const size_t start = page.find(opening);
  const size_t end = page.find("<!-- end of generated table -->", start);
  ASSERT_NE(end, std::string::npos) << path << " lacks the markers around its table";

  const std::string current = page.substr(0, start) + opening + api_table() + page.substr(end);
  if (std::getenv("TENANTRY_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(path) << current << std::flush) << "cannot write " << path;
    page = current;
  }
  EXPECT_TRUE(page == current) << path << " is stale: run this test with TENANTRY_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace tenantry
