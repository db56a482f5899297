#include "control/policy/policy_change.h"

#include <fmt/core.h>

#include "tests/unit/control/registry.h"

namespace tenantry {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class PolicyChange : public Registry {
 protected:
  PolicyChange() {
    start();
    put(key::space("t/wide"), R"({"prefix": "t."})");
  }

  Survey holding(const std::vector<std::string>& topics, const std::vector<std::string>& groups = {}) const {
    return {seeing(topics), {{{topics, groups, {}}}}};
  }

  /// An empty object erases.
  Verdict check(const std::string& key, const std::string& object, const Survey* survey,
                const ChangeTerms& terms = {}) const {
    Draft draft(effective);
    object.empty() ? draft.erase(key) : draft.put(key, object);
    return check_policy_change(draft, effective->files, survey, terms);
  }

  /// The keys to write, or the refusal.
  static std::string text_of(const Verdict& verdict) {
    if (std::holds_alternative<SurveyNeeded>(verdict)) return "survey needed";
    if (const auto* refusal = std::get_if<ApiError>(&verdict))
      return fmt::format("{} {}", static_cast<int>(refusal->status), refusal->what());
    std::string keys = "writes";
    for (const StateRecord& record : std::get<AcceptedChange>(verdict).records) keys += ' ' + record.key;
    return keys;
  }
};

TEST_F(PolicyChange, AsksForASurveyOnlyWhereNamesCouldMove) {
  EXPECT_EQ(text_of(check(key::space("u/apart"), "{}", nullptr)), "writes namespace/u/apart");
  EXPECT_EQ(text_of(check(key::space("t/wide"), R"({"prefix": "t.", "active": false})", nullptr)),
            "writes namespace/t/wide");
  EXPECT_EQ(text_of(check(key::space("t/eu"), "{}", nullptr)), "survey needed");
  EXPECT_EQ(text_of(check(key::space("t/wide"), "", nullptr)), "survey needed");
}

TEST_F(PolicyChange, KeepsATopicByItsRecordAndRefusesToHandOverAGroup) {
  const Survey topics = holding({"t.eu.orders"});
  const Verdict verdict = check(key::space("t/eu"), "{}", &topics);
  ASSERT_EQ(text_of(verdict), "writes namespace/t/eu topic/t.eu.orders");
  EXPECT_EQ(std::get<AcceptedChange>(verdict)
                .after->policy()
                .owner_of(Kind::topic, ClusterNameView("t.eu.orders"))
                .space->id(),
            "t/wide");

  const Survey groups = holding({}, {"t.eu.readers"});
  EXPECT_THAT(text_of(check(key::space("t/eu"), "{}", &groups)),
              AllOf(StartsWith("409"), HasSubstr("t.eu.readers")));
}

TEST_F(PolicyChange, ANamespaceWithTopicsGoesOnlyIfTheyAreReleased) {
  put(key::space("t/eu"), "{}");
  const Survey survey = holding({"t.eu.orders"});
  EXPECT_THAT(text_of(check(key::space("t/eu"), "", &survey)),
              StartsWith("409 namespace t/eu has active topics"));
  const auto accepted = std::get<AcceptedChange>(check(key::space("t/eu"), "", &survey, {.release = true}));
  EXPECT_THAT(accepted.released, ElementsAre("t.eu.orders"));
  EXPECT_EQ(accepted.after->policy().owner_of(Kind::topic, ClusterNameView("t.eu.orders")).space, nullptr);
}

TEST_F(PolicyChange, AChangeToOneClientIsCheckedLikeAnyOther) {
  const std::string login = key::client("x-wide-t");
  const std::string keys = R"({"name": "x", "vertical": "wide", "tenant": "t")";
  put(login, keys + "}");
  const std::string moved = keys + R"(, "home": "acme/prod"})";
  const Survey survey = holding({}, {"t.readers"});
  EXPECT_EQ(text_of(check(login, keys + R"(, "rights": []})", nullptr)), "writes " + login);
  EXPECT_EQ(text_of(check(login, moved, nullptr)), "survey needed");
  EXPECT_THAT(text_of(check(login, moved, &survey)), AllOf(StartsWith("409"), HasSubstr("t.readers")));
  EXPECT_THAT(text_of(check(login, moved, nullptr, {.tenant = "t"})), StartsWith("403"));
  EXPECT_THAT(text_of(check(login, keys + R"(, "rights": ["fly"]})", nullptr)), StartsWith("400"));
}

TEST_F(PolicyChange, NewFilesGetTheSameCheck) {
  const Draft unchanged(effective);
  const Survey survey = holding({}, {"acme.prod.g"});
  start("[namespace.'acme/prod']\nadopt.groups = ['g']\n");
  EXPECT_THAT(text_of(check_policy_change(unchanged, effective->files, &survey, {})),
              AllOf(StartsWith("409"), HasSubstr("acme.prod.g")));
}

}  // namespace
}  // namespace tenantry
