// Why an operator's request changes nothing. Any other std::runtime_error means that Kafka cannot answer.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tenancy/fault.h"

namespace tenantry {

/// HTTP's.
enum class Status : uint16_t {
  ok = 200,
  created = 201,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  conflict = 409,
  too_large = 413,
  unsupported_type = 415,
  unprocessable = 422,
  too_many = 429,
  headers_too_large = 431,
  internal_error = 500,
  bad_gateway = 502,
  unavailable = 503,
};

class ApiError : public std::runtime_error {
 public:
  /// Unless `tenants` says whom the message is about, only the platform's operators read it.
  ApiError(Status cause, const std::string& message, Tenants tenants = the_platform())
      : std::runtime_error(message), status(cause), about(std::move(tenants)) {}

  Status status;
  Tenants about;
};

/// One error for all the faults, which is about whomever any of them is. It does nothing if there are none.
inline void throw_faults(Status status, const std::vector<Fault>& faults) {
  std::vector<std::string> messages;
  messages.reserve(faults.size());
  Tenants about;
  for (const Fault& fault : faults) {
    messages.push_back(fault.message);
    about.insert(fault.about.begin(), fault.about.end());
  }
  if (!faults.empty()) throw ApiError(status, some_of(messages, "; "), std::move(about));
}

}  // namespace tenantry
