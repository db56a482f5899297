#include "cli/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/authority_view.hpp>
#include <iostream>

#include "base/json_limits.h"
#include "cli/terminal.h"
#include "config/document/files.h"
#include "config/sections/address.h"
#include "config/sections/sections.h"
#include "config/sidecar.h"
#include "http/client.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

HttpCall request_to(std::string server, const std::string& path, const Arguments& arguments) {
  if (server.find("://") == std::string::npos) server.insert(0, "http://");
  server.erase(server.find_last_not_of('/') + 1);
  if (const std::optional<std::string> fault = find_url_fault(server)) {
    throw UsageError(
        fmt::format("the server's address is not usable: {}; write it as http://127.0.0.1:9644", *fault));
  }
  HttpCall request{.url = server + path};
  if (const std::optional<std::string> name = arguments.find("--ca", "TENANTRY_CA")) {
    FileText file = read_text_file(*name);
    if (!file.text) throw UsageError(fmt::format("cannot read {}: {}", printable(*name), file.error));
    if (file.text->find("BEGIN CERTIFICATE") == std::string::npos)
      throw UsageError(printable(*name) + " holds no PEM certificate");
    request.authorities_pem = std::move(*file.text);
  }
  return request;
}

/// A token crosses a network in the clear only if the address asks for that by its scheme.
std::string with_scheme(const std::string& server) {
  if (server.find("://") != std::string::npos) return server;
  std::string plain = "http://" + server;
  const std::optional<std::string> host = host_of_url(plain);
  return host && (is_loopback(*host) || is_wildcard(*host)) ? plain : "https://" + server;
}

std::string operator_token() {
  std::string token = environment_variable("TENANTRY_TOKEN").value_or("");
  token.erase(token.find_last_not_of("\r\n") + 1);
  if (token.empty()) throw UsageError("TENANTRY_TOKEN is not set; set it to an operator's token");
  if (std::ranges::any_of(token, [](unsigned char c) { return c < ' ' || c == 0x7F; })) {
    throw UsageError("TENANTRY_TOKEN has several lines or a control character; keep only the token itself");
  }
  return token;
}

std::string text_of_body(const Json& body) {
  try {
    return body.dump();
  } catch (const Json::type_error&) {
    throw UsageError("an argument, or a file that it names, is not UTF-8 text");
  }
}

/// Where a sidecar that shares this environment serves its admin port.
std::string own_admin_address() {
  std::string bind =
      environment_variable("TENANTRY_ADMIN_BIND").value_or(fmt::format(":{}", default_admin_port));
  const auto address = boost::urls::parse_authority(bind);
  const std::string host = address ? address->host_address() : "";
  if (!address || (!host.empty() && !is_wildcard(host))) return bind;
  return (host == "::" ? "[::1]:" : "127.0.0.1:") + std::string(address->port());
}

}  // namespace

Json ask_server(const Arguments& arguments, const ApiRequest& request) {
  const std::optional<std::string> server = arguments.find("--server", "TENANTRY_SERVER");
  if (!server) throw UsageError("which proxy? Give its admin address with --server URL or TENANTRY_SERVER");
  HttpCall http = request_to(with_scheme(*server), "/api/v1" + request.path + request.query, arguments);
  http.method = request.method;
  http.bearer_token = operator_token();
  if (request.method != "GET" && request.method != "DELETE") http.body = text_of_body(request.body);
  http.time_limit = 5min;  // an export derives a verifier for every token that a file gives in the clear
  http.size_limit = size_t{256} << 20;

  const HttpAnswer reply = call_http(http);
  // The parser's own callback would take time in the square of a list's length.
  const bool is_shallow = find_json_excess(reply.body, {.depth = 32}) == JsonExcess::none;
  Json json = is_shallow ? Json::parse(reply.body, nullptr, false) : Json();
  if (json.is_object() && (reply.status == 200 || reply.status == 201)) return json;
  if (json.contains("error") && json["error"].is_string())
    throw std::runtime_error(json["error"].get<std::string>());
  throw std::runtime_error(fmt::format(
      "the reply, with HTTP status {}, is not the admin API's; check the server's address", reply.status));
}

Exit run_health(const Arguments& arguments) {
  try {
    HttpCall request = request_to(arguments.find("--server", "TENANTRY_SERVER").value_or(own_admin_address()),
                                  arguments.has("--ready") ? "/readyz" : "/healthz", arguments);
    request.time_limit = 4s;
    HttpAnswer reply = call_http(request);
    reply.body.erase(reply.body.find_last_not_of('\n') + 1);
    std::ranges::replace(reply.body, '\n', ';');
    if (reply.status != 200)
      throw std::runtime_error(fmt::format("HTTP status {}: {}", reply.status, reply.body));
    std::cout << for_terminal(reply.body) << '\n';
    return Exit::done;
  } catch (const UsageError& error) {
    throw std::runtime_error(error.what());  // Docker reserves a health check's status 2
  }
}

}  // namespace tenantry
