// Clusters, listeners, TLS, OAuth and limits.
#include <openssl/pem.h>
#include <openssl/x509.h>

#include "tests/unit/config/policy_files.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::StartsWith;

const std::string tls = "tls = { certificate = 'a.pem', key = 'a.key' }\n";
const std::string oauth = "[oauth]\nissuer = 'me'\naudience = 'kafka'\n";

std::string bound_to(const std::string& address) {
  return "[[listener]]\nbind = '" + address + "'\n";
}

std::string bootstrap(const std::string& addresses) {
  return "[cluster.main]\nbootstrap = " + addresses + '\n';
}

struct Network : PolicyFiles {
  /// Writes NAME.key, NAME.locked (the key under a passphrase) and the self-signed NAME.pem.
  void write_identity(const std::string& name, long seconds_left = 3600) const {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), seconds_left);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), EVP_sha256());
    const auto open = [&](const char* suffix) {
      return std::unique_ptr<BIO, decltype(&BIO_free)>(
          BIO_new_file((directory / (name + suffix)).c_str(), "w"), BIO_free);
    };
    std::string passphrase = "passphrase";
    PEM_write_bio_X509(open(".pem").get(), certificate.get());
    PEM_write_bio_PrivateKey(open(".key").get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    PEM_write_bio_PrivateKey(open(".locked").get(), key.get(), EVP_aes_128_cbc(), nullptr, 0, nullptr,
                             passphrase.data());
  }

  ListenerConfig listener_of(const std::string& text) const { return config_of(text).listeners.at(0); }
};

TEST_F(Network, TheSmallestPolicyGetsTheDefaults) {
  const LoadResult result = load("");
  EXPECT_THAT(result.warnings, IsEmpty());
  const Config& config = *result.config;
  EXPECT_THAT(config.clusters, ElementsAre(ClusterConfig{"main", {{"kafka", 9092}}}));
  EXPECT_THAT(config.listeners,
              ElementsAre(FieldsAre(HostPort{"127.0.0.1", 9092}, "127.0.0.1", BrokerPorts{9093, 10},
                                    BrokerPorts{9093, 10}, "", ElementsAre("main"), std::nullopt, false, "",
                                    Placement::fixed, testing::_)));
  EXPECT_FALSE(!config.oauth.empty() || config.audit);
  EXPECT_EQ(config.threads, 0);
  EXPECT_EQ(config.limits.request_bytes, 100 << 20);
}

TEST_F(Network, BootstrapTakesKafkasOwnForms) {
  for (const char* form : {"['a:1', '[::1]:2']", "'a:1,[::1]:2'", "' a:1 , [0:0::1]:2, '",
                           "['PLAINTEXT://a:1,INTERNAL://[::1]:2']"}) {
    EXPECT_THAT(config_of(bootstrap(form)).clusters.at(0).bootstrap,
                ElementsAre(HostPort{"a", 1}, HostPort{"::1", 2}))
        << form;
  }
  expect_faults({{bootstrap("[]"), "is empty"},
                 {bootstrap("'kafka'"), "has no port"},
                 {bootstrap("'[::1]'"), "has no port"},
                 {bootstrap("'::1:9092'"), "in brackets"},
                 {bootstrap("'a:1 b:2'"), "commas between"},
                 {bootstrap("'a:65536'"), "bad port"},
                 {bootstrap("'a:0'"), "bad port"},
                 {bootstrap("'10.0.0.256:1'"), "bad host"},
                 {bootstrap("':9092'"), "names no broker"},
                 {bootstrap("'SSL://a:1'"), "asks for TLS"},
                 {bootstrap("'SASL_PLAINTEXT://a:1'"), "asks for SASL"},
                 {"[cluster.main]", R"(has no "bootstrap")"}});
}

