// Tenants write both schemas and records, so every check must end soon and within the stack. Debian's
// validators promise neither: valijson matches with std::regex, and neither it nor RapidJSON bounds its work.
#include "jsonschema/json_schema.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/url/pct_string_view.hpp>

#include "base/json_limits.h"
#include "base/text.h"
#include "jsonschema/rules.h"

namespace tenantry {
namespace json_schema {
namespace {

constexpr size_t max_bytes = size_t{8} << 20U;
constexpr size_t max_nesting = 128;
constexpr size_t max_values = 1'000'000;
constexpr size_t max_rule_depth = 1000;
constexpr size_t max_patterns = 1000;
constexpr size_t roomy_patterns = 16;
constexpr int64_t min_pattern_bytes = int64_t{32} << 10U;
constexpr int64_t max_pattern_bytes = int64_t{1} << 20U;
constexpr int64_t max_bytes_of_patterns = int64_t{64} << 20U;
constexpr size_t base_steps = 1'000'000;
constexpr size_t steps_per_byte = 16;

/// Bounds the nesting before anything recurses on it, and the memory that parsing takes. The parser would
/// take a NUL for the end of the text.
void check_limits(std::string_view text) {
  if (text.size() > max_bytes) throw std::invalid_argument("is larger than 8 MiB");
  if (text.find('\0') != std::string_view::npos)
    throw std::invalid_argument("is not JSON: it has a NUL byte");
  const JsonExcess excess = find_json_excess(text, {.depth = max_nesting, .values = max_values});
  if (excess == JsonExcess::depth)
    throw std::invalid_argument(fmt::format("is nested more than {} deep", max_nesting));
  if (excess == JsonExcess::values) throw std::invalid_argument("has more than a million values and keys");
}

Json parse(std::string_view text, std::string_view subject) {
  try {
    check_limits(text);
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    throw std::invalid_argument(fmt::format("{} is not JSON: it goes wrong at byte {}", subject, error.byte));
  } catch (const Json::out_of_range&) {
    throw std::invalid_argument(fmt::format("{} has a number that is too large", subject));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{} {}", subject, error.what()));
  }
}

/// Stored schemas have pointers with a bare %, which stands for itself.
std::string percent_decoded(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  return encoded ? encoded->decode() : std::string(text);
}

/// RE2 spells JavaScript's `\u00e9` as `\x{00e9}`, and its `\s` has only some of ASCII's spaces.
std::string in_re2_dialect(std::string_view pattern) {
  constexpr std::string_view spaces = R"(\x0b\p{Z}\x{feff}\s)";
  std::string result;
  bool in_class = false;
  for (size_t at = 0; at < pattern.size();) {
    const std::string_view rest = pattern.substr(at);
    size_t size = rest.starts_with('\\') ? 2 : 1;
    if (rest.starts_with("\\Q")) size = std::min(rest.find("\\E"), rest.size());
    if (in_class && rest.starts_with("[:") && rest.find(":]") != std::string_view::npos)
      size = rest.find(":]") + 2;
    // RE2 takes a ] that comes first in a class for a member of it.
    if (!in_class && rest.starts_with("[]")) size = 2;
    if (!in_class && rest.starts_with("[^]")) size = 3;
    const std::string_view token = rest.substr(0, size);
    at += size;
    if (token == "\\u") {
      result.append("\\x{").append(rest.substr(2, 4)).append("}");
      at += 4;
    } else if (token == "\\s") {
      result += in_class ? fmt::format("\\s{}", spaces) : fmt::format("[{}]", spaces);
    } else if (token == "\\S" && !in_class) {
      result += fmt::format("[^{}]", spaces);
    } else {
      result += token;
      in_class = in_class ? token != "]" : token.starts_with('[');
    }
  }
  return result;
}

Draft draft_of(const Json& document) {
  const auto uri = document.find("$schema");
  return uri == document.end() ? Draft::unnamed : draft_named(*uri).value_or(Draft::unnamed);
}

bool sets_base(const Json& schema) {
  return std::ranges::any_of(std::array{"$id", "id"}, [&](const char* keyword) {
    const auto id = schema.find(keyword);
    return id != schema.end() && id->is_string() && !id->get_ref<const std::string&>().starts_with('#');
  });
}

}  // namespace

std::optional<Draft> draft_named(const Json& uri) {
  using enum Draft;
  if (!uri.is_string()) return std::nullopt;
  for (const auto& [path, draft] : {std::pair{"draft-04/", draft4},
                                    {"draft-06/", draft6},
                                    {"draft-07/", draft7},
                                    {"draft/2019-09/", draft2019},
                                    {"draft/2020-12/", draft2020},
                                    {"schema", unnamed}}) {
    if (uri.get_ref<const std::string&>().find(std::string("//json-schema.org/") + path) != std::string::npos)
      return draft;
  }
  return std::nullopt;
}

void Walk::spend(size_t steps) {
  if (steps > steps_) throw std::length_error("checking the record against the schema takes too many steps");
  steps_ -= steps;
}

bool Walk::meets(const Rule& rule, const Json& value) {
  spend(1 + rule.checks.size());
  if (++depth_ > max_rule_depth)
    throw std::length_error("checking the record against the schema goes too deep");
  const bool met = std::ranges::all_of(rule.checks, [&](const Check& check) { return check(value, *this); });
  --depth_;
  return met;
}

bool Walk::property_meets(const Rule& rule, const Json& value, const std::string& name) {
  if (meets(rule, value)) return true;
  way_out_.push_back({&name, 0});
  return false;
}

bool Walk::item_meets(const Rule& rule, const Json& array, size_t index) {
  if (meets(rule, array[index])) return true;
  way_out_.push_back({nullptr, index});
  return false;
}

bool Walk::fail(std::string_view reason) {
  reason_ = reason;
  way_out_.clear();
  return false;
}

std::string Walk::fault() const {
  Json::json_pointer place;
  for (size_t left = way_out_.size(); left > 0; --left) {
    const Step& step = way_out_[left - 1];
    place.push_back(step.name != nullptr ? *step.name : std::to_string(step.index));
  }
  return fmt::format("{} {}", place.empty() ? "the record" : printable(place.to_string()), reason_);
}

Compiler::Compiler(const Json& document) : document_(document), draft_(draft_of(document)) {
  if (!document.is_object() && !document.is_boolean())
    throw std::invalid_argument("the schema is not a JSON object");
  subschema(document);
  // References wait until here, so that a long chain of them takes no stack.
  while (!referred_only_.empty()) subschema(*referred_only_.begin()->first);
  refuse_loops();
}

bool Compiler::enforces(std::string_view keyword) const {
  using enum Draft;
  static const std::map<std::string_view, Draft> first_drafts{{"const", draft6},
                                                              {"contains", draft6},
                                                              {"propertyNames", draft6},
                                                              {"if", draft7},
                                                              {"minContains", draft2019},
                                                              {"maxContains", draft2019},
                                                              {"dependentRequired", draft2019},
                                                              {"dependentSchemas", draft2019},
                                                              {"prefixItems", draft2020}};
  if (keyword == "format") return draft_ != draft2019 && draft_ != draft2020;
  const auto first = first_drafts.find(keyword);
  return first == first_drafts.end() || draft_ >= first->second;
}

bool Compiler::hides_siblings(const Json& schema) const {
  return draft_ <= Draft::draft7 && schema.contains("$ref");
}

Rule* Compiler::rule_for(const Json& schema) {
  require(schema.is_object() || schema.is_boolean(), "needs a schema: an object, true or false");
  const auto [entry, is_new] = rules_by_schema_.try_emplace(&schema);
  if (is_new) referred_only_[&schema] = entry->second = &rules_.emplace_back();
  return entry->second;
}

const Rule* Compiler::subschema(const Json& schema) {
  Rule* rule = rule_for(schema);
  if (referred_only_.erase(&schema) > 0) compile(schema, *rule);
  return rule;
}

void Compiler::compile(const Json& schema, Rule& rule) {
  if (schema.is_boolean()) {
    if (!schema.get<bool>())
      rule.checks.emplace_back([](const Json&, Walk& walk) { return walk.fail("is not allowed"); });
    return;
  }
  const Place outer = place_;
  place_.rule = &rule;
  const bool only_refers = hides_siblings(schema);
  place_.has_own_base |= &schema != &document_ && !only_refers && sets_base(schema);
  for (auto entry = schema.begin(); entry != schema.end(); ++entry) {
    place_.keyword = entry.key();
    for (const Keywords* keywords : {&value_keywords(), &structure_keywords()}) {
      const auto keyword = keywords->find(entry.key());
      if (keyword == keywords->end()) continue;  // an annotation
      // One that is ignored is compiled all the same, since a `$ref` may point into it.
      Check check = keyword->second({*this, *entry, schema});
      const bool applies = only_refers ? entry.key() == "$ref" : enforces(entry.key());
      if (check && applies) rule.checks.push_back(std::move(check));
    }
  }
  place_ = outer;
}

const Rule* Compiler::in_place(const Json& schema) {
  return place_.rule->in_place.emplace_back(subschema(schema));
}

const Rule* Compiler::reference(const Json& target) {
  require(target.is_string(), "must be a string");
  const auto& text = target.get_ref<const std::string&>();
  if (text != "#" && !text.starts_with("#/"))
    refuse(printable(text) + " must point into the schema itself, as \"#/definitions/name\" does");
  require(!place_.has_own_base, "cannot be followed beneath an inner \"$id\"; remove that id");
  try {
    const Json& schema = document_.at(Json::json_pointer(percent_decoded(text.substr(1))));
    return place_.rule->in_place.emplace_back(rule_for(schema));
  } catch (const Json::exception&) {
    refuse(printable(text) + " points at nothing");
  }
}

Compiler::Matcher Compiler::pattern(const std::string& text) {
  if (const auto known = patterns_.find(text); known != patterns_.end()) return known->second;
  require(patterns_.size() < max_patterns,
          fmt::format("is one more than the {} patterns allowed", max_patterns));
  RE2::Options options(RE2::Quiet);
  // RE2 fills what it is allowed with its cache, so all but the first few get little more than they need.
  std::shared_ptr<const RE2> compiled;
  for (int64_t memory = patterns_.size() < roomy_patterns ? max_pattern_bytes : min_pattern_bytes;;
       memory *= 2) {
    options.set_max_mem(memory);
    compiled = std::make_shared<const RE2>(in_re2_dialect(text), options);
    if (compiled->error_code() != RE2::ErrorPatternTooLarge || memory == max_pattern_bytes) break;
  }
  pattern_bytes_ += options.max_mem();
  require(pattern_bytes_ <= max_bytes_of_patterns, "takes the schema's patterns over their 64 MiB");
  if (!compiled->ok()) {
    refuse(fmt::format("{} is not in RE2's dialect, which has no lookaround or backreference: {}",
                       printable(text), printable(compiled->error())));
  }
  return patterns_[text] = [compiled](const std::string& subject, Walk& walk) {
    // At worst, RE2 runs every instruction on every byte.
    constexpr size_t instructions_per_step = 64;
    walk.spend(1 + subject.size() * static_cast<size_t>(compiled->ProgramSize()) / instructions_per_step);
    return RE2::PartialMatch(subject, *compiled);
  };
}

void Compiler::refuse(std::string_view why) const {
  throw std::invalid_argument(fmt::format("the schema's {} {}", printable(place_.keyword), why));
}

/// Takes away the rules that nothing leads to, until none are left or all that are left are in or past a
/// loop.
void Compiler::refuse_loops() const {
  std::map<const Rule*, size_t> ways_in;
  for (const Rule& rule : rules_) {
    for (const Rule* next : rule.in_place) ++ways_in[next];
  }
  std::vector<const Rule*> unreached;
  for (const Rule& rule : rules_) {
    if (!ways_in.contains(&rule)) unreached.push_back(&rule);
  }
  for (size_t done = 0; done < unreached.size(); ++done) {
    for (const Rule* next : unreached[done]->in_place) {
      if (--ways_in[next] == 0) unreached.push_back(next);
    }
  }
  if (unreached.size() < rules_.size())
    throw std::invalid_argument(
        "the schema's \"$ref\" leads back to itself without going into a property or an item");
}

}  // namespace json_schema

struct JsonSchema::Compiled {
  explicit Compiled(const json_schema::Json& document) : rules(json_schema::Compiler(document).rules()) {}

  std::deque<json_schema::Rule> rules;
};

JsonSchema::JsonSchema(std::string_view text)
    : compiled_(std::make_shared<const Compiled>(json_schema::parse(text, "the schema"))) {}

std::optional<std::string> JsonSchema::fault_in(std::string_view record) const {
  using namespace json_schema;
  try {
    const Json value = parse(record, "the record");
    Walk walk(base_steps + steps_per_byte * record.size());
    if (walk.meets(compiled_->rules.front(), value)) return std::nullopt;
    return walk.fault();
  } catch (const std::logic_error& error) {
    return error.what();
  }
}

}  // namespace tenantry
