#include "cluster/login/aws_credentials.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/property_tree/ini_parser.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <ctime>
#include <sstream>

#include "base/json.h"
#include "base/text.h"
#include "config/document/files.h"
#include "config/sidecar.h"
#include "http/client.h"

namespace tenantry {
namespace {

namespace trees = boost::property_tree;

std::string variable(const char* name, const std::string& otherwise = "") {
  return environment_variable(name).value_or(otherwise);
}

/// It goes into a header.
std::string one_line(const std::string& text) {
  std::string line = boost::trim_copy(text);
  if (std::ranges::any_of(line, [](unsigned char c) { return c < ' '; }))
    throw std::runtime_error("a token has several lines");
  return line;
}

std::string read_token_file(const std::string& path) {
  const FileText file = read_text_file(path);
  if (!file.text) throw std::runtime_error(fmt::format("cannot read {}: {}", path, file.error));
  return one_line(*file.text);
}

/// AWS gives times in UTC.
std::optional<WallTime> parse_expiry(const std::string& text) {
  std::tm parts{};
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return std::nullopt;
  return std::chrono::system_clock::from_time_t(timegm(&parts));
}

AwsCredentials checked(AwsCredentials credentials) {
  if (credentials.access_key_id.empty() || credentials.secret_access_key.empty())
    throw std::runtime_error("the access key's id or its secret is missing");
  return credentials;
}

AwsCredentials parse_role_credentials(const std::string& body) {
  const Json reply = parse_object(body).value_or(Json::object());
  const auto text_at = [&](const char* key) {
    return reply.contains(key) && reply.at(key).is_string() ? reply.at(key).get<std::string>() : "";
  };
  return checked({text_at("AccessKeyId"), text_at("SecretAccessKey"), text_at("Token"),
                  parse_expiry(text_at("Expiration"))});
}

/// Empty if the file or the section is absent.
trees::ptree read_section(const std::string& path, const std::string& name) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return {};
  const FileText file = read_text_file(path);
  if (!file.text) throw std::runtime_error(fmt::format("cannot read {}: {}", path, file.error));
  std::istringstream text(*file.text);
  trees::ptree sections;
  try {
    trees::read_ini(text, sections);
  } catch (const trees::ini_parser_error& error) {
    throw std::runtime_error(fmt::format("{}:{}: {}", path, error.line(), error.message()));
  }
  const auto found = sections.find(name);
  return found != sections.not_found() ? found->second : trees::ptree();
}

/// Each source gives nothing if it is not set up.
class Sources {
 public:
  Sources(std::string region, std::function<bool()> abandoned)
      : region_(std::move(region)), abandoned_(std::move(abandoned)) {}