TEST_F(Network, ReadsTheLoginToBrokers) {
  write("jwt", "a.b.c\n");
  const auto sasl_of = [&](const std::string& keys) {
    return config_of(cluster + "sasl = { " + keys + " }").clusters.at(0).sasl;
  };
  EXPECT_EQ(sasl_of("mechanism = 'scram-sha-512', username = 'u', password.plain = 'p'"),
            (SaslConfig{"SCRAM-SHA-512", "u", "p"}));
  EXPECT_EQ(sasl_of("mechanism = 'OAUTHBEARER', token.file = 'jwt'"),
            (SaslConfig{"OAUTHBEARER", "", "a.b.c"}));
  expect_faults({{cluster + "sasl.mechanism = 'SCRAM_SHA_256'", R"(did you mean "SCRAM-SHA-256"?)"},
                 {cluster + "sasl = { mechanism = 'PLAIN', username = 'u' }", R"(has no "password")"},
                 {cluster + "sasl = { mechanism = 'OAUTHBEARER', token.file = 'jwt', username = 'u' }",
                  R"(does not use "username")"}});
}

TEST_F(Network, AListenerNamesItsClusterWhenThereAreSeveral) {
  const std::string clusters =
      cluster + "[cluster.far]\nbootstrap = 'far:9092'\n[defaults]\nclusters = 'far'\n";
  EXPECT_EQ(listener_of(clusters + listener + "cluster = 'far'").clusters, std::vector<std::string>{"far"});
  expect_faults({{clusters, "several clusters"}, {listener + "cluster = 'mian'", R"(did you mean "main"?)"}});
}

TEST_F(Network, AListenerMayChooseAmongClusters) {
  const std::string two =
      cluster + "[cluster.far]\nbootstrap = 'far:9092'\n[defaults]\nclusters = 'far'\n" + listener;
  EXPECT_EQ(listener_of(two + "clusters = ['main', 'far']").placement, Placement::by_home);
  EXPECT_EQ(listener_of(two + "failover = ['main', 'far']\nfailback_seconds = 9").failover_times.failback,
            9s);
  EXPECT_THAT(load(two + "clusters = ['main', 'far']").warnings, IsEmpty());
  EXPECT_THAT(load(two + "clusters = 'main'").warnings,
              ElementsAre(HasSubstr("no listener has a cluster of")));
  EXPECT_THAT(load(two + "failover = ['main', 'far']").warnings, ElementsAre(HasSubstr("cannot fail over")));
  expect_faults({{two + "failover = ['far', 'far']", "at least two"},
                 {two + "failover = []", R"("failover" is empty)"},
                 {two + "failover = ['far', 'mian']", R"(did you mean "main"?)"},
                 {two + "clusters = 'far'\ncluster = 'far'", "takes one of"},
                 {two + "cluster = 'far'\nfailover_seconds = 9", R"(needs "failover")"}});
}

TEST_F(Network, ManagedClustersTakeClientCredentialsOrIam) {
  const std::string bearer =
      cluster +
      "[cluster.main.sasl]\nmechanism = 'OAUTHBEARER'\nclient_id = 'i'\nclient_secret.plain = 's'\n";
  const std::string whole = bearer + "token_url = 'https://issuer/token'\n";
  EXPECT_EQ(config_of(whole + "extensions.pool = 'p 1'").clusters.at(0).sasl->extensions.at("pool"), "p 1");
  const std::string iam = cluster + "sasl.mechanism = 'aws_msk_iam'\n";
  EXPECT_EQ(config_of(iam + "sasl.region = 'eu-west-1'").clusters.at(0).connections_per_second, 50);
  expect_faults({{bearer, R"(has no "token_url")"},
                 {bearer + "token_url = 'http://issuer/token'", "must be an https:// URL"},
                 {whole + "token.plain = 't'", R"(does not use "token")"},
                 {whole + "extensions.auth = 'x'", R"(is not "auth")"},
                 {whole + R"(extensions.pool = "a\u0001auth=b")", "printable ASCII"},
                 {iam, R"(has no "region")"},
                 {iam + "sasl.region = 'example.com/'", "the code of an AWS region"}});
}

