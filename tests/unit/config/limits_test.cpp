// Sizes, inheritance, and what is wrong with limits in files.
#include "base/units.h"
#include "tenancy/principal.h"
#include "tenancy/topics/topic_quota.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

TEST(Units, SizesAreExact) {
  for (const auto& [text, bytes] : std::map<std::string, int64_t>{{"7", 7},
                                                                  {"10MB", 10'000'000},
                                                                  {"10 MiB", 10 << 20},
                                                                  {"1.5 kB", 1500},
                                                                  {"1.1KiB", 1126},
                                                                  {"-2 GB", -2'000'000'000},
                                                                  {"8388607 TiB", int64_t{8388607} << 40}}) {
    EXPECT_EQ(parse_size(text), bytes) << text;
    EXPECT_EQ(parse_size(format_size(bytes)), bytes) << text;
  }
  for (const char* text : {"", "MB", "1.5", "10 mb", "10 MB/s", "1e3", "8388608 TiB", "99999999999999999999"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("90"), std::chrono::seconds(90));
  EXPECT_EQ(parse_duration("1d2h3m4s"), std::chrono::seconds(93'784));
  for (const char* text : {"", "-1s", "5ms", "1h30", "h", "1.5h", "999999999999999999d"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

using InheritedLimits = PolicyFiles;

TEST_F(InheritedLimits, ComeKeyByKeyAndReachUndeclaredHomes) {
  const Config config = config_of(R"(
[limits]
request_bytes = "1 MiB"
[defaults]
quota = { produce_bytes_per_second = "10 MB", connections = 5, topics = 9 }
topic_settings = { "retention.ms" = { max = 9 }, "retention.bytes" = { max = "1 GB", default = "1 kB" } }
tenant_quota = { topics = 20, requests_per_second = 7 }
[tenant.acme]
quota = { topics = 30 }
[namespace."beta/own"]
quota = { connections = "unlimited", topics = 99 }
topic_settings."retention.ms" = "unlimited"
)" + client + "quota = { fetch_bytes_per_second = '5kB', connections = 'unlimited' }");
  EXPECT_EQ(config.limits.request_bytes, 1 << 20);
  const Principal app(config.policy, *config.policy->find_client("app-prod-acme"));
  EXPECT_EQ(app.client_quota(), (Quota{.fetch_bytes_per_second = 5000}));
  EXPECT_EQ(app.home_quota(), (Quota{.produce_bytes_per_second = 10'000'000, .connections = 5, .topics = 9}));
  EXPECT_EQ(app.tenant_quota(), (Quota{.topics = 30, .requests_per_second = 7}));
  EXPECT_EQ(app.home().effective.topic_settings.at("retention.bytes"),
            (SettingBound{.max = 1'000'000'000, .default_value = "1000"}));
  const EffectiveLimits& own = config.policy->find_namespace("beta/own")->effective;
  EXPECT_EQ(own.quota, (Quota{.produce_bytes_per_second = 10'000'000, .topics = 99}));
  EXPECT_EQ(own.tenant_quota.topics, 20);
  EXPECT_THAT(own.topic_settings, ElementsAre(Key("retention.bytes")));
}

TEST_F(InheritedLimits, EachFaultIsNamed) {
  const std::string defaults = "[defaults]\n";
  expect_faults(
      {{defaults + "quota.produce_bytes_per_second = '10 XB'", R"(unknown unit "XB")"},
       {defaults + "quota.produce_bytes_per_second = '-1 MB'", R"("-1 MB"; it must be at least 1)"},
       {defaults + "quota.requests_per_second = -1", "at least 1"},
       {defaults + "quota.topics = '1 kB'", "whole number"},
       {defaults + "quota.clients = 1", "set it on a tenant"},
       {defaults + "quota.stored_bytes = 1", "needs [usage]"},
       {defaults + "tenant_quota.groups = 1", "needs [usage]"},
       {defaults + "tenant_quota.clients = 0", R"(tenant "acme" has 1 clients)"},
       {defaults + "topic_settings.'segment.bytes' = { max = '1 kB', default = '1 KiB' }", "outside"},
       {defaults + "topic_settings.'segment.bytes' = { min = '1 MB', max = '1 kB' }", "above"},
       {defaults + "topic_settings.'segment.bytes' = { max = '1 kb' }", "unknown unit"},
       {defaults + "topic_settings.'segment.ms' = { max = '1 kB' }", "whole number"},
       {client + "quota.topics = 1", "set it on a namespace"},
       {"[tenant.acme]\nquota.namespaces = 0", "policy.toml:2:20: tenant"},
       {"[tenant.'a.b']", "not a tenant's name"},
       {"[usage]", "needs [state]"},
       {"[state]\n[usage]\ntopic = 'bills'", "must start with _tenantry"},
       {"[state]\n[usage]\ntopic = '_tenantry'", "other topics than the state's"},
       {"[state]\n[usage]\ninterval_seconds = 0", "at least 1"}});
  EXPECT_THAT(load("[tenant.acne]").warnings, ElementsAre(HasSubstr("no namespace and no client")));
}

TEST_F(InheritedLimits, ATenantsTopicsAreCountedOverItsNamespaces) {
  const Config config =
      config_of("[tenant.acme]\nquota = { topics = 3, partitions = 6 }\n[namespace.'acme/dev']");
  const TopicList existing{{{"acme.dev.a", 2}, {"acme.prod.b", 1}, {"beta.prod.c", 50}}};
  TopicQuota quota;
  const auto admit = [&](const std::string& name, int64_t partitions) {
    const Topic topic{config.policy->owner_of(Kind::topic, ClusterNameView(name)).space, "",
                      ClusterName(name)};
    TopicQuota::Tally tally;
    return quota.admit(*config.policy, existing, {topic, partitions, false}, {}, tally)
        .value_or(Refusal{})
        .message;
  };
  EXPECT_THAT(admit("acme.prod.new", 4), HasSubstr("quota of 6 partitions"));
  EXPECT_EQ(admit("acme.prod.new", 1), "");
  EXPECT_THAT(admit("acme.dev.new", 1), HasSubstr("quota of 3 topics"));
  EXPECT_EQ(admit("acme.dev.a", 4), "");
}

}  // namespace
}  // namespace tenantry
