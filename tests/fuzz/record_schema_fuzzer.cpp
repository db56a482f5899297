// An ontology's JSON Schema, and a record to check against it.
#include "jsonschema/json_schema.h"

#include <stdexcept>

#include "tests/fuzz/fuzzer.h"

namespace tenantry::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (
      const char* schema :
      {R"({"type":"object","required":["a"],"properties":{"a":{"type":["integer","null"],"minimum":1,"multipleOf":2}},"additionalProperties":false})",
       R"({"$schema":"http://json-schema.org/draft-04/schema#","patternProperties":{"^a":{"maximum":3,"exclusiveMaximum":true}},"dependencies":{"a":["b"]}})",
       R"({"definitions":{"n":{"items":{"$ref":"#/definitions/n"},"uniqueItems":true,"maxItems":3}},"$ref":"#/definitions/n"})",
       R"({"oneOf":[{"enum":[1,"a",{}]},{"not":{"const":2}}],"anyOf":[{"pattern":"\\d+","minLength":1}],"allOf":[true]})",
       R"({"if":{"contains":{"type":"string"}},"then":{"items":[{}],"additionalItems":false},"else":{"propertyNames":{"maxLength":2}}})"}) {
    for (const char* record : {R"({"a":2,"b":"x"})", R"([[1.5],"12",null])"})
      inputs.push_back(input_of(0, {schema, record}));
  }
  return inputs;
}

void run(std::string_view input) {
  take_choice(input);
  const std::vector<std::string_view> parts = parts_of(input);
  std::optional<JsonSchema> schema;
  try {
    schema.emplace(parts.front());
  } catch (const std::invalid_argument& fault) {
    return require(!contains(fault.what(), "\n"), "a schema's text broke a line", fault.what());
  }
  const std::string fault = schema->fault_in(parts.back()).value_or("");
  require(!contains(fault, "\n"), "a record's text broke a line", fault);
}

}  // namespace tenantry::fuzz
