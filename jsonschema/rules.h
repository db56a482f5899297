// A compiled JSON Schema, and the walk that checks a record against it. Private to this folder.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace tenantry::json_schema {

using Json = nlohmann::json;
class Walk;
/// Returns `walk.fail(...)` for a value that does not pass.
using Check = std::function<bool(const Json& value, Walk& walk)>;

inline constexpr size_t bytes_per_step = 16;

/// A schema that names none may use the keywords of all.
enum class Draft : uint8_t { draft4, draft6, draft7, draft2019, draft2020, unnamed };

struct Rule {
  std::vector<Check> checks;
  std::vector<const Rule*> in_place;  // the rules that it applies to the same value, to find loops
};

/// One record's check. It throws std::length_error when it runs out of steps or stack.
class Walk {
 public:
  explicit Walk(size_t steps) : steps_(steps) {}

  void spend(size_t steps);
  bool meets(const Rule& rule, const Json& value);
  bool property_meets(const Rule& rule, const Json& value, const std::string& name);
  bool item_meets(const Rule& rule, const Json& array, size_t index);
  /// Failures are common inside `anyOf`, so `reason` is not copied, and must outlive the walk.
  bool fail(std::string_view reason);
  /// The last failure, and where it was.
  std::string fault() const;

 private:
  struct Step {
    const std::string* name;  // null in an array
    size_t index;
  };

  size_t steps_;
  size_t depth_ = 0;
  std::string_view reason_;
  std::vector<Step> way_out_;
};

/// Turns a document into rules. It throws std::invalid_argument for one that cannot be enforced.
class Compiler {
 public:
  explicit Compiler(const Json& document);
  /// The first is the document's own.
  std::deque<Rule> rules() && { return std::move(rules_); }

  // For keywords.
  /// Whether the schema's draft makes the keyword check anything.
  bool enforces(std::string_view keyword) const;
  const Rule* subschema(const Json& schema);
  /// For a subschema that applies to the same value as the schema that has it.
  const Rule* in_place(const Json& schema);
  const Rule* reference(const Json& target);
  using Matcher = std::function<bool(const std::string& text, Walk& walk)>;
  Matcher pattern(const std::string& text);
  /// Says what is wrong with the keyword that is being compiled.
  [[noreturn]] void refuse(std::string_view why) const;
  void require(bool holds, std::string_view why) const {
    if (!holds) refuse(why);
  }

 private:
  struct Place {
    Rule* rule = nullptr;
    std::string keyword;
    bool has_own_base = false;  // beneath an `$id`, where `#` is no longer the document
  };

  Rule* rule_for(const Json& schema);
  bool hides_siblings(const Json& schema) const;
  void compile(const Json& schema, Rule& rule);
  void refuse_loops() const;

  const Json& document_;
  Draft draft_;
  std::deque<Rule> rules_;
  std::map<const Json*, Rule*> rules_by_schema_;
  std::map<const Json*, Rule*> referred_only_;  // not yet compiled
  std::map<std::string, Matcher> patterns_;
  int64_t pattern_bytes_ = 0;
  Place place_;
};

/// What a `$schema` names, if it is a draft that we know.
std::optional<Draft> draft_named(const Json& uri);

/// A keyword's value, and the schema that has it.
struct Use {
  Compiler& compiler;
  const Json& argument;
  const Json& schema;

  const Json* beside(const char* keyword) const {
    const auto found = schema.find(keyword);
    return found == schema.end() || !compiler.enforces(keyword) ? nullptr : &*found;
  }
};

/// A function gives no check for a keyword that checks nothing by itself.
using Keywords = std::map<std::string, Check (*)(const Use&), std::less<>>;
const Keywords& value_keywords();
const Keywords& structure_keywords();

}  // namespace tenantry::json_schema