TEST_F(Network, AWildcardNeedsAnAdvertisedName) {
  EXPECT_EQ(listener_of(bound_to("[::1]:9092")).advertise, "::1");
  const std::string trusted = "trust_network = true\n";
  EXPECT_EQ(listener_of(bound_to("[::]:9092") + trusted + "advertise = '[2001:db8::1]'").advertise,
            "2001:db8::1");
  expect_faults({{bound_to("0.0.0.0:9092") + trusted, "add advertise"},
                 {bound_to("[0::0]:9092") + trusted, "add advertise"},
                 {bound_to("PLAINTEXT://:9092") + trusted, "add advertise"},
                 {listener + "advertise = '0.0.0.0'", "is a wildcard"},
                 {listener + "advertise = 'kafka:9092'", "advertise_ports"},
                 {bound_to("9092"), "has no port"}});
}

TEST_F(Network, BrokerPortsAreARangeOrATable) {
  const ListenerConfig range =
      listener_of(listener + "broker_ports = '100-102'\nadvertise_ports = '200 - 202'");
  EXPECT_EQ(range.broker_ports.port_of(1001), 102);
  EXPECT_EQ(range.advertise_ports.port_of(1001), 202);
  const ListenerConfig table = listener_of(listener + "broker_ports = { 0 = 100, 1001 = 7 }");
  EXPECT_EQ(table.advertise_ports, (BrokerPorts{.table = {{0, 100}, {1001, 7}}}));
  EXPECT_EQ(listener_of(bound_to("127.0.0.1:65525")).broker_ports.all().back(), 65535);
  expect_faults(
      {{bound_to("127.0.0.1:65526"), "past 65535"},
       {listener + "broker_ports = '65530-65540'", "up to 65535"},
       {listener + "broker_ports = '9-8'", "rising range"},
       {listener + "broker_ports = [9093, 9094]", "rising range"},
       {listener + "broker_ports = {}", "is empty"},
       {listener + "broker_ports = { one = 100 }", "not a broker id"},
       {listener + "broker_ports = { 1 = 100, 01 = 101 }", "given twice"},
       {listener + "broker_ports = { 1 = 100, 2 = 100 }", "brokers 1 and 2 are both on port 100"},
       {listener + "advertise_ports = '100-101'", "range of 10 ports"},
       {listener + "broker_ports = { 1 = 100 }\nadvertise_ports = { 2 = 100 }", "same broker ids"}});
}

TEST_F(Network, NoPortIsOpenedTwice) {
  expect_faults(
      {{listener + "broker_ports = '9090-9099'", R"(port 9092 is in "broker_ports" and also in "bind")"},
       {listener + bound_to("127.0.0.1:9102"), "port 9102"},
       {listener + bound_to("localhost:9082"), "port 9092"},
       {listener + bound_to("0.0.0.0:9102") + "advertise = 'a'\ntrust_network = true", "port 9102"}});
  EXPECT_THAT(load(listener + bound_to("127.0.0.2:9092") + bound_to("127.0.0.1:9103")).faults, IsEmpty());
}

TEST_F(Network, BrokerHostsShareOneTlsPort) {
  write_identity("a");
  const std::string hosts = "broker_hosts = 'b{id}.example.com'\n";
  const ListenerConfig plain = listener_of(bound_to("0.0.0.0:9092") + tls + hosts);
  EXPECT_THAT(plain.broker_ports.all(), IsEmpty());
  EXPECT_EQ(plain.advertise_ports, (BrokerPorts{9092, 1}));
  EXPECT_EQ(listener_of(listener + tls + hosts + "advertise_ports = 443").advertise_ports,
            (BrokerPorts{443, 1}));
  EXPECT_EQ(listener_of(listener + tls + hosts + "advertise_ports = '443'").advertise_ports,
            (BrokerPorts{443, 1}));
  expect_faults({{listener + hosts, R"(add "tls")"},
                 {listener + tls + hosts + "broker_ports = '1-2'", R"(remove "broker_ports")"},
                 {listener + tls + hosts + "advertise_ports = '1-2'", "one port"},
                 {listener + tls + "broker_hosts = 'b.example.com'", "{id} in it once"},
                 {listener + tls + "broker_hosts = '{id}.{id}.com'", "{id} in it once"}});
}

