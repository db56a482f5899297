// [schema_registry], and adopted subjects.
#include "config/export.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using SchemaRegistryTable = PolicyFiles;

const std::string registry_table = "[schema_registry]\nurl = 'http://registry:8081/v7/'\n";

TEST_F(SchemaRegistryTable, NeedsOnlyAUrl) {
  EXPECT_FALSE(config_of("").schema_registry);
  EXPECT_EQ(config_of(registry_table).schema_registry,
            (SchemaRegistryConfig{.bind = {"127.0.0.1", 8081}, .url = "http://registry:8081/v7"}));
}

TEST_F(SchemaRegistryTable, IsChecked) {
  expect_faults({{"[schema_registry]", "url"},
                 {"[schema_registry]\nurl = 'registry:8081'", "not a usable URL"},
                 {"[schema_registry]\nurl = 'http://me:secret@registry'", "not a usable URL"},
                 {"[schema_registry]\nurl = 'http://a,http://b'", "not a usable URL"},
                 {"[schema_registry]\nurl = 'http://localhost:8081'", "the front door itself"},
                 {registry_table + "bind = '0.0.0.0:8081'", "trust_network = true"},
                 {registry_table + "bind = '0.0.0.0:8081'\nclient = 'app-prod-acme'", "with no login"},
                 {registry_table + "bind = '127.0.0.1:9092'", "port 9092 is in [schema_registry]"},
                 {registry_table + "client = 'nobody'", "no client has the login"},
                 {registry_table + "username = 'me'", "password"},
                 {registry_table + "gateway = true", "it is for a sidecar"},
                 {"[namespace.'acme/prod']\nadopt.subjects = ['orders-value']", "adopt the topic"},
                 {"[namespace.'acme/prod']\nadopt.subjects = ['_tenantry*']", "reserved"}});
}

TEST_F(SchemaRegistryTable, IsExportedWithoutItsPassword) {
  const std::string exported =
      export_policy(config_of(registry_table + "username = 'me'\npassword = { plain = 'hunter2' "
                                               "}\n[namespace.'acme/prod']\nadopt.subjects = ['com.*']"));
  EXPECT_THAT(exported, testing::AllOf(testing::HasSubstr("[schema_registry]"), testing::HasSubstr("com.*"),
                                       testing::HasSubstr("TENANTRY_SCHEMA_REGISTRY_PASSWORD"),
                                       testing::Not(testing::HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace tenantry
