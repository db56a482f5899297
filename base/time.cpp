#include "base/time.h"

#include <fmt/chrono.h>

namespace tenantry {

std::string to_rfc3339(std::chrono::sys_seconds time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(time.time_since_epoch().count()));
}

}  // namespace tenantry
