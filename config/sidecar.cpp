#include "config/sidecar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "config/document/toml_text.h"
#include "config/sections/address.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

constexpr std::string_view document_name = "environment";

/// Policy text with one key on each line, so that a fault's line gives its variable.
class PolicyText {
 public:
  void add_line(std::string_view line, std::string_view variable) {
    text_ += fmt::format("{}\n", line);
    variables_.emplace_back(variable);
  }
  /// Adds nothing if the variable is unset and there is no fallback.
  void add_text(std::string_view key, const char* variable, std::string_view fallback = {}) {
    const std::string value = environment_variable(variable).value_or(std::string(fallback));
    if (!value.empty()) add_line(fmt::format("{} = {}", key, toml_text(value)), variable);
  }
  void fault(std::string_view variable, std::string_view message) {
    std::string line = fmt::format("{}: {}", variable, message);
    if (std::ranges::count(faults_, line) == 0) faults_.push_back(std::move(line));
  }
  void refuse(const char* variable, std::string_view why) {
    if (environment_variable(variable)) fault(variable, fmt::format("{}; unset it", why));
  }

  LoadResult load() &&;

 private:
  std::string reword(const std::string& finding) const;

  std::string text_;
  std::vector<std::string> variables_;  // by line
  std::vector<std::string> faults_;
};

/// From `environment:LINE:COLUMN: message`, whose advice is about keys.
std::string PolicyText::reword(const std::string& finding) const {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> advice{{
      {"trust_network = true", "TENANTRY_TRUST_NETWORK=true"},
      {R"(add advertise = "HOST" with)", "set TENANTRY_ADVERTISE to"},
      {R"(this table has no "tls"; add it)", "TENANTRY_TLS is not true; set it"},
      {R"(this cluster has no "sasl"; add it)", "TENANTRY_SASL_USERNAME is not set; set it"},
      {R"("broker_ports")", "TENANTRY_BROKER_PORTS"},
      {R"("advertise_ports")", "TENANTRY_ADVERTISE_PORTS"},
      {"[admin]", "TENANTRY_ADMIN_BIND"},
  }};
  const size_t line = std::stoul(finding.substr(document_name.size() + 1));
  std::string message = finding.substr(finding.find(": ") + 2);
  for (const auto& [for_file, for_environment] : advice) {
    if (const size_t at = message.find(for_file); at != std::string::npos)
      message.replace(at, for_file.size(), for_environment);
  }
  if (const size_t at = message.find(" (line "); at != std::string::npos)
    message.erase(at, message.find(')', at) - at + 1);
  return fmt::format("{}: {}", variables_.at(std::min(line, variables_.size()) - 1), message);
}

LoadResult PolicyText::load() && {
  if (!faults_.empty()) return {.faults = std::move(faults_)};
  LoadResult result = load_config_text(text_, document_name);
  std::erase(result.sources, document_name);
  for (std::string& finding : result.faults) finding = reword(finding);
  for (std::string& finding : result.warnings) finding = reword(finding);
  return result;
}

bool read_switch(const char* variable, PolicyText& policy) {
  const std::string value = lower_case(environment_variable(variable).value_or("false"));
  if (value != "true" && value != "1" && value != "false" && value != "0")
    policy.fault(variable, "it must be true or false");
  return value == "true" || value == "1";
}

/// Adds the password from `variable`, or from the file that `variable`_FILE names. False if neither is set.
bool add_password(const std::string& key, const std::string& variable, PolicyText& policy) {
  const std::string file_variable = variable + "_FILE";
  if (!environment_variable(variable.c_str())) {
    policy.add_text(key + ".file", file_variable.c_str());
    return environment_variable(file_variable.c_str()).has_value();
  }
  policy.refuse(file_variable.c_str(), variable + " gives the same secret");
  policy.add_line(key + ".env = " + toml_text(variable), variable);
  return true;
}

void add_tls(PolicyText& policy) {
  const bool has_certificate = environment_variable("TENANTRY_TLS_CERTIFICATE").has_value();
  if (has_certificate != environment_variable("TENANTRY_TLS_KEY").has_value()) {
    policy.fault(has_certificate ? "TENANTRY_TLS_KEY" : "TENANTRY_TLS_CERTIFICATE",
                 "a certificate and its key go together; set both");
  }
  const bool has_files = has_certificate || environment_variable("TENANTRY_TLS_CA");
  const bool is_on = read_switch("TENANTRY_TLS", policy);
  if (has_files && !is_on)
    policy.refuse("TENANTRY_TLS", "it turns TLS off, and another variable names a file for TLS");
  if (is_on && !has_files) policy.add_line("tls = {}", "TENANTRY_TLS");
  policy.add_text("tls.ca", "TENANTRY_TLS_CA");
  policy.add_text("tls.certificate", "TENANTRY_TLS_CERTIFICATE");
  policy.add_text("tls.key", "TENANTRY_TLS_KEY");
}

