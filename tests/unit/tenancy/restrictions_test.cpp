#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry {
namespace {

SamplePolicy restricted(const std::vector<Restriction>& restrictions) {
  SamplePolicy sample;
  sample.home().quota.connections = 10;
  sample.grant("beta/eu", consume);
  sample.space("beta/secret");
  for (const Restriction& one : restrictions) sample.spec.restrictions.emplace(one.target, one);
  return sample;
}

TEST(Restrictions, ASuspensionReachesTheClientsOfItsTarget) {
  for (const char* target : {"acme/*", "acme/prod", "app-prod-acme"})
    EXPECT_NE(restricted({{"acme", target}}).principal().suspension(), nullptr) << target;
  EXPECT_EQ(restricted({{"acme", "acme/dev"}, {"beta", "beta/*"}}).principal().suspension(), nullptr);
  EXPECT_EQ(restricted({{"prod-acme", "app-prod-acme"}}).principal().suspension(), nullptr);
}

TEST(Restrictions, OnlyAGuestLearnsThatANamespaceIsSuspended) {
  const Principal guest = restricted({{"beta", "beta/*"}}).principal();
  const auto told = [&](const char* name) {
    return std::get<Refusal>(guest.resolve_topic(ClientNameView(name))).message;
  };
  EXPECT_THAT(told("beta/eu/t"), testing::HasSubstr("suspended"));
  EXPECT_EQ(told("beta/secret/t"), told("beta/absent/t"));
  EXPECT_FALSE(guest.find_topic(ClusterNameView("beta.eu.t")));
  EXPECT_FALSE(guest.keeps_all_of(restricted({}).principal()));
}

TEST(Restrictions, ATenantsThrottleOnlyLowers) {
  const auto throttle = [](bool by_tenant, int64_t value) {
    return Restriction{"acme", "acme/prod", by_tenant, "connections", value};
  };
  const auto connections = [](const std::vector<Restriction>& restrictions) {
    const Principal principal = restricted(restrictions).principal();
    EXPECT_TRUE(principal.keeps_all_of(restricted({}).principal()));
    return principal.home_quota().connections;
  };
  EXPECT_EQ(connections({throttle(false, 20)}), 20);
  EXPECT_EQ(connections({throttle(true, 20)}), 10);
  EXPECT_EQ(connections({throttle(true, 5)}), 5);
  EXPECT_EQ(connections({throttle(true, 5), throttle(false, 2)}), 2);
}

}  // namespace
}  // namespace tenantry
