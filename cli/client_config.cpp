// Commands that show how a client connects.
#include <fmt/core.h>

#include <iostream>
#include <sstream>

#include "cli/output.h"

namespace tenantry {
namespace {

void print_lines(std::ostream& out, const Json& text) {
  std::istringstream lines(text.get<std::string>());
  for (std::string line; std::getline(lines, line);) out << for_terminal(line) << '\n';
}

}  // namespace

Exit run_client_config(const Arguments& arguments) {
  const Json reply = ask_server(arguments, request_of(arguments));
  const std::optional<std::string> wanted = arguments.find("--listener");
  Json listeners = Json::array();
  for (const Json& connection : reply.at("connections")) {
    listeners.push_back(connection.at("listener"));
    if (wanted && connection.at("listener") != *wanted && connection.at("cluster") != *wanted) continue;
    arguments.has("--json") ? print_json(connection)
                            : print_lines(std::cout, connection.at(arguments.text("--for")));
    return Exit::done;
  }
  throw std::runtime_error(listeners.empty()
                               ? "no listener takes this client's login on a cluster of its home"
                               : "that listener does not serve this client; those that do are " +
                                     cell_of(listeners));
}

/// Standard output has the token alone, for scripts.
Exit run_token_issue(const Arguments& arguments) {
  const Json reply = show(
      arguments, [](const Json& issued) { std::cout << for_terminal(cell_of(issued.at("token"))) << '\n'; });
  const Json connections = reply.value("connections", Json());
  if (arguments.has("--json") || connections.empty()) return Exit::done;
  print_error(
      fmt::format("its id is {}; `client config` has settings for other clients. With it in TOKEN, try:",
                  cell_of(reply.at("id"))));
  print_lines(std::cerr, connections.front().at("kcat"));
  return Exit::done;
}

}  // namespace tenantry
