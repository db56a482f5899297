// Fetches a small document, such as an issuer's key set.
#pragma once

#include <string>

namespace tenantry {

/// The body of a 200 reply from an http or https URL. Blocks for at most 5 s, takes at most 1 MiB and follows
/// no redirect. An https server must prove its name to `authorities_pem`, or to the system's authorities
/// if that is empty. Throws std::runtime_error.
std::string https_get(const std::string& url, const std::string& authorities_pem);

}  // namespace tenantry
