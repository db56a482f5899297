// Asks a running proxy's admin API.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace tenantry {

using Json = nlohmann::ordered_json;

struct ApiRequest {
  std::string method;
  std::string path;  // below /api/v1, percent-encoded
  std::string query;
  Json body = Json::object();

  void add_query(std::string_view key, std::string_view value);
};

/// The command's route, filled in with its arguments. Throws UsageError.
ApiRequest request_of(const Arguments& arguments);

/// The reply to a request that succeeded. Throws std::runtime_error with the server's message otherwise.
Json ask_server(const Arguments& arguments, const ApiRequest& request);

}  // namespace tenantry
