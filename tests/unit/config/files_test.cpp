// Reading: the form of faults, includes, encodings, secrets and noticing changes.
#include <fmt/core.h>

#include <utility>

#include "config/document/files.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

struct Files : PolicyFiles {
  Token token_of(const std::string& tokens) const {
    return config_of(client + "tokens = " + tokens).policy->clients().at(0).get().tokens.at(0);
  }
};

TokenDigest digest_of(std::string_view secret) {
  return Token::from_secret("app-prod-acme", secret).digest();
}

TEST_F(Files, OneRunReportsEveryFaultInOrderWithItsFix) {
  const LoadResult result = load(R"([namespace."acme/billing"]
prefx = "x."
everyone = ["consume", "prodcue"]
active = "yes"
[namespace."a/b_c"]
[namespace."a_b/c"]
[limts])");
  EXPECT_THAT(
      result.faults,
      ElementsAre(
          R"(policy.toml:2:1: unknown key "prefx" in namespace "acme/billing"; did you mean "prefix"?)",
          R"(policy.toml:3:24: unknown value "prodcue" for "everyone"; did you mean "produce"?)",
          R"(policy.toml:4:10: "active" must be true or false, not text in quotes)",
          R"(policy.toml:6:12: namespace "a_b/c" and namespace "a/b_c" (line 5) give the prefixes "a_b.c." )"
          R"(and "a.b_c.", which Kafka treats as the same; rename one, or set its "prefix")",
          R"(policy.toml:7:2: unknown key "limts" in the policy; did you mean "limits"?)"));
}

TEST_F(Files, AnEmptyOrMissingFileSaysWhatIsNeeded) {
  EXPECT_THAT(load_exactly("").faults,
              ElementsAre(HasSubstr("no cluster"), HasSubstr("no client"), HasSubstr("no listener")));
  const LoadResult missing = load_config(directory / "missing.toml");
  EXPECT_THAT(missing.faults, ElementsAre(AllOf(HasSubstr("missing.toml:1:1: "), HasSubstr("No such file"))));
  EXPECT_THAT(missing.sources, ElementsAre(directory / "missing.toml"));
  EXPECT_THAT(load_config(directory).faults, ElementsAre(HasSubstr("Is a directory")));
}

TEST_F(Files, UnknownKeysAreRefused) {
  expect_faults({{"[console]", R"(unknown key "console")"},
                 {R"("a\nb" = 1)", R"(unknown key "a\x0ab")"},
                 {client + "include = 'x.toml'", "move it above the first table"}});
}

TEST_F(Files, IncludesAddUpAndGoByTheFileThatNamesThem) {
  write("policy.d/b.toml", "include = '../more [1]/c.toml'\n[[client]]\nname = 'b'\n[namespace.'t/b']");
  write("policy.d/a.toml", "[[client]]\nname = 'a'\ntokens = [{ file = 'a.token' }]\n[namespace.'t/a']");
  write("policy.d/a.token", "of a");
  write("policy.d/.swap.toml", "not TOML");
  write("more [1]/c.toml", "include = 'd*'\n[[client]]\nname = 'c'");
  write("more [1]/d.toml", "[[client]]\nname = 'd'");
  const Config config =
      config_of("include = ['policy.d/*.toml', 'policy.d/a.toml', 'none/*.toml', '*.toml']");
  std::string names;
  for (const Client& each : config.policy->clients()) names += each.name + ' ';
  EXPECT_EQ(names, "app a b c d ");
  EXPECT_EQ(config.policy->find_client("a")->tokens.at(0).digest(), digest_of("of a"));
  EXPECT_NE(config.policy->find_namespace("t/b"), nullptr);
}

TEST_F(Files, AnyOtherRepeatOrACycleIsAFault) {
  write("defaults.toml", "[defaults]\ntenant = 't'");
  write("space.toml", "[namespace.'a/b']");
  write("cluster.toml", cluster);
  write("client.toml", client);
  write("back.toml", "include = 'policy.toml'");
  expect_faults({{"include = 'defaults.toml'\n[defaults]",
                  "defaults.toml:1:2: [defaults] is already given at policy.toml:2"},
                 {"include = 'space.toml'\n[namespace.'a/b']", "already declared at policy.toml:2"},
                 {"include = 'cluster.toml'", R"(cluster "main" is already declared)"},
                 {"include = 'client.toml'", R"(client.toml:2:8: the login "app-prod-acme" already belongs)"},
                 {"include = 'back.toml'", R"(back.toml:1:11: including "policy.toml" here makes a cycle)"},
                 {"include = 'policy.toml'", "cycle"},
                 {"include = 'gone.toml'", R"(policy.toml:1:11: cannot read "gone.toml")"}});
}

