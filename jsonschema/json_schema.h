// A JSON Schema that an ontology's records must meet.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

class JsonSchema {
 public:
  /// Throws std::invalid_argument, with the cause in one line, for text that is not a schema that we can
  /// enforce.
  explicit JsonSchema(std::string_view text);

  /// Why the record does not meet the schema, in one line; nothing if it does.
  std::optional<std::string> fault_in(std::string_view record) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tenantry
