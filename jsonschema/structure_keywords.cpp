// The keywords of JSON Schema that look into objects and arrays, or combine schemas.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "jsonschema/rules.h"

namespace tenantry::json_schema {
namespace {

using Rules = std::vector<const Rule*>;

const Json::object_t& members_of(const Json& value) {
  static const Json::object_t none;
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

const Json::object_t& object_argument(const Use& use) {
  use.compiler.require(use.argument.is_object(), "must be an object");
  return members_of(use.argument);
}

const Json::object_t::value_type* find_property(const Json& value, const std::string& name, Walk& walk) {
  walk.spend(1 + name.size() / bytes_per_step);
  const auto found = members_of(value).find(name);
  return found == members_of(value).end() ? nullptr : &*found;
}

Check required(const Use& use) {
  use.compiler.require(use.argument.is_array() && std::ranges::all_of(use.argument, &Json::is_string),
                       "needs an array of property names");
  std::vector<std::pair<std::string, std::string>> reasons;
  for (const std::string name : use.argument)
    reasons.emplace_back(name, "lacks the property " + printable(name));
  return [reasons](const Json& value, Walk& walk) {
    return !value.is_object() || std::ranges::all_of(reasons, [&](const auto& entry) {
      return find_property(value, entry.first, walk) != nullptr || walk.fail(entry.second);
    });
  };
}

Check properties(const Use& use) {
  std::vector<std::pair<std::string, const Rule*>> rules;
  for (const auto& [name, schema] : object_argument(use))
    rules.emplace_back(name, use.compiler.subschema(schema));
  return [rules](const Json& value, Walk& walk) {
    return std::ranges::all_of(rules, [&](const auto& entry) {
      const auto* property = find_property(value, entry.first, walk);
      return property == nullptr || walk.property_meets(*entry.second, property->second, property->first);
    });
  };
}

Check pattern_properties(const Use& use) {
  std::vector<std::pair<Compiler::Matcher, const Rule*>> rules;
  for (const auto& [pattern, schema] : object_argument(use))
    rules.emplace_back(use.compiler.pattern(pattern), use.compiler.subschema(schema));
  return [rules](const Json& value, Walk& walk) {
    for (const auto& [matches, rule] : rules) {
      walk.spend(1);
      for (const auto& [name, property] : members_of(value)) {
        if (matches(name, walk) && !walk.property_meets(*rule, property, name)) return false;
      }
    }
    return true;
  };
}

Check additional_properties(const Use& use) {
  std::set<std::string> named;
  std::vector<Compiler::Matcher> patterns;
  if (const Json* listed = use.beside("properties")) {
    for (const auto& [name, schema] : members_of(*listed)) named.insert(name);
  }
  if (const Json* listed = use.beside("patternProperties")) {
    for (const auto& [pattern, schema] : members_of(*listed))
      patterns.push_back(use.compiler.pattern(pattern));
  }
  return [named, patterns, rule = use.compiler.subschema(use.argument)](const Json& value, Walk& walk) {
    return std::ranges::all_of(members_of(value), [&](const auto& property) {
      const std::string& name = property.first;
      walk.spend(1 + name.size() / bytes_per_step);
      return named.contains(name) ||
             std::ranges::any_of(patterns, [&](const auto& matches) { return matches(name, walk); }) ||
             walk.property_meets(*rule, property.second, name);
    });
  };
}

Check property_names(const Use& use) {
  return [rule = use.compiler.subschema(use.argument)](const Json& value, Walk& walk) {
    return std::ranges::all_of(members_of(value), [&](const auto& property) {
      walk.spend(property.first.size() / bytes_per_step);
      return walk.meets(*rule, Json(property.first)) || walk.fail("has a property whose name is not allowed");
    });
  };
}

Check applying(const Rule* rule) {
  return [rule](const Json& value, Walk& walk) { return walk.meets(*rule, value); };
}

Check dependencies(const Use& use) {
  std::vector<std::pair<std::string, Check>> checks;
  for (const auto& [name, needs] : object_argument(use)) {
    checks.emplace_back(name, needs.is_array() ? required({use.compiler, needs, use.schema})
                                               : applying(use.compiler.in_place(needs)));
  }
  return [checks](const Json& value, Walk& walk) {
    return std::ranges::all_of(checks, [&](const auto& entry) {
      return find_property(value, entry.first, walk) == nullptr || entry.second(value, walk);
    });
  };
}

Check leading_items(const Use& use) {
  use.compiler.require(use.argument.is_array(), "must be an array of schemas");
  Rules rules;
  for (const Json& schema : use.argument) rules.push_back(use.compiler.subschema(schema));
  return [rules](const Json& value, Walk& walk) {
    for (size_t index = 0; value.is_array() && index < std::min(rules.size(), value.size()); ++index) {
      if (!walk.item_meets(*rules[index], value, index)) return false;
    }
    return true;
  };
}

Check items_after(const Json* leading, const Use& use) {
  return [first = leading != nullptr ? leading->size() : 0, rule = use.compiler.subschema(use.argument)](
             const Json& value, Walk& walk) {
    for (size_t index = first; value.is_array() && index < value.size(); ++index) {
      if (!walk.item_meets(*rule, value, index)) return false;
    }
    return true;
  };
}

Check items(const Use& use) {
  return use.argument.is_array() ? leading_items(use) : items_after(use.beside("prefixItems"), use);
}

Check additional_items(const Use& use) {
  const Json* leading = use.beside("items");
  return leading != nullptr && leading->is_array() ? items_after(leading, use) : nullptr;
}

Check contains(const Use& use) {
  const auto count = [&](const char* keyword, size_t otherwise) {
    const Json* given = use.beside(keyword);
    use.compiler.require(given == nullptr || given->is_number_unsigned(),
                         std::string("needs a whole number as ") + keyword);
    return given != nullptr ? given->get<size_t>() : otherwise;
  };
  return [least = count("minContains", 1), most = count("maxContains", SIZE_MAX),
          rule = use.compiler.subschema(use.argument)](const Json& value, Walk& walk) {
    if (!value.is_array()) return true;
    const auto found = static_cast<size_t>(
        std::ranges::count_if(value, [&](const Json& item) { return walk.meets(*rule, item); }));
    if (found < least) return walk.fail("has too few items that meet the schema's contains");
    return found <= most || walk.fail("has too many items that meet the schema's contains");
  };
}

Rules alternatives(const Use& use) {
  use.compiler.require(use.argument.is_array() && !use.argument.empty(), "must be an array of schemas");
  Rules rules;
  for (const Json& schema : use.argument) rules.push_back(use.compiler.in_place(schema));
  return rules;
}

Check all_of(const Use& use) {
  return [rules = alternatives(use)](const Json& value, Walk& walk) {
    return std::ranges::all_of(rules, [&](const Rule* rule) { return walk.meets(*rule, value); });
  };
}

Check any_of(const Use& use) {
  return [rules = alternatives(use)](const Json& value, Walk& walk) {
    return std::ranges::any_of(rules, [&](const Rule* rule) { return walk.meets(*rule, value); }) ||
           walk.fail("meets none of the schema's anyOf");
  };
}

Check one_of(const Use& use) {
  return [rules = alternatives(use)](const Json& value, Walk& walk) {
    const auto met = std::ranges::count_if(rules, [&](const Rule* rule) { return walk.meets(*rule, value); });
    return met == 1 ||
           walk.fail(met == 0 ? "meets none of the schema's oneOf" : "meets several of the schema's oneOf");
  };
}

Check negation(const Use& use) {
  return [rule = use.compiler.in_place(use.argument)](const Json& value, Walk& walk) {
    return !walk.meets(*rule, value) || walk.fail("meets the schema's not");
  };
}

Check condition(const Use& use) {
  const auto branch = [&](const char* keyword) {
    const Json* schema = use.beside(keyword);
    return schema != nullptr ? use.compiler.in_place(*schema) : nullptr;
  };
  return [test = use.compiler.in_place(use.argument), then = branch("then"), otherwise = branch("else")](
             const Json& value, Walk& walk) {
    const Rule* rule = walk.meets(*test, value) ? then : otherwise;
    return rule == nullptr || walk.meets(*rule, value);
  };
}

Check reference(const Use& use) {
  return applying(use.compiler.reference(use.argument));
}

Check definitions(const Use& use) {
  for (const auto& [name, schema] : object_argument(use)) use.compiler.subschema(schema);
  return nullptr;
}

Check draft(const Use& use) {
  use.compiler.require(draft_named(use.argument).has_value(),
                       "must name draft 4, 6, 7, 2019-09 or 2020-12 of JSON Schema");
  return nullptr;
}

Check unenforced(const Use& use) {
  use.compiler.refuse("cannot be enforced; remove it");
}

}  // namespace

const Keywords& structure_keywords() {
  static const Keywords keywords{
      {"required", required},
      {"properties", properties},
      {"patternProperties", pattern_properties},
      {"additionalProperties", additional_properties},
      {"propertyNames", property_names},
      {"dependencies", dependencies},
      {"dependentRequired", dependencies},
      {"dependentSchemas", dependencies},
      {"items", items},
      {"prefixItems", leading_items},
      {"additionalItems", additional_items},
      {"contains", contains},
      {"allOf", all_of},
      {"anyOf", any_of},
      {"oneOf", one_of},
      {"not", negation},
      {"if", condition},
      {"$ref", reference},
      {"definitions", definitions},
      {"$defs", definitions},
      {"$schema", draft},
      {"unevaluatedProperties", unenforced},
      {"unevaluatedItems", unenforced},
      {"$dynamicRef", unenforced},
      {"$recursiveRef", unenforced},
      {"extends", unenforced},  // draft 3, as are the next two
      {"disallow", unenforced},
      {"divisibleBy", unenforced},
  };
  return keywords;
}

}  // namespace tenantry::json_schema