void add_mechanism(PolicyText& policy) {
  if (lower_case(environment_variable("TENANTRY_SASL_MECHANISM").value_or("")) == "oauthbearer") {
    policy.fault("TENANTRY_SASL_MECHANISM",
                 "OAUTHBEARER needs a policy file; use PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512");
  }
  policy.add_text("sasl.mechanism", "TENANTRY_SASL_MECHANISM", "SCRAM-SHA-512");
}

void add_kafka_login(PolicyText& policy) {
  const bool has_password = add_password("sasl.password", "TENANTRY_SASL_PASSWORD", policy);
  if (has_password != environment_variable("TENANTRY_SASL_USERNAME").has_value()) {
    policy.fault(has_password ? "TENANTRY_SASL_USERNAME" : "TENANTRY_SASL_PASSWORD",
                 "a user name and its password go together; set both");
  }
  if (!has_password)
    return policy.refuse("TENANTRY_SASL_MECHANISM", "there is no password or token to log in with");
  policy.add_text("sasl.username", "TENANTRY_SASL_USERNAME");
  add_mechanism(policy);
}

std::string login_at_gateway(const Client& client) {
  const bool is_whole =
      !environment_variable("TENANTRY_VERTICAL") && !environment_variable("TENANTRY_TENANT");
  return is_whole ? client.name : client.login();
}

void add_gateway_login(const Client& client, PolicyText& policy) {
  for (const char* variable :
       {"TENANTRY_SASL_USERNAME", "TENANTRY_SASL_PASSWORD", "TENANTRY_SASL_PASSWORD_FILE", "TENANTRY_PREFIX",
        "TENANTRY_DOTTED_NAMES", "TENANTRY_LOCAL_NAMES"}) {
    policy.refuse(variable,
                  "it is for a sidecar in front of Kafka, and TENANTRY_CLIENT_TOKEN is for a gateway");
  }
  policy.add_line("sasl.username = " + toml_text(login_at_gateway(client)), "TENANTRY_CLIENT");
  add_mechanism(policy);
}

void add_ports(const Client& client, PolicyText& policy) {
  policy.add_line("[[listener]]", "TENANTRY_BIND");
  policy.add_text("bind", "TENANTRY_BIND", "127.0.0.1:9092");
  policy.add_line("client = " + toml_text(client.login()), "TENANTRY_BIND");
  if (read_switch("TENANTRY_TRUST_NETWORK", policy))
    policy.add_line("trust_network = true", "TENANTRY_TRUST_NETWORK");
  policy.add_text("advertise", "TENANTRY_ADVERTISE");
  policy.add_text("broker_ports", "TENANTRY_BROKER_PORTS");
  policy.add_text("advertise_ports", "TENANTRY_ADVERTISE_PORTS");
  if (environment_variable("TENANTRY_ADMIN_BIND") == "off") return;
  policy.add_line("[admin]", "TENANTRY_ADMIN_BIND");
  policy.add_text("bind", "TENANTRY_ADMIN_BIND");
}

/// `gateway_login` is empty for a sidecar in front of Kafka.
void add_schema_registry(const Client& client, const std::string& gateway_login, PolicyText& policy) {
  constexpr const char* url = "TENANTRY_SCHEMA_REGISTRY_URL";
  constexpr const char* bind = "TENANTRY_SCHEMA_REGISTRY_BIND";
  constexpr const char* ca = "TENANTRY_SCHEMA_REGISTRY_CA";
  constexpr const char* username = "TENANTRY_SCHEMA_REGISTRY_USERNAME";
  constexpr const char* password = "TENANTRY_SCHEMA_REGISTRY_PASSWORD";
  constexpr const char* password_file = "TENANTRY_SCHEMA_REGISTRY_PASSWORD_FILE";
  if (!environment_variable(url)) {
    for (const char* variable : {bind, ca, username, password, password_file})
      policy.refuse(variable, fmt::format("{} is not set", url));
    return;
  }
  policy.add_line("[schema_registry]", bind);
  policy.add_text("bind", bind);
  policy.add_line("client = " + toml_text(client.login()), bind);
  if (read_switch("TENANTRY_TRUST_NETWORK", policy)) policy.add_line("trust_network = true", bind);
  policy.add_text("url", url);
  policy.add_text("ca", ca);
  if (gateway_login.empty()) {
    const bool has_password = add_password("password", password, policy);
    if (has_password != environment_variable(username).has_value())
      policy.fault(has_password ? username : password, "a user name and its password go together; set both");
    return policy.add_text("username", username);
  }
  for (const char* variable : {username, password, password_file})
    policy.refuse(variable, "a gateway's front door takes TENANTRY_CLIENT_TOKEN");
  policy.add_line("gateway = true", url);
  policy.add_line("username = " + toml_text(gateway_login), "TENANTRY_CLIENT");
  add_password("password", "TENANTRY_CLIENT_TOKEN", policy);
}

