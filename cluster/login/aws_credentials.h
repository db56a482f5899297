// AWS credentials, from the places where AWS's own libraries look.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/time.h"

namespace tenantry {

struct AwsCredentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;  // empty for lasting keys
  std::optional<WallTime> expires{};
};

/// From the first source that is set up: variables, a web identity, a profile, a container's endpoint, or the
/// instance's metadata. One that then fails is an error, since the next would be somebody else. Blocks, and
/// throws std::runtime_error.
AwsCredentials find_aws_credentials(const std::string& region, const std::function<bool()>& abandoned);

}  // namespace tenantry
