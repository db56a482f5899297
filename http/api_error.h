// Why an operator's request changes nothing. Any other std::runtime_error means that Kafka cannot answer.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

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
  too_many = 429,
  headers_too_large = 431,
  internal_error = 500,
  unavailable = 503,
};

class ApiError : public std::runtime_error {
 public:
  ApiError(Status cause, const std::string& message) : std::runtime_error(message), status(cause) {}

  Status status;
};

/// The first few, and how many more there are.
inline std::string some_of(const std::vector<std::string>& texts, std::string_view separator = ", ") {
  constexpr size_t most_shown = 20;
  std::string joined;
  for (size_t index = 0; index < texts.size() && index < most_shown; ++index) {
    joined.append(index > 0 ? separator : "").append(texts[index]);
  }
  if (texts.size() > most_shown) joined += " and " + std::to_string(texts.size() - most_shown) + " more";
  return joined;
}

}  // namespace tenantry
