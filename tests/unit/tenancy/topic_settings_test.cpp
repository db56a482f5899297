#include "tenancy/topics/topic_settings.h"

#include <gtest/gtest.h>

namespace tenantry {
namespace {

std::string set_on_a_new_topic(const std::string& name, const SettingBound& bound,
                               const BrokerSettings& broker) {
  Namespace space;
  space.effective.topic_settings[name] = bound;
  const auto values = bounded_defaults(space, broker);
  return values.contains(name) ? values.at(name) : "nothing";
}

TEST(BoundedDefaults, FollowTheBrokersSynonymsInKafkasOrder) {
  const SettingBound bound{.min = 60'000, .max = 3'600'000};
  EXPECT_EQ(set_on_a_new_topic("retention.ms", bound, {{"log.retention.hours", "1"}}), "nothing");
  EXPECT_EQ(set_on_a_new_topic("retention.ms", bound,
                               {{"log.retention.hours", "1"}, {"log.retention.minutes", "61"}}),
            "3600000");
  EXPECT_EQ(
      set_on_a_new_topic("retention.ms", bound, {{"log.retention.minutes", "5"}, {"log.retention.ms", "5"}}),
      "60000");
}

TEST(BoundedDefaults, ReadANegativeRetentionAsForEver) {
  EXPECT_EQ(set_on_a_new_topic("retention.ms", {.min = 1, .max = 9}, {{"log.retention.hours", "-1"}}), "9");
  EXPECT_EQ(set_on_a_new_topic("retention.bytes", {.min = 1}, {{"log.retention.bytes", "-1"}}), "nothing");
  EXPECT_EQ(set_on_a_new_topic("retention.ms", {.max = -1}, {{"log.retention.ms", "5"}}), "nothing");
  EXPECT_FALSE(is_within({.max = 9}, "local.retention.ms", "-2"));
}

TEST(BoundedDefaults, SetAValueWhenTheBrokerHidesItsOwn) {
  EXPECT_EQ(set_on_a_new_topic("retention.ms", {.min = 1}, {}), "604800000");
  EXPECT_EQ(set_on_a_new_topic("cleanup.policy", {.allowed = {{"compact", "delete"}}}, {}), "delete");
  EXPECT_EQ(set_on_a_new_topic("replication.factor", {.min = 2}, {}), "2");
  EXPECT_EQ(set_on_a_new_topic("replication.factor", {.max = 2}, {}), "2");
  EXPECT_EQ(set_on_a_new_topic("replication.factor", {.max = 3}, {}), "nothing");
  EXPECT_EQ(set_on_a_new_topic("vendor.setting", {.max = 9}, {}), "nothing");
  EXPECT_EQ(set_on_a_new_topic("vendor.setting", {.max = 9, .default_value = "3"}, {}), "3");
}

}  // namespace
}  // namespace tenantry