TEST_F(Files, ABrokenIncludeHidesNoOtherFaultAndInventsNone) {
  write("beta.toml", "[namespace.'beta/eu'");
  EXPECT_THAT(
      load("include = 'beta.toml'\n" + client + "grants = { 'beta/eu' = 'consume' }\nrigths = []").faults,
      ElementsAre(HasSubstr("rigths"), StartsWith("beta.toml:1:")));
}

TEST_F(Files, AreReadAsPeopleSaveThem) {
  const LoadResult result = load_exactly(
      "\xEF\xBB\xBF[cluster.main]\r\n\tbootstrap\t=\t'kafka:9092'\r\n[listener]\r\nbind = "
      "'127.0.0.1:9092'\r\n"
      "[[client]]\r\nname = 'app' # caf\xC3\xA9\r\naliases = 'svc'\r\nrights = 'Consume, PRODUCE'");
  ASSERT_THAT(result.faults, IsEmpty());
  EXPECT_EQ(result.config->policy->find_client("svc")->rights, (Rights{Action::produce, Action::consume}));
}

TEST_F(Files, WhatCannotBeReadNamesItsCause) {
  expect_faults({{std::string("\xFF\xFE[\0a\0]\0", 8), "UTF-16"},
                 {std::string("[\0a\0]\0", 6), "UTF-16"},
                 {"# caf\xE9 au lait", "not UTF-8"},
                 {"[defaults]\rtenant = 'a'", "lone carriage return"},
                 {"[defaults]\ntenant = \u201Cacme\u201D", "policy.toml:2:10: this line has curly quotes"},
                 {"[defaults]\ntenant\u00A0= 'acme'", "non-breaking"},
                 {"[defaults]\ntenant = acme", "put text in double quotes"},
                 {"[defaults]\ntenant = \"acme", "quotes are closed"},
                 {R"(include = "conf\policy.toml")", "backslash"},
                 {"[defaults]\n[defaults]", "cannot redefine existing table 'defaults'"}});
}

TEST_F(Files, SecretsComeFromEachSourceWithoutLineEnds) {
  setenv("TENANTRY_TEST_SECRET", "s3 cret\n", 1);
  write("unix", "s3 cret\n");
  write("windows", "\xEF\xBB\xBFs3 cret\r\n\r\n");
  for (const char* tokens : {"[{ plain = 's3 cret' }]", "{ env = 'TENANTRY_TEST_SECRET' }",
                             "{ file = 'unix' }", "{ file = 'windows' }"}) {
    EXPECT_EQ(token_of(tokens).digest(), digest_of("s3 cret")) << tokens;
  }
}

TEST_F(Files, AVerifierIsKnownFromAnySourceAndForOneLogin) {
  const std::string verifier = make_verifier("app-prod-acme", "s3cret");
  write("verifier", verifier + '\n');
  for (const std::string& tokens :
       {"['" + verifier + "']", "{ verifier = '" + verifier + "' }", std::string("{ file = 'verifier' }")}) {
    EXPECT_EQ(token_of(tokens).digest(), digest_of("s3cret")) << tokens;
  }
  expect_faults(
      {{"[[client]]\nname = 'other'\ntokens = '" + verifier + "'", "token new other-default-public"},
       {client + "tokens = '" + verifier.substr(0, 100) + "'", "not a verifier"}});
}

TEST_F(Files, ATokenMayExpire) {
  const WallTime day = std::chrono::sys_days(2127y / 1 / 31);
  EXPECT_EQ(token_of("{ plain = 'x' }").expires, std::nullopt);
  EXPECT_EQ(token_of("{ plain = 'x', expires = 2127-01-31 }").expires, day);
  EXPECT_EQ(token_of("{ plain = 'x', expires = 2127-01-31T12:00:05Z }").expires, day + 12h + 5s);
  EXPECT_EQ(token_of("{ plain = 'x', expires = 2127-01-31T12:00:00+01:30 }").expires, day + 10h + 30min);
  EXPECT_GT(token_of("{ plain = 'x', expires = 9999-12-31 }").expires, day);
  EXPECT_THAT(load(client + "tokens = { plain = 'x', expires = 0001-01-01 }").warnings,
              ElementsAre(HasSubstr("has expired")));
  expect_faults({{client + "tokens = { plain = 'x', expires = 2127-01-31T12:00:00 }", "add Z for UTC"},
                 {client + "tokens = { plain = 'x', expires = '2127-01-31' }", "not text in quotes"}});
}

