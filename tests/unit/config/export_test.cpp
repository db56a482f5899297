// An export means what the policy did.
#include "config/export.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "config/overlay.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using testing::HasSubstr;
using testing::Not;

using Export = PolicyFiles;

std::string describe(Rights rights) {
  return fmt::format("{}{}{}", rights.has(Action::produce), rights.has(Action::consume),
                     rights.has(Action::manage));
}

void describe(const Namespace& space, std::vector<std::string>& facts) {
  const auto add = [&](const std::string& fact) { facts.push_back(space.id() + ": " + fact); };
  add(fmt::format("{} {} {} {} {} {} {}", space.prefix, space.app_id, space.dots_are_local, space.active,
                  describe(space.everyone), space.clusters, space.pins));
  for (const QuotaKey& key : quota_keys)
    add(fmt::format("{} {}", key.name, (space.quota.*key.member).value_or(-1)));
  for (const Kind kind : all_kinds) {
    for (const auto& [text, is_stem] : space.adopted(kind))
      add(fmt::format("{} {} {}", static_cast<int>(kind), text, is_stem));
  }
  for (const NamePattern& names : space.local_names) add("local " + names.written());
  for (const auto& [name, target] : space.topic_aliases) add(name + " for " + target.written());
  for (const auto& [name, bound] : space.topic_settings) {
    add(name + " by default " + bound.default_value.value_or("none"));
    add(fmt::format("{} {} {} {}", name, bound.min.value_or(-1), bound.max.value_or(-1),
                    bound.allowed.value_or(std::vector<std::string>{"none"})));
  }
  for (const Ontology& ontology : space.ontologies)
    add(fmt::format("{} {} {}", ontology.name, ontology.topics(), ontology.schema));
}

/// All that a spec means, whatever its order and wherever each thing was declared.
std::vector<std::string> facts_of(const PolicySpec& spec) {
  std::vector<std::string> facts{fmt::format("{} {} {} {} {}", spec.default_tenant, spec.default_vertical,
                                             spec.default_clusters, spec.list_granted, spec.unowned)};
  for (const auto& [tenant, name] : spec.listing) facts.push_back(tenant + '/' + name.value_or("*"));
  for (const Namespace& space : spec.namespaces) describe(space, facts);
  for (const Client& one : spec.clients) {
    facts.push_back(fmt::format("{} {} {} {}", logins_of(one, spec), one.home, describe(one.rights),
                                one.uses_cluster_names));
    std::map<std::string, Rights> grants;
    for (const Grant& grant : one.grants) grants[grant.target()] |= grant.rights;
    for (const auto& [target, rights] : grants) facts.push_back(one.login() + target + describe(rights));
    for (const Token& token : one.tokens) {
      facts.push_back(fmt::format("{} {} {}", one.login(), token.verifier(),
                                  token.expires.value_or(WallTime{}).time_since_epoch()));
    }
  }
  std::ranges::sort(facts);
  return facts;
}

/// Draws from few names, so that objects often clash and often name each other.
class OverlayMaker {
 public:
  explicit OverlayMaker(unsigned seed) : random_(seed) {}