TEST_F(Network, AFixedClientStaysOnLoopbackUnlessTrusted) {
  write_identity("a");
  const std::string fixed = "client = 'app-prod-acme'\n";
  EXPECT_EQ(listener_of(listener + fixed).fixed_client, "app-prod-acme");
  const LoadResult trusted = load(bound_to("10.0.0.1:9092") + fixed + "trust_network = true");
  EXPECT_THAT(trusted.faults, IsEmpty());
  EXPECT_THAT(trusted.warnings, IsEmpty());
  expect_faults({{bound_to("10.0.0.1:9092") + fixed, "trust_network = true"},
                 {bound_to("127.example.com:9092") + fixed, "trust_network = true"},
                 {listener + "client = 'app-prod-acm'", R"(did you mean "app-prod-acme"?)"},
                 {bound_to("10.0.0.1:9092"), "trust_network = true"},
                 {listener + fixed + "tls = { certificate = 'a.pem', key = 'a.key', client_ca = 'a.pem' }",
                  "remove one"}});
}

TEST_F(Network, LoginsBeyondLoopbackNeedTlsOrTrust) {
  write_identity("a");
  EXPECT_THAT(load(bound_to("10.0.0.1:9092")).faults,
              ElementsAre(StartsWith("policy.toml:2:8: 10.0.0.1:9092 takes logins without TLS")));
  EXPECT_THAT(load(bound_to("10.0.0.1:9092") + tls).faults, IsEmpty());
  EXPECT_THAT(load(bound_to("10.0.0.1:9092") + "trust_network = true").faults, IsEmpty());
}

TEST_F(Network, PemFilesAreReadAndWatched) {
  write_identity("a");
  write_identity("b");
  const LoadResult result = load(cluster + "tls.ca = 'b.pem'\n" + listener + tls + "proxy_protocol = true");
  const auto certificate = StartsWith("-----BEGIN CERTIFICATE");
  EXPECT_THAT(*result.config->listeners.at(0).tls,
              FieldsAre(certificate, HasSubstr("PRIVATE KEY"), "", testing::_));
  EXPECT_THAT(*result.config->clusters.at(0).tls, FieldsAre("", "", certificate, testing::_));
  EXPECT_TRUE(result.config->listeners.at(0).proxy_protocol);
  EXPECT_THAT(result.sources, IsSupersetOf({directory / "a.pem", directory / "a.key", directory / "b.pem"}));
  EXPECT_EQ(config_of(cluster + "tls = {}").clusters.at(0).tls, TlsConfig{});
  write_identity("a", -60);
  EXPECT_THAT(load(listener + tls).warnings, ElementsAre(HasSubstr("has expired")));
}

TEST_F(Network, RefusesUnusablePem) {
  write_identity("a");
  write_identity("b");
  const std::string pem = listener_of(listener + tls).tls->certificate;
  write("cut.pem", pem + pem.substr(0, 100));
  const std::string with_key = listener + "tls.certificate = 'a.pem'\ntls.key = ";
  expect_faults({{with_key + "'b.key'", "does not match"},
                 {with_key + "'a.locked'", "is encrypted"},
                 {with_key + "'a.pem'", "no PEM private key"},
                 {with_key + "'gone.key'", "cannot read"},
                 {listener + "tls.certificate = 'a.pem'", R"(has no "key")"},
                 {cluster + "tls.key = 'a.key'", R"(has no "certificate")"},
                 {cluster + "tls.ca = 'a.key'", "no PEM certificate"},
                 {cluster + "tls.ca = 'cut.pem'", "damaged"},
                 {cluster + "tls = true", "must be a table"}});
}

