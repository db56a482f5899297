// A principal whose client the policy does not declare.
#include <gtest/gtest.h>

#include <stdexcept>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

std::shared_ptr<const Client> reader_of_rates(Rights at_home = consume) {
  return std::make_shared<const Client>(
      Client{.name = "jwt",
             .vertical = "prod",
             .tenant = "acme",
             .home = "acme/prod",
             .rights = at_home,
             .grants = {{space_pattern("beta/eu"), name_pattern("rates"), consume}}});
}

Principal undeclared_in(const SamplePolicy& sample,
                        std::shared_ptr<const Client> client = reader_of_rates()) {
  return {std::make_shared<const Policy>(sample.spec), std::move(client)};
}

SamplePolicy with_beta() {
  SamplePolicy sample;
  sample.space("beta/eu");
  return sample;
}

TEST(UndeclaredClient, HasItsOwnRightsAndEveryones) {
  SamplePolicy sample = with_beta();
  sample.space("shared/inbox").everyone = produce;
  const Principal principal = undeclared_in(sample);
  const auto may = [&](std::string_view name, Operation operation) {
    return std::holds_alternative<Topic>(principal.resolve_topic(ClientNameView(name), operation));
  };
  EXPECT_TRUE(may("orders", Operation::read));
  EXPECT_FALSE(may("orders", Operation::write));
  EXPECT_TRUE(may("beta.eu.rates", Operation::read));
  EXPECT_FALSE(may("beta.eu.other", Operation::describe));
  EXPECT_TRUE(may("shared.inbox.mail", Operation::write));
  EXPECT_EQ(principal.rights_anywhere(), (Rights{Action::produce, Action::consume}));
  EXPECT_EQ(principal.undeclared_client().get(), &principal.client());
  EXPECT_EQ(sample.principal().undeclared_client(), nullptr);
}

TEST(UndeclaredClient, NeedsAHomeThatExists) {
  EXPECT_THROW(undeclared_in(with_beta(), std::make_shared<const Client>(Client{.home = "no/such"})),
               std::invalid_argument);
}

TEST(UndeclaredClient, IsComparedAfterAReload) {
  SamplePolicy sample = with_beta();
  const Principal before = undeclared_in(sample);
  sample.space("other/team");
  const Principal unaffected = undeclared_in(sample, before.undeclared_client());
  EXPECT_TRUE(unaffected.keeps_all_of(before));
  EXPECT_TRUE(unaffected.names_and_lists_like(before));
  sample.space("beta/eu").active = false;
  EXPECT_FALSE(undeclared_in(sample, before.undeclared_client()).keeps_all_of(before));
}

TEST(UndeclaredClient, SharesNoVerdictWithAnotherOfItsLogin) {
  const Principal before = undeclared_in(with_beta());
  const auto after = std::make_shared<const Policy>(with_beta().spec);
  EXPECT_TRUE(Principal(after, reader_of_rates()).keeps_all_of(before));
  EXPECT_FALSE(Principal(after, reader_of_rates(produce)).keeps_all_of(before));
}

}  // namespace
}  // namespace tenantry
