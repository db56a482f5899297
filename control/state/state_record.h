// One record of the state topic: a key that names an object, and its value under a format version.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tenantry {

inline constexpr int state_format_version = 1;

struct StateRecord {
  std::string key;
  std::optional<std::string> value;  // absent when the object is gone
};

class UnreadableRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A record's value, from the text of a JSON object.
std::string wrap_object(std::string_view object);
/// The reverse. Throws UnreadableRecord.
std::string unwrap_object(std::string_view value);

}  // namespace tenantry
