// The values of JSON Schema's `format` that we can enforce.
#pragma once

#include <string>

namespace tenantry::json_schema {

using FormatCheck = bool (*)(const std::string& text);

/// Null for any other.
FormatCheck find_format(const std::string& name);

}  // namespace tenantry::json_schema
