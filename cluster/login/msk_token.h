// The token of MSK's IAM login: a URL that is presigned with AWS Signature Version 4.
#pragma once

#include <string>

#include "cluster/login/aws_credentials.h"
#include "cluster/login/renewed_account.h"

namespace tenantry {

std::string sign_msk_token(const AwsCredentials& credentials, const std::string& region, WallTime now);

TokenSource msk_token_source(std::string region);

}  // namespace tenantry
