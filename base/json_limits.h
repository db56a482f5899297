// Bounds what parsing a JSON text would cost, before any of it is built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tenantry {

struct JsonLimits {
  size_t depth = SIZE_MAX;
  size_t values = SIZE_MAX;  // keys count too
  size_t keys = SIZE_MAX;
};

enum class JsonExcess : uint8_t { none, depth, values, keys };

/// The first limit that the text goes over. It stops at a syntax error, as a parse would.
JsonExcess find_json_excess(std::string_view text, const JsonLimits& limits);

}  // namespace tenantry