  static std::optional<AwsCredentials> variables() {
    if (variable("AWS_ACCESS_KEY_ID").empty()) return std::nullopt;
    return checked(
        {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")});
  }

  std::optional<AwsCredentials> web_identity() const {
    const std::string token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (token_file.empty()) return std::nullopt;
    if (variable("AWS_ROLE_ARN").empty()) throw std::runtime_error("AWS_ROLE_ARN is not set");
    const std::string usual =
        fmt::format("https://sts.{}.amazonaws.com{}/", region_, region_.starts_with("cn-") ? ".cn" : "");
    const HttpAnswer answer = call_http(
        {.url = variable("AWS_ENDPOINT_URL_STS", variable("AWS_ENDPOINT_URL", usual)),
         .method = "POST",
         .body = encode_parameters({{"Action", "AssumeRoleWithWebIdentity"},
                                    {"Version", "2011-06-15"},
                                    {"RoleArn", variable("AWS_ROLE_ARN")},
                                    {"RoleSessionName", variable("AWS_ROLE_SESSION_NAME", "tenantry")},
                                    {"WebIdentityToken", read_token_file(token_file)}}),
         .content_type = "application/x-www-form-urlencoded",
         .time_limit = std::chrono::seconds(10),
         .size_limit = size_t{16} << 10U,  // the parser recurses
         .abandoned = abandoned_});
    std::istringstream body(answer.body);
    trees::ptree reply;
    if (answer.body.starts_with('<')) trees::read_xml(body, reply, trees::xml_parser::trim_whitespace);
    if (answer.status != 200) {
      throw std::runtime_error(fmt::format("STS gave HTTP status {}, {}", answer.status,
                                           printable(reply.get("ErrorResponse.Error.Code", ""))));
    }
    const auto text_at = [&](const std::string& key) {
      return reply.get("AssumeRoleWithWebIdentityResponse.AssumeRoleWithWebIdentityResult.Credentials." + key,
                       "");
    };
    return checked({text_at("AccessKeyId"), text_at("SecretAccessKey"), text_at("SessionToken"),
                    parse_expiry(text_at("Expiration"))});
  }

  static std::optional<AwsCredentials> profile() {
    const std::string name = variable("AWS_PROFILE", "default");
    const std::string folder = variable("HOME") + "/.aws/";
    trees::ptree keys = read_section(variable("AWS_CONFIG_FILE", folder + "config"),
                                     name == "default" ? name : "profile " + name);
    for (const auto& [key, value] :
         read_section(variable("AWS_SHARED_CREDENTIALS_FILE", folder + "credentials"), name))
      keys.put_child(key, value);
    for (const char* key : {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
      if (keys.count(key) > 0)
        throw std::runtime_error(fmt::format("only keys are supported, and not {}", key));
    }
    if (keys.count("aws_access_key_id") == 0 && !environment_variable("AWS_PROFILE")) return std::nullopt;
    return checked({keys.get("aws_access_key_id", ""), keys.get("aws_secret_access_key", ""),
                    keys.get("aws_session_token", "")});
  }

  std::optional<AwsCredentials> container() const {
    const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const std::string url =
        path.empty() ? variable("AWS_CONTAINER_CREDENTIALS_FULL_URI") : "http://169.254.170.2" + path;
    if (url.empty()) return std::nullopt;
    const std::string token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token = token_file.empty() ? one_line(variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"))
                                                 : read_token_file(token_file);
    return parse_role_credentials(
        ask("GET", url, "Authorization: " + token));  // libcurl drops an empty header
  }

  std::optional<AwsCredentials> instance() const {
    if (boost::iequals(variable("AWS_EC2_METADATA_DISABLED"), "true")) return std::nullopt;
    const std::string base = boost::trim_right_copy_if(
        variable("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254"), boost::is_any_of("/"));
    const std::string session =
        "X-aws-ec2-metadata-token: " +
        one_line(ask("PUT", base + "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 60"));
    const std::string roles = base + "/latest/meta-data/iam/security-credentials/";
    return parse_role_credentials(ask("GET", roles + one_line(ask("GET", roles, session)), session));
  }

 private:
  std::string ask(const char* method, const std::string& url, const std::string& header) const {
    return call_http({.url = url,
                      .method = method,
                      .time_limit = std::chrono::seconds(3),
                      .needs_status_200 = true,
                      .abandoned = abandoned_,
                      .headers = {header}})
        .body;
  }

  std::string region_;
  std::function<bool()> abandoned_;
};

}  // namespace

AwsCredentials find_aws_credentials(const std::string& region, const std::function<bool()>& abandoned) {
  const Sources sources(region, abandoned);
  const std::pair<const char*, std::function<std::optional<AwsCredentials>()>> chain[] = {
      {"the environment's variables", Sources::variables},
      {"the web identity", [&] { return sources.web_identity(); }},
      {"the profile", Sources::profile},
      {"the container's endpoint", [&] { return sources.container(); }},
      {"the instance's metadata, and no other source is set up", [&] { return sources.instance(); }}};
  for (const auto& [name, source] : chain) {
    try {
      if (std::optional<AwsCredentials> found = source()) return std::move(*found);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot get AWS credentials from {}: {}", name, error.what()));
    }
  }
  throw std::runtime_error("cannot get AWS credentials: no source is set up");
}

}  // namespace tenantry