void add_client(const Client& client, bool has_gateway, PolicyText& policy) {
  policy.add_line(fmt::format(R"([namespace."{}/{}"])", client.tenant, client.vertical), "TENANTRY_TENANT");
  // An empty prefix means something, so here an empty variable is not an unset one.
  if (const char* prefix = has_gateway ? "" : std::getenv("TENANTRY_PREFIX")) {
    policy.add_line("prefix = " + toml_text(prefix), "TENANTRY_PREFIX");
  }
  policy.add_text("dotted_names", "TENANTRY_DOTTED_NAMES");
  policy.add_text("local_names", "TENANTRY_LOCAL_NAMES");
  policy.add_line("[[client]]", "TENANTRY_CLIENT");
  policy.add_line("name = " + toml_text(client.name), "TENANTRY_CLIENT");
  policy.add_line("vertical = " + toml_text(client.vertical), "TENANTRY_VERTICAL");
  policy.add_line("tenant = " + toml_text(client.tenant), "TENANTRY_TENANT");
  // The gateway reads the names, so they must reach it as they were written.
  if (has_gateway) policy.add_line(R"(names = "cluster")", "TENANTRY_CLIENT_TOKEN");
}

void expect_part(const char* variable, const std::string& part, PolicyText& policy) {
  if (!is_valid_part(part))
    policy.fault(variable, fmt::format("{} is not valid; use 1 to 64 of A-Z a-z 0-9 _ -", printable(part)));
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

LoadResult load_sidecar() {
  PolicyText policy;
  const PolicySpec defaults;
  Client client{.name = environment_variable("TENANTRY_CLIENT").value_or(""),
                .vertical = environment_variable("TENANTRY_VERTICAL").value_or(defaults.default_vertical),
                .tenant = environment_variable("TENANTRY_TENANT").value_or(defaults.default_tenant)};
  if (!environment_variable("TENANTRY_BOOTSTRAP"))
    policy.fault("TENANTRY_BOOTSTRAP", "it is not set; set it to the gateway's or Kafka's host:port");
  expect_part("TENANTRY_VERTICAL", client.vertical, policy);
  expect_part("TENANTRY_TENANT", client.tenant, policy);

  policy.add_line("[cluster.main]", "TENANTRY_BOOTSTRAP");
  policy.add_text("bootstrap", "TENANTRY_BOOTSTRAP");
  add_tls(policy);
  const bool has_gateway = add_password("sasl.password", "TENANTRY_CLIENT_TOKEN", policy);
  if (client.name.empty()) {
    policy.fault("TENANTRY_CLIENT", "it is not set; set it to the client's name");
  } else if (!has_gateway) {
    expect_part("TENANTRY_CLIENT", client.name, policy);
  }
  const std::string gateway_login = has_gateway ? login_at_gateway(client) : "";
  if (has_gateway) {
    add_gateway_login(client, policy);
    if (!is_valid_part(client.name)) client.name = "sidecar";  // an alias may be any text
  } else {
    add_kafka_login(policy);
  }
  add_ports(client, policy);
  add_schema_registry(client, gateway_login, policy);
  add_client(client, has_gateway, policy);

  const std::optional<int64_t> threads =
      parse_number(environment_variable("TENANTRY_THREADS").value_or("1"), 0, INT32_MAX);
  if (!threads) policy.fault("TENANTRY_THREADS", "it must be a whole number, or 0 for one thread per core");
  policy.add_line("[server]", "TENANTRY_THREADS");
  policy.add_line(fmt::format("threads = {}", threads.value_or(0)), "TENANTRY_THREADS");
  return std::move(policy).load();
}

}  // namespace tenantry
