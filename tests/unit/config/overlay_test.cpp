// Live changes over the files.
#include "config/overlay.h"

#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string app = "app-prod-acme";
const std::string new_client = R"({"name": "new", "vertical": "dev", "tenant": "beta"})";

class Live : public PolicyFiles {
 protected:
  /// The policy stays until the next call.
  const Policy& compose_with(const Overlay& overlay) {
    Composition composed = compose(files, overlay);
    faults.clear();
    for (const Fault& fault : composed.faults) faults.push_back(fault.message);
    warnings = std::move(composed.warnings);
    return policy_.emplace(std::move(composed.spec));
  }

  static std::string token_json(const std::string& login, const std::string& secret,
                                const std::string& more = "") {
    return R"({"verifier": ")" + make_verifier(login, secret) + '"' + more + '}';
  }

  Config files = config_of(
      "[listing]\nnamespaces = 't/file'\n[namespace.'t/file']\nadopt.topics = ['old', 'legacy.*']\n"
      "ontology.Known = {}\n[state]\ntopic = 'state'\n" +
      client + "aliases = 'a-b-c'\ntokens = { plain = 'from-file' }\ngrants.'t/file' = 'consume'");
  std::vector<std::string> faults;
  std::vector<std::string> warnings;

 private:
  std::optional<Policy> policy_;
};

TEST_F(Live, AddsEveryKindOfObject) {
  const Policy& policy = compose_with(
      {.namespaces = {{"t/live", R"({"prefix": "x.", "app_id": null, "quota": {"topics": 3}})"}},
       .ontologies = {{"t/file/More", R"({"schema_json": "{}"})"},
                      {"beta/dev/In", R"({"notification": false})"}},
       .clients = {{"new-dev-beta", new_client}},
       .grants = {{{app, "beta/*"}, R"({"actions": ["produce"]})"},
                  {{app, "t/file"}, R"({"actions": "manage"})"}},
       .tokens = {{{"new-dev-beta", "1"},
                   token_json("new-dev-beta", "s", R"(, "expires": "2100-01-01T01:00:00.5+01:00")")}},
       .listing = R"({"namespaces": ["t/live"]})"});
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
  const Namespace& space = *policy.find_namespace("t/live");
  EXPECT_EQ(policy.owner_of(Kind::topic, ClusterNameView("x.orders")).space, &space);
  EXPECT_EQ(space.quota.topics, 3);
  EXPECT_THAT(space.clusters, ElementsAre("main"));
  EXPECT_EQ(space.declared_in, "");
  EXPECT_EQ(policy.owner_of(Kind::topic, ClusterNameView("ONTOLOGY-DEV-BETA-IN")).space->id(), "beta/dev");
  EXPECT_EQ(policy.find_namespace("t/file")->ontologies.at(1).schema, "{}");
  EXPECT_EQ(policy.find_client(app)->grants.size(), 3);
  const Token& token = policy.find_client("new-dev-beta")->tokens.at(0);
  EXPECT_TRUE(token.issued_live);
  EXPECT_EQ(token.expires, std::chrono::sys_days(std::chrono::year(2100) / 1 / 1));
  EXPECT_TRUE(policy.in_listing(space));
  EXPECT_FALSE(policy.in_listing(*policy.find_namespace("t/file")));
}

TEST_F(Live, KeepsTheFilesTokensWithTheirDerivedKeys) {
  const ScramKeys& keys = files.policy->find_client(app)->tokens.at(0).scram_keys(Hash::sha256);
  EXPECT_EQ(&compose_with({}).find_client(app)->tokens.at(0).scram_keys(Hash::sha256), &keys);
}

