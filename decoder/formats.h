// Shows a record as JSON, by its format's own library.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tenantry::decoder {

struct Schema {
  std::string name;  // as its referrer imports it
  std::string text;
};

/// Takes what follows the schema's id. Throws std::runtime_error with the cause.
using Decode = std::function<std::string(std::string_view payload)>;

// The writer's schema comes last, and each comes after those that it refers to. Both throw as `Decode` does.
Decode avro_decoder(const std::vector<Schema>& schemas);
Decode protobuf_decoder(const std::vector<Schema>& schemas);

}  // namespace tenantry::decoder