TEST_F(Network, ReadsOAuth) {
  // The curve's generator is a valid public key.
  write("keys.json",
        R"({"keys": [{"kty": "EC", "crv": "P-256", "x": "axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
                                   "y": "T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"}]})");
  const LoadResult result = load(oauth + "jwks = 'keys.json'");
  ASSERT_THAT(result.faults, IsEmpty());
  EXPECT_THAT(result.config->oauth.at(0).keys,
              FieldsAre("", directory / "keys.json", HasSubstr("P-256"), "", ""));
  EXPECT_EQ(result.config->oauth.at(0).rules, (JwtRules{"me", {"kafka"}}));
  EXPECT_THAT(result.sources, testing::Contains(directory / "keys.json"));
  EXPECT_EQ(config_of("[oauth]\njwks = 'https://example.com/k'\nissuer = 'me'\naudience = ['a', 'b']\n"
                      "login_claim = 'email'\nalgorithms = 'es256'\nkeys_max_age_seconds = 5")
                .oauth.at(0)
                .rules,
            (JwtRules{.issuer = "me",
                      .audiences = {"a", "b"},
                      .login_claim = "email",
                      .algorithms = {"ES256"},
                      .keys_max_age = 5s}));
  EXPECT_EQ(config_of(oauth + "jwks = 'http://[::1]:80/k'").oauth.at(0).keys.url, "http://[::1]:80/k");
}

TEST_F(Network, ReadsSeveralIssuersAndTheirRules) {
  const std::vector<OAuthConfig> issuers = config_of(R"x(
[[oauth]]
issuer = "https://one.example.com"
audience = "kafka"
tenants = ["*"]
console_client_id = "tenantry"
[[oauth.rule]]
claim = "roles"
match = "ops"
role = "admin"
[[oauth]]
issuer = "https://two.example.com"
check_audience = false
tenants = ["acme"]
jwks_token = { plain = "secret" }
[[oauth.rule]]
claim = "a.b"
match = "kafka-(.*)"
home = "acme/$1"
rights = ["consume"]
)x")
                                               .oauth;
  ASSERT_EQ(issuers.size(), 2);
  EXPECT_EQ(issuers[0].trust,
            (IssuerTrust{{}, {{.claim = "roles", .match = "ops", .role = "admin"}}, "tenantry"}));
  EXPECT_EQ(issuers[1].trust, (IssuerTrust{{"acme"}, {{"a.b", "kafka-(.*)", "acme/$1", {Action::consume}}}}));
  EXPECT_THAT(issuers[1].rules.audiences, IsEmpty());
  EXPECT_EQ(issuers[1].keys, KeySetConfig{.bearer_token = "secret"});
}

