// Holds every row of the tables of keys to the readers, the export and the API's description.
#include "config/sections/policy_keys.h"

#include <fstream>

#include "config/export.h"
#include "config/sections/clients.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

/// Every key, with a value that is not its default.
const std::string every_key = R"(
[cluster.a]
bootstrap = "a:1"
[cluster.b]
bootstrap = "b:1"
[[listener]]
bind = "127.0.0.1:9092"
cluster = "a"
[defaults]
tenant = "dt"
vertical = "dv"
clusters = "a"
ontology_prefixes = { input = "I", notification = "N", error = "E" }
quota = { requests_per_second = 7, stored_bytes = "1 GB" }
topic_settings = { "segment.bytes" = { max = "1 MiB" } }
tenant_quota = { clients = 8 }
[state]
cluster = "a"
[usage]
keep_days = 9
[tenant.t]
quota = { namespaces = 2, clients = "unlimited" }
share = true
[listing]
namespaces = "t/*"
granted = true
[namespace."t/n"]
prefix = "p."
app_id = "app"
dotted_names = "local"
everyone = "consume"
active = false
clusters = ["b"]
adopt = { topics = "x*", groups = "g", transactional_ids = "tx" }
pins = { "a.b" = "old" }
local_names = "db.*"
topic_aliases = { rates = "t/other/rates" }
quota = { produce_bytes_per_second = 1, fetch_bytes_per_second = 2, connections = 3, topics = 4, partitions = 5 }
topic_settings = { range = { min = -1, max = 9, default = 3 }, words = { allowed = ["x", 1] }, free = "unlimited" }
ontology = { Off = { input = false, notification = false }, On = { schema_json = "{}" } }
[[client]]
name = "c"
vertical = "v"
tenant = "t"
home = "t/n"
rights = "produce"
aliases = "CN=c,O=\u00e9"
names = "cluster"
quota = { producer_ids_per_minute = 6 }
grants = { "t/n/s*" = "manage" }
tokens = { plain = "secret", expires = 2099-01-01 }
groups = ["g", "stem*"]
transactional_ids = []
admin = true
[[client]]
name = "lag"
observer = true
)";

/// `before` and `after` are the same objects on either side of an export.
template <typename Object>
void expect_round_trip(const KeyTable<Object>& keys, const std::vector<Object>& before,
                       const std::vector<Object>& after, const Object& blank = {}) {
  ASSERT_EQ(before.size(), after.size());
  for (const PolicyKey<Object>& row : keys.rows()) {
    bool is_tried = row.name == "schema";  // another way to give `schema_json`
    for (size_t index = 0; index < before.size(); ++index) {
      is_tried = is_tried || row.differs(before[index], blank);
      EXPECT_EQ(row.codec.write(before[index]), row.codec.write(after[index])) << row.name;
      if (!row.codec.write_toml) continue;
      EXPECT_EQ(row.codec.write_toml(before[index]), row.codec.write_toml(after[index])) << row.name;
    }
    EXPECT_TRUE(is_tried) << "add " << row.name << " to every_key";
  }
}

std::vector<SettingBound> bounds_in(const Namespace& space) {
  return {space.topic_settings.at("range"), space.topic_settings.at("words")};
}

using PolicyKeys = PolicyFiles;

TEST_F(PolicyKeys, EachComesBackFromAnExport) {
  const Config original = config_of(every_key);
  const Config restored = config_of(export_policy(original));
  const PolicySpec before = original.policy->copy_spec();
  const PolicySpec after = restored.policy->copy_spec();
  const Namespace& was = *original.policy->find_namespace("t/n");
  const Namespace& is = *restored.policy->find_namespace("t/n");
  expect_round_trip(namespace_keys(), {was}, {is}, blank_namespace("t", "n", before));
  expect_round_trip(tenant_keys(), {before.tenants.at("t")}, {after.tenants.at("t")});
  EXPECT_EQ(restored.usage, original.usage);
  expect_round_trip(bound_keys(), bounds_in(was), bounds_in(is));
  expect_round_trip(ontology_keys(), was.ontologies, is.ontologies);
  expect_round_trip(client_keys(), before.clients, after.clients, Client{.home = "t/v"});
  expect_round_trip(grant_keys(), before.clients.at(0).grants, after.clients.at(0).grants);
  expect_round_trip(listing_keys(), {before}, {after});
  expect_round_trip(defaults_keys(), {before}, {after});
  expect_round_trip(ontology_prefix_keys(), {before.ontology_prefixes}, {after.ontology_prefixes});
}

TEST_F(PolicyKeys, TheApisDescriptionHasEachLiveOne) {
  const Json schemas =
      Json::parse(std::ifstream(TENANTRY_SOURCE_DIR "/control/api/openapi.json"))["components"]["schemas"];
  const auto expect_in = [&](const char* schema, const std::vector<std::string_view>& names) {
    for (const std::string_view name : names)
      EXPECT_TRUE(schemas.at(schema).at("properties").contains(std::string(name)))
          << name << " in " << schema;
  };
  for (const char* schema : {"Namespace", "NewNamespace", "NamespacePatch"})
    expect_in(schema, namespace_keys().names_without(only_in_files));
  for (const char* schema : {"Client", "NewClient"})
    expect_in(schema, client_keys().names_without(only_in_files));
  for (const char* schema : {"Grant", "NewGrant"})
    expect_in(schema, grant_keys().names_without(only_in_files));
  expect_in("ClientPatch", client_keys().names_without(only_in_files | names_object));
  expect_in("Ontology", ontology_keys().names_without(only_in_files));
  for (const char* schema : {"Tenant", "TenantPatch"})
    expect_in(schema, tenant_keys().names_without(only_in_files));
  for (const char* schema : {"Defaults", "DefaultsPatch"})
    expect_in(schema, defaults_keys().names_without(only_in_files));
  for (const QuotaKey& key : quota_keys) {
    for (const char* schema : {"Quota", "QuotaPatch"}) expect_in(schema, {key.name});
  }
  expect_in("Listing", listing_keys().names_without(only_in_files));
}

TEST_F(PolicyKeys, TellAPatchThatOnlyTakesAccessAway) {
  const auto revokes = [](const auto& keys, const auto& object, const char* patch) {
    return keys.only_revokes(object, Json::parse(patch));
  };
  const Namespace space{.prefix = "p.", .everyone = {Action::consume}, .clusters = {"a", "b"}};
  for (const char* patch :
       {R"({"active": false, "prefix": "p."})", R"({"everyone": []})", R"({"everyone": null})"})
    EXPECT_TRUE(revokes(namespace_keys(), space, patch)) << patch;
  for (const char* patch : {"{}", R"({"everyone": ["manage"]})", R"({"clusters": ["a"]})",
                            R"({"prefix": null})", R"({"active": false, "colour": 1})"})
    EXPECT_FALSE(revokes(namespace_keys(), space, patch)) << patch;
  const Client reader{.rights = {Action::consume}};
  EXPECT_TRUE(revokes(client_keys(), reader, R"({"rights": []})"));
  EXPECT_FALSE(revokes(client_keys(), reader, R"({"rights": null})"));
  EXPECT_FALSE(revokes(namespace_keys(), Namespace{.active = false}, R"({"active": null})"));
}

}  // namespace
}  // namespace tenantry