TEST_F(Live, AFaultyNamespaceIsNamedAndLeftOut) {
  const std::vector<Case> cases{
      {R"({"prefix": "acme_prod_"})", "which Kafka treats as the same"},
      {R"({"prefix": "legacy."})", "would take all the names"},
      {R"({"adopt": {"topics": ["acme.prod.*"]}})", "would take all the names"},
      {R"({"adopt": {"topics": ["old"]}})", R"(already adopted by namespace "t/file"; keep)"},
      {R"({"adopt": {"topics": ["state"]}})", "kept from every namespace"},
      {R"({"adopt": {"topics": ["ONTOLOGY-FILE-T-KNOWN"]}})", "already pinned"},
      {R"({"prefx": ""})", R"(did you mean "prefix"?)"},
      {R"({"pins": {"a": "b"}})", R"(unknown key "pins")"},
      {R"({"ontology": {"a": {"schema": "policy.toml"}}})", R"(unknown key "ontology")"},
      {R"({"clusters": ["far"]})", "unknown cluster"},
      {R"({"everyone": [null]})", "not null"},
      {R"({"quota": {"topics": 1.5}})", "a fraction"},
      {R"({"quota": {"topics": 18446744073709551615}})", "this large"},
      {R"({"prefix": )" + std::string(100'000, '[') + std::string(100'000, ']') + '}', "not a list"},
      {"[]", "not a JSON object"},
      {"{", "not a JSON object"}};
  for (const auto& [json, fault] : cases) {
    const Policy& policy = compose_with({.namespaces = {{"a/bad", json}}});
    EXPECT_THAT(faults, ElementsAre(AllOf(StartsWith(R"(namespace "a/bad": )"), HasSubstr(fault))));
    EXPECT_EQ(policy.find_namespace("a/bad"), nullptr);
    EXPECT_EQ(policy.spec().namespaces.size(), 2);
  }
}

TEST_F(Live, OtherFaultsAreNamedToo) {
  const auto token = [](const std::string& json) { return Overlay{.tokens = {{{app, "1"}, json}}}; };
  const auto login = [](const std::string& json) { return Overlay{.clients = {{"a-b-c", json}}}; };
  const std::vector<std::pair<Overlay, std::string>> cases{
      {login(R"({"name": "a", "vertical": "b", "tenant": "c"})"),
       R"(client "a-b-c": the login "a-b-c" already)"},
      {login(R"({"name": "a"})"), R"(make the login "a-default-public")"},
      {login(R"({"name": "a", "grants": {}})"), R"(unknown key "grants")"},
      {{.ontologies = {{"t/file/known", "{}"}}}, R"(ontology "t/file/known": )"},
      {{.ontologies = {{"t/file/x", R"({"schema": "policy.toml"})"}}}, R"(unknown key "schema")"},
      {{.ontologies = {{"t/*/x", "{}"}}}, "unknown namespace"},
      {{.ontologies = {{"t/file", "{}"}}}, "cannot name an ontology"},
      {{.grants = {{{app, "t/fil"}, R"({"actions": []})"}}}, R"(unknown namespace "t/fil"; it must exist)"},
      {{.grants = {{{app, "t/file"}, R"({"actions": ["read"]})"}}}, R"(unknown value "read")"},
      {{.grants = {{{"a-b-c", "t/file"}, R"({"actions": []})"}}}, "no client has this full login"},
      {token(token_json("x-y-z", "s")), "made for another login"},
      {token(token_json(app, "s", R"(, "expires": "soon")")), "must be a date"},
      {token(token_json(app, "s", R"(, "env": "HOME")")), R"(unknown key "env")"},
      {token(token_json(app, "s", R"(, "file": "policy.toml")")), R"(unknown key "file")"},
      {{.listing = R"({"namespaces": ["no/such"]})"}, "the listing: unknown namespace"}};
  for (const auto& [overlay, fault] : cases) {
    const PolicySpec spec = compose_with(overlay).copy_spec();
    ASSERT_THAT(faults, testing::Not(IsEmpty())) << fault;
    EXPECT_THAT(faults.front(), HasSubstr(fault));
    EXPECT_EQ(spec.namespaces.size(), 2);
    EXPECT_EQ(spec.namespaces.at(0).pins.size(), 3);
    EXPECT_EQ(spec.clients.size(), 1);
    EXPECT_EQ(spec.clients.at(0).grants.size() + spec.clients.at(0).tokens.size(), 2);
    EXPECT_EQ(spec.listing, files.policy->spec().listing);
  }
}

TEST_F(Live, WhatDependsOnAFaultFallsOutAndClaimsNothing) {
  const Policy& policy = compose_with(
      {.namespaces = {{"beta/dev", R"({"prefix": "x.", "active": 1})"}, {"z/z", R"({"prefix": "x."})"}},
       .ontologies = {{"beta/dev/x", "{}"}},
       .clients = {{"new-dev-beta", new_client}},
       .grants = {{{app, "beta/*"}, R"({"actions": []})"}},
       .tokens = {{{"new-dev-beta", "1"}, token_json("new-dev-beta", "s")}}});
  EXPECT_THAT(faults, ElementsAre(StartsWith("namespace"), HasSubstr(R"(its home "beta/dev" is left out)"),
                                  StartsWith("ontology"), StartsWith("the grant"), StartsWith("token")));
  EXPECT_EQ(policy.find_namespace("beta/dev"), nullptr);
  EXPECT_EQ(policy.owner_of(Kind::topic, ClusterNameView("x.a")).space->id(), "z/z");
}

TEST_F(Live, AHomeCanBeDeclaredAndGetsItsPrefixBackIfThatFails) {
  Overlay overlay{
      .namespaces = {{"a/first", R"({"prefix": "acme.prod."})"}, {"acme/prod", R"({"prefix": "moved."})"}}};
  EXPECT_EQ(compose_with(overlay).owner_of(Kind::topic, ClusterNameView("acme.prod.x")).space->id(),
            "a/first");
  EXPECT_THAT(faults, IsEmpty());

  overlay.namespaces["acme/prod"] = R"({"prefix": "a b"})";
  EXPECT_EQ(compose_with(overlay).owner_of(Kind::topic, ClusterNameView("acme.prod.x")).space->id(),
            "acme/prod");
  EXPECT_THAT(faults, ElementsAre(HasSubstr("the same prefix"), HasSubstr("alphabet")));
}

TEST_F(Live, TheFileWinsWithAWarning) {
  const Policy& policy = compose_with({.namespaces = {{"t/file", R"({"active": false})"}},
                                       .ontologies = {{"t/file/Known", R"({"input": false})"}},
                                       .clients = {{app, R"({"rights": []})"}},
                                       .tokens = {{{app, "1"}, token_json(app, "from-file")}}});
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(warnings, AllOf(testing::SizeIs(4), testing::Each(HasSubstr("policy.toml"))));
  EXPECT_TRUE(policy.find_namespace("t/file")->active);
  EXPECT_EQ(policy.find_namespace("t/file")->pins.size(), 3);
  EXPECT_EQ(policy.find_client(app)->rights, Rights::all());
  EXPECT_EQ(policy.find_client(app)->tokens.size(), 1);
}

TEST_F(Live, AFaultReadsTheSameAsOtherObjectsCome) {
  Overlay overlay{.grants = {{{app, "beta/eu"}, R"({"actions": []})"}}};
  compose_with(overlay);
  const std::vector<std::string> before = faults;
  overlay.namespaces["beta/eu2"] = "{}";
  compose_with(overlay);
  EXPECT_THAT(faults, AllOf(testing::SizeIs(1), testing::ContainerEq(before)));
}

}  // namespace
}  // namespace tenantry