TEST_F(Network, RefusesIssuersAndRulesThatCouldNameTooMuch) {
  const std::string one = "[[oauth]]\nissuer = 'https://one.example.com'\n";
  const std::string checked = one + "audience = 'kafka'\n";
  const std::string rule = "[[oauth.rule]]\nclaim = 'roles'\nmatch = 'k-(.*)'\n";
  const std::string two = "[[oauth]]\nissuer = 'https://two.example.com'\naudience = 'a'\n";
  expect_faults(
      {{oauth, "OpenID discovery needs"},
       {checked + "tenants = 'a'\n" + two, R"(has no "tenants")"},
       {checked + "tenants = 'a'\n" + checked + "tenants = 'b'\n", "is already declared"},
       {checked + "tenants = []", "is empty"},
       {checked + "check_audience = false", "would not be checked"},
       {checked + "console_client_secret.plain = 's'", R"(needs "console_client_id")"},
       {checked + R"(jwks_token.plain = "a\r\nb")", "several lines"},
       {one + "check_audience = false\n" + rule + "role = 'viewer'\ntenant = '$1'", "any other service"},
       {checked + "tenants = 'a'\n" + rule + "role = 'viewer'", "would have every tenant"},
       {checked + "tenants = 'a'\n" + rule + "home = 'b/$1'", "tenant b is not among"},
       {checked + rule, R"(has no "home")"},
       {checked + rule + "home = 'acme'", "cannot give a home"},
       {checked + rule + "home = '$1/*'", "cannot give a home"},
       {checked + rule + "home = '$2/prod'", "no group for $2"},
       {checked + rule + "home = 'a/b'\nrole = 'viewer'", R"(has no "home"; remove)"},
       {checked + rule + "home = 'a/b'\ntenant = 'a'", R"(is for a rule with "role")"},
       {checked + "[[oauth.rule]]\nclaim = 'c'\nmatch = '('\nhome = 'a/b'", "not an RE2 pattern"},
       {checked + rule + "role = 'viewer'\n[admin]\nbind = '0.0.0.0:9644'", "in the clear"}});
}

TEST_F(Network, RefusesOAuthThatCannotBeTrusted) {
  write("none.json", R"({"keys": []})");
  const std::string url = "jwks = 'https://example.com'\n";
  expect_faults({{oauth + "jwks = 'none.json'", "not a usable JWKS"},
                 {oauth + "jwks = 'http://example.com/k'", "on loopback"},
                 {oauth + "jwks = 'http://127.0.0.1.example.com/k'", "on loopback"},
                 {oauth + "jwks = 'http://127.0.0.1:80@example.com/k'", "not a usable URL"},
                 {oauth + "jwks = 'https://'", "not a usable URL"},
                 {oauth + url + "algorithms = ['none']", R"(unknown value "none")"},
                 {oauth + url + "algorithms = ['HS256']", R"(unknown value "HS256")"},
                 {oauth + url + "algorithms = []", "is empty"},
                 {"[oauth]\nissuer = 'me'\n" + url, R"(has no "audience")"},
                 {"[oauth]\naudience = 'a'\n" + url, R"(has no "issuer")"}});
}

TEST_F(Network, ReadsLimitsAuditAndThreads) {
  const Config config = config_of(R"(server.threads = 3
audit = { file = "audit.log", lines_per_second = 7 }
[limits]
request_bytes = 4096
login_request_bytes = 2048
buffered_bytes = 8192
login_seconds = 1
idle_seconds = 2
stall_seconds = 3
session_seconds = 4
connections = 5
connections_per_address = 6
failed_logins_per_minute = 7)");
  EXPECT_THAT(config.limits, FieldsAre(4096, 2048, 8192, 1s, 2s, 3s, 4s, 5, 6, 7));
  EXPECT_EQ(config.audit, (AuditConfig{directory / "audit.log", 7}));
  EXPECT_EQ(config.threads, 3);
  EXPECT_EQ(config_of("[audit]").audit, AuditConfig{});
}

TEST_F(Network, SizeLimitsMustFitEachOther) {
  EXPECT_EQ(config_of("limits.request_bytes = 1_000_000_000").limits.buffered_bytes, 2'000'000'000);
  EXPECT_EQ(config_of("limits.request_bytes = 4096").limits.login_request_bytes, 4096);
  expect_faults({{"limits = { request_bytes = 4096, buffered_bytes = 8191 }", "raise it to 8192"},
                 {"limits = { request_bytes = 4096, login_request_bytes = 4097 }", "at most 4096"},
                 {"limits.request_bytes = 3_000_000_000", "at most"},
                 {"limits.request_bytes = '1Mb'", "unknown unit"},
                 {"limits.idle_seconds = 0", "at least 1"},
                 {"server.threads = -1", "at least 0"}});
}

}  // namespace
}  // namespace tenantry