TEST_F(Files, AnUnusableSecretIsAFault) {
  write("empty", "\n");
  write("two", "a\nb\n");
  expect_faults({{client + "tokens = { env = 'TENANTRY_TEST_UNSET' }", "TENANTRY_TEST_UNSET is not set"},
                 {client + "tokens = { file = 'gone' }", R"(cannot read "gone": No such file)"},
                 {client + "tokens = { file = 'empty' }", "is empty"},
                 {client + "tokens = { plain = '' }", "is empty"},
                 {client + "tokens = { file = 'two' }", "several lines"},
                 {client + "tokens = { plain = 'a', env = 'B' }", "exactly one source"},
                 {client + "tokens = {}", "exactly one source"},
                 {client + "tokens = { evn = 'B' }", R"(did you mean "env"?)"}});
}

TEST_F(Files, NoFaultQuotesASecret) {
  write("lines", "78963\n78963");
  std::vector<std::string> texts{
      cluster + "sasl = { mechanism = 'PLAIN', username = 'u', password = '78963' }",
      "[cluster.main]\nbootstrap = 'user:78963@kafka:9092'",
      "[oauth]\njwks = 'https://user:78963@example.com/'",
      cluster + "tls.ca = '-----BEGIN PRIVATE KEY----- 78963'",
  };
  for (const char* tokens : {"'78963'",
                             "78963",
                             "78963x",
                             "t78963",
                             "n78963",
                             "0x78963z",
                             "78963e78963",
                             "7896378963789637896378963",
                             "\"78963",
                             R"("78963\q")",
                             "'78963' 78963",
                             "{ plain = 78963 }",
                             "{ plain = '78963' '78963' }",
                             "{ 78963 = 'x' }",
                             "{ 78963 }",
                             "{ verifier = '78963' }",
                             "{ env = 'a78963' }",
                             "{ file = 'lines' }",
                             "[['78963']]",
                             "{ plain = 'x', expires = '78963' }"}) {
    texts.push_back(client + "tokens = " + tokens);
  }
  for (const std::string& text : texts) {
    EXPECT_THAT(load(text).faults, AllOf(Not(IsEmpty()), Each(Not(AnyOf(HasSubstr("789"), HasSubstr("'7"))))))
        << text;
  }
}

TEST_F(Files, TheFingerprintFollowsEverySource) {
  write("token", "one");
  const LoadResult result =
      load("include = 'policy.d/*.toml'\n" + client + "tokens = [{ file = 'token' }, { file = 'later' }]");
  EXPECT_THAT(result.sources, Contains(directory / "later"));
  std::string last = fingerprint(result.sources);
  const auto changed = [&] {
    const std::string before = std::exchange(last, fingerprint(result.sources));
    return before != last;
  };
  write("policy.d/notes.txt", "");
  EXPECT_FALSE(changed());
  for (const char* name : {"policy.toml", "token", "later", "policy.d/new.toml"}) {
    write(name, "something else");
    EXPECT_TRUE(changed()) << name;
  }
  fs::remove(directory / "policy.d/new.toml");
  EXPECT_TRUE(changed());
  EXPECT_FALSE(changed());
}

TEST_F(Files, TheFingerprintSeesKubernetesSwapItsLink) {
  write("..old/token", "one");
  write("..new/token", "two");
  fs::last_write_time(directory / "..new/token", fs::last_write_time(directory / "..old/token"));
  fs::create_directory_symlink("..old", directory / "..data");
  fs::create_symlink("..data/token", directory / "token");
  const LoadResult result = load(client + "tokens = { file = 'token' }");
  const std::string before = fingerprint(result.sources);
  fs::create_directory_symlink("..new", directory / "..data_tmp");
  fs::rename(directory / "..data_tmp", directory / "..data");
  EXPECT_NE(fingerprint(result.sources), before);
}

TEST_F(Files, ThousandsOfFaultsAreAllReported) {
  constexpr size_t count = 2000;
  std::string text;
  for (size_t index = 0; index < count; ++index) {
    text +=
        fmt::format("[[client]]\nname = 'app'\ntenant = 't{0}'\ngrants.'t{0}/defalt' = 'consume'\n", index);
  }
  const LoadResult result = load(text);
  ASSERT_EQ(result.faults.size(), count);
  EXPECT_THAT(result.faults.front(), HasSubstr(R"(did you mean "t0/default"?)"));
  EXPECT_THAT(result.faults.back(), StartsWith("policy.toml:8000:8: unknown namespace"));
}

}  // namespace
}  // namespace tenantry
