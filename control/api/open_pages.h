// What the admin port serves with no login: health, metrics, the console's files and the API's description.
#pragma once

#include <optional>

#include "control/api/api_services.h"
#include "http/message.h"

namespace tenantry {

/// Does not wait for Kafka. Nothing if the request is for the API.
std::optional<HttpReply> serve_open_page(const ApiServices& context, const HttpRequest& request);

}  // namespace tenantry
