#include "control/state/state_record.h"

#include <fmt/core.h>

#include "base/json.h"

namespace tenantry {

std::string wrap_object(std::string_view object) {
  return fmt::format(R"({{"version":{},"value":{}}})", state_format_version, object);
}

std::string unwrap_object(std::string_view value) {
  const std::optional<Json> record = parse_object(value);
  if (!record || !record->contains("version") || !record->at("version").is_number_integer()) {
    throw UnreadableRecord("it is not a JSON object with a format version");
  }
  if (const auto version = record->at("version").get<int64_t>(); version != state_format_version) {
    throw UnreadableRecord(
        fmt::format("it has format version {}, and this release reads version {}; upgrade this replica",
                    version, state_format_version));
  }
  if (!record->contains("value") || !record->at("value").is_object())
    throw UnreadableRecord("it has no value");
  return text_of(record->at("value"));
}

}  // namespace tenantry