  Overlay make() {
    Overlay overlay;
    for (int count = 0; count < 4; ++count) {
      overlay.namespaces[space()] = some_of(
          {R"("prefix": ")" + one_of({"", "p.", "p_", "q.", "acme.prod."}) + '"', R"("app_id": "a")",
           R"("dotted_names": "local")", R"("local_names": ["db.*", "a.b.c"])",
           R"("topic_aliases": {"r.v2": "u/v/r"})", R"("active": false)", R"("everyone": )" + actions(),
           R"("clusters": )" + one_of({R"(["far away"])", R"(["far away", "main"])"}),
           R"("adopt": )" + some_of({R"("topics": [")" + one_of({"x", "y*", "p.*", "z"}) + "\"]",
                                     R"("groups": [")" + odd_text() + "\"]",
                                     R"("transactional_ids": [")" + odd_text() + "*\"]"}),
           R"("quota": )" + some_of({R"("produce_bytes_per_second": 1)", R"("fetch_bytes_per_second": 2)",
                                     R"("connections": 0)", R"("topics": 4)", R"("partitions": 5)"}),
           R"("topic_settings": )" +
               some_of({R"("a.b": {"min": -5, "max": 9, "default": 3})", R"("": {"allowed": []})",
                        R"("c": {"allowed": [1, true, "x,y"]})"})});
      overlay.ontologies[space() + one_of({"/x", "/X", "/y"})] =
          some_of({R"("input": false)", R"("notification": false)",
                   R"("schema_json": "{\"title\":\r\n\t\"\\\\ ''' \u00e9\"}")"});
      const std::string name = one_of({"a", "b"});
      overlay.clients[name + "-dev-t"] =
          some_of({R"("home": ")" + space() + '"', R"("rights": )" + actions(), R"("names": "cluster")",
                   R"("aliases": [")" + odd_text() + "\"]"},
                  R"("vertical": "dev", "name": ")" + name + '"');
      overlay.grants[{one_of({"a-dev-t", "app-prod-acme"}),
                      one_of({space(), "t/*", space() + "/s*", space() + "/a.b"})}] =
          R"({"actions": )" + actions() + '}';
    }
    static const std::string verifier = make_verifier("a-dev-t", "secret");
    overlay.tokens[{"a-dev-t", "1"}] =
        some_of({R"("expires": "2099-03-04T05:06:07-02:00")"}, R"("verifier": ")" + verifier + '"');
    if (random_() % 2 == 0)
      overlay.listing = some_of({R"("granted": true)", R"("namespaces": ["t/*", ")" + space() + "\"]"});
    return overlay;
  }

 private:
  std::string one_of(const std::vector<std::string>& options) { return options[random_() % options.size()]; }
  std::string some_of(const std::vector<std::string>& members, std::string text = "") {
    for (const std::string& member : members) {
      if (random_() % 3 == 0) text += (text.empty() ? "" : ", ") + member;
    }
    return '{' + text + '}';
  }
  std::string space() { return one_of({"t/one", "t/two", "t/dev", "t/file", "acme/prod"}); }
  std::string actions() { return one_of({"[]", R"(["produce"])", R"(["consume", "manage"])"}); }
  std::string odd_text() {
    return one_of({"g", R"(a\"b\\)", R"(\n[x]\u0000\u007f)", R"(\u009b\u00a0\ud83d\ude00)", "#'"});
  }

  std::mt19937 random_;
};

TEST_F(Export, MeansTheSameAsAnyFilesAndLiveChanges) {
  const Config files =
      config_of(cluster + "[cluster.'far away']\nbootstrap = 'far:1'\n" + listener + R"(cluster = "main"
[defaults]
tenant = "t"
vertical = "one"
clusters = "main"
ontology_prefixes.error = "BAD"
[state]
cluster = "main"
topic = "state"
[unowned]
groups = ["", "p.g"]
[namespace."t/file"]
pins = { "a.b" = "q.a", "" = "t.file." }
)" + client + "grants.'t/file' = 'consume'\ntokens = { plain = 'secret', expires = 2001-01-01 }");
  size_t live_namespaces = 0;
  constexpr unsigned rounds = 150;
  for (unsigned seed = 0; seed < rounds; ++seed) {
    Config live = files;
    live.policy = std::make_shared<const Policy>(compose(files, OverlayMaker(seed).make()).spec);
    live_namespaces += live.policy->spec().namespaces.size() - files.policy->spec().namespaces.size();
    const std::string text = export_policy(live);
    const LoadResult loaded = load_config_text(text, "/elsewhere/export.toml");
    ASSERT_THAT(loaded.faults, testing::IsEmpty()) << text;
    ASSERT_EQ(facts_of(loaded.config->policy->copy_spec()), facts_of(live.policy->copy_spec())) << text;
  }
  EXPECT_GT(live_namespaces, rounds);
}

TEST_F(Export, NeverNamesOneVariableForTwoSecrets) {
  setenv("TENANTRY_CLUSTER_MAIN_PASSWORD", "of-the-other", 1);
  const std::string sasl = "sasl = { mechanism = 'PLAIN', username = 'u', password.";
  const std::string text = export_policy(
      config_of(cluster + sasl + "plain = 'hush' }\n[cluster.other]\nbootstrap = 'b:1'\n" + sasl +
                "env = 'TENANTRY_CLUSTER_MAIN_PASSWORD' }\n[defaults]\nclusters = 'main'\n" + listener +
                "cluster = 'main'"));
  unsetenv("TENANTRY_CLUSTER_MAIN_PASSWORD");
  EXPECT_THAT(text, HasSubstr("#   TENANTRY_CLUSTER_MAIN_PASSWORD_2\n"));
}

TEST_F(Export, KeepsTheDeploymentAndNoTokenInTheClear) {
  write("more/password", "kafka-secret");
  write("more/cluster.toml",
        cluster + "tls = {}\nsasl = { mechanism = 'PLAIN', username = 'u', password.file = 'password' }");
  const LoadResult before =
      load_exactly("include = 'more/*.toml'\n" + listener + R"(broker_ports = { 1 = 9000 }
[server]
threads = 3
[limits]
connections = 7
[audit]
file = "audit.log"
[[oauth]]
jwks = "https://login.example.com/keys"
issuer = "i"
audience = ["a", "b"]
tenants = ["*"]
[[oauth.rule]]
claim = "roles"
match = 'kafka-(\w+)x'
home = "$1/prod"
[[oauth]]
issuer = "https://other.example.com"
check_audience = false
tenants = "acme"
[admin]
bind = "127.0.0.1:1"
[[operator]]
name = "ops"
role = "namespace_admin"
tenant = "acme"
tokens = { plain = "operator-secret" }
)" + client + "tokens = { plain = 'client-secret' }");
  ASSERT_THAT(before.faults, testing::IsEmpty());
  const std::string text = export_policy(*before.config);
  EXPECT_THAT(text, Not(HasSubstr("-secret")));
  EXPECT_THAT(text, Not(HasSubstr("[namespace."))) << "a plain home stays open to live changes";

  const LoadResult loaded = load_config_text(text, "/elsewhere/export.toml");
  ASSERT_THAT(loaded.faults, testing::IsEmpty()) << text;
  const Config& after = *loaded.config;
  EXPECT_EQ(after.clusters, before.config->clusters);
  EXPECT_EQ(after.oauth, before.config->oauth);
  EXPECT_EQ(after.audit, before.config->audit);
  EXPECT_EQ(after.listeners.at(0).broker_ports.port_of(1), 9000);
  EXPECT_EQ(after.threads, 3);
  EXPECT_EQ(after.limits.connections, 7);
  EXPECT_EQ(after.admin.value().bind.port, 1);
  EXPECT_THAT(after.operators, testing::ElementsAre(testing::FieldsAre("ops", OperatorRole::namespace_admin,
                                                                       testing::SizeIs(1), "acme")));
  EXPECT_EQ(after.operators.at(0).tokens.at(0).digest(), Token::from_secret("", "operator-secret").digest());
  EXPECT_EQ(export_policy(after), text);
}

}  // namespace
}  // namespace tenantry
