// The names in a broker's error text, under prefixes that ordinary words fall under too.
#include <gtest/gtest.h>

#include "tests/unit/support/talk.h"

namespace tenantry {
namespace {

std::string shown_under(PolicySpec spec, std::string_view text) {
  const Dialect dialect(Api::describe_cluster, 1);
  Talk talk(policy_of(std::move(spec)));
  talk.send(dialect, new_request(dialect.key()));
  Value response = new_response(dialect.key());
  response["ErrorMessage"].set(text);
  return std::string(talk.answer(dialect, response)["ErrorMessage"].text());
}

PolicySpec with_empty_prefix(size_t space) {
  PolicySpec spec = two_tenants();
  spec.namespaces.at(space).prefix.clear();
  return spec;
}

TEST(ErrorText, UnderAnothersEmptyPrefixOnlyKafkasWordsAndOwnNamesPass) {
  const PolicySpec spec = with_empty_prefix(1);
  EXPECT_EQ(
      shown_under(spec, "Topic payroll conflicts-with pay.v2-3, group 'Night shift' and acme.prod.orders."),
      "Topic <withheld> <withheld> <withheld>, group '<withheld> <withheld>' and orders.");
  const std::string plain = "Invalid value -2 for configuration retention.ms: Value must be at least -1.";
  EXPECT_EQ(shown_under(spec, plain), plain);
}

TEST(ErrorText, UnderItsOwnEmptyPrefixOnlyOthersNamesAreWithheld) {
  EXPECT_EQ(shown_under(with_empty_prefix(0), "Oddly org.apache.Fault for payroll and beta.prod.secret"),
            "Oddly org.apache.Fault for payroll and <withheld>");
}

TEST(ErrorText, AnothersAdoptedNameIsWithheldThoughItReadsLikeAWord) {
  PolicySpec spec = two_tenants();
  spec.namespaces.at(1).adopt.at(static_cast<size_t>(Kind::group)) = {{"payroll"}};
  EXPECT_EQ(shown_under(spec, "Oddly payroll is busy"), "Oddly <withheld> is busy");
}

}  // namespace
}  // namespace tenantry
