// The keywords of JSON Schema that check one value by itself.
#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>

#include "base/text.h"
#include "jsonschema/formats.h"
#include "jsonschema/rules.h"

namespace tenantry::json_schema {
namespace {

/// Exact for every 64-bit integer too.
using Number = long double;

Number number_in(const Json& value) {
  return value.get<Number>();
}

bool is_integer(const Json& value) {
  return value.is_number() && std::floor(number_in(value)) == number_in(value);
}

const std::string& text_in(const Json& value) {
  return value.get_ref<const std::string&>();
}

Number count_in(Compiler& compiler, const Json& argument) {
  compiler.require(is_integer(argument) && number_in(argument) >= 0, "needs a whole number, 0 or more");
  return number_in(argument);
}

/// The same for values that are equal, such as 1 and 1.0, so that sets need no comparison of every pair.
void append_canonical(const Json& value, std::string& text) {
  if (value.is_structured()) {
    text += value.is_object() ? '{' : '[';
    for (auto part = value.begin(); part != value.end(); ++part) {
      if (value.is_object()) text += Json(part.key()).dump();
      append_canonical(*part, text);
      text += ',';
    }
    text += ']';
  } else if (value.is_number_float() && is_integer(value) && std::abs(number_in(value)) < 0x1p63L) {
    text += std::to_string(value.get<int64_t>());
  } else {
    text += value.dump();
  }
}

std::string canonical(const Json& value, Walk* walk = nullptr) {
  std::string text;
  append_canonical(value, text);
  if (walk != nullptr) walk->spend(1 + text.size() / (value.is_structured() ? 1 : bytes_per_step));
  return text;
}

Check type(const Use& use) {
  using Test = bool (*)(const Json&);
  static const std::map<std::string, Test> known{
      {"null", [](const Json& value) { return value.is_null(); }},
      {"boolean", [](const Json& value) { return value.is_boolean(); }},
      {"object", [](const Json& value) { return value.is_object(); }},
      {"array", [](const Json& value) { return value.is_array(); }},
      {"string", [](const Json& value) { return value.is_string(); }},
      {"number", [](const Json& value) { return value.is_number(); }},
      {"integer", is_integer}};
  constexpr std::string_view usage =
      "must be null, boolean, object, array, string, number or integer, or a list of them";
  use.compiler.require(!use.argument.is_object() && !use.argument.empty(), usage);
  std::set<Test> tests;
  std::string reason;
  for (const Json& name : use.argument) {
    use.compiler.require(name.is_string() && known.contains(text_in(name)), usage);
    if (tests.insert(known.at(text_in(name))).second)
      reason += (reason.empty() ? "must be of type " : " or ") + text_in(name);
  }
  return [tests, reason](const Json& value, Walk& walk) {
    return std::ranges::any_of(tests, [&](Test test) { return test(value); }) || walk.fail(reason);
  };
}

Check one_of_values(const Json& values, std::string_view reason) {
  std::set<std::string> allowed;
  for (const Json& value : values) allowed.insert(canonical(value));
  return [allowed, reason](const Json& value, Walk& walk) {
    return allowed.contains(canonical(value, &walk)) || walk.fail(reason);
  };
}

Check enumeration(const Use& use) {
  use.compiler.require(use.argument.is_array(), "must be an array");
  return one_of_values(use.argument, "must be one of the schema's enum");
}

Check constant(const Use& use) {
  return one_of_values(Json::array({use.argument}), "must be the schema's const");
}

template <bool is_upper, bool is_exclusive>
Check bound(const Use& use) {
  // In draft 4, the exclusive keyword is a flag on the plain one.
  if (is_exclusive && use.argument.is_boolean()) return nullptr;
  use.compiler.require(use.argument.is_number(), "must be a number");
  const Json* flag = use.beside(is_upper ? "exclusiveMaximum" : "exclusiveMinimum");
  const bool excludes = is_exclusive || (flag != nullptr && *flag == true);
  const std::string_view words =
      is_upper ? (excludes ? "less than" : "at most") : (excludes ? "more than" : "at least");
  return [excludes = excludes, limit = number_in(use.argument),
          reason = fmt::format("must be {} {}", words, use.argument.dump())](const Json& value, Walk& walk) {
    if (!value.is_number()) return true;
    const Number number = number_in(value);
    return (number == limit ? !excludes : (number < limit) == is_upper) || walk.fail(reason);
  };
}

/// A number's size as it was most likely written: 0.1 as a double is not a tenth.
struct Decimal {
  explicit Decimal(const Json& number) {
    if (!number.is_number_float()) {
      digits = static_cast<uint64_t>(std::abs(number_in(number)));
      return;
    }
    std::array<char, 32> buffer{};
    const auto shortest = std::to_chars(buffer.data(), buffer.data() + buffer.size(),
                                        std::abs(number.get<double>()), std::chars_format::scientific);
    std::string text(buffer.data(), shortest.ptr);
    std::erase(text, '.');
    size_t length = 0;
    digits = std::stoull(text, &length);
    exponent = std::stoi(text.substr(length + 1)) + 1 - static_cast<int>(length);
  }

  bool is_multiple_of(const Decimal& step) const {
    if (digits == 0) return true;
    uint64_t left = digits;
    for (int power = exponent; power < step.exponent; ++power, left /= 10) {
      if (left % 10 != 0) return false;
    }
    uint64_t divisor = step.digits / std::gcd(left, step.digits);
    for (int power = step.exponent; power < exponent && std::gcd(divisor, 10U) > 1; ++power)
      divisor /= std::gcd(divisor, 10U);
    return divisor == 1;
  }

  uint64_t digits = 0;
  int exponent = 0;
};

Check multiple_of(const Use& use) {
  use.compiler.require(use.argument.is_number() && number_in(use.argument) > 0, "must be a number above 0");
  return [step = Decimal(use.argument), reason = "must be a multiple of " + use.argument.dump()](
             const Json& value, Walk& walk) {
    return !value.is_number() || Decimal(value).is_multiple_of(step) || walk.fail(reason);
  };
}

template <bool is_upper, Json::value_t kind>
Check size_bound(const Use& use) {
  const std::string_view unit = kind == Json::value_t::string  ? "characters"
                                : kind == Json::value_t::array ? "items"
                                                               : "properties";
  const Number limit = count_in(use.compiler, use.argument);
  return [limit, reason = fmt::format("must have at {} {} {}", is_upper ? "most" : "least",
                                      use.argument.dump(), unit)](const Json& value, Walk& walk) {
    if (value.type() != kind) return true;
    auto size = static_cast<Number>(value.size());
    if (value.is_string()) {
      walk.spend(text_in(value).size() / bytes_per_step);
      size = static_cast<Number>(utf8::unchecked::distance(text_in(value).begin(), text_in(value).end()));
    }
    return (is_upper ? size <= limit : size >= limit) || walk.fail(reason);
  };
}

Check pattern(const Use& use) {
  use.compiler.require(use.argument.is_string(), "must be a string");
  return [matches = use.compiler.pattern(text_in(use.argument)),
          reason = "must match " + printable(text_in(use.argument))](const Json& value, Walk& walk) {
    return !value.is_string() || matches(text_in(value), walk) || walk.fail(reason);
  };
}

Check format(const Use& use) {
  use.compiler.require(use.argument.is_string(), "must be a string");
  if (!use.compiler.enforces("format")) return nullptr;
  const FormatCheck has_format = find_format(text_in(use.argument));
  use.compiler.require(has_format != nullptr,
                       printable(text_in(use.argument)) + " cannot be enforced; remove it, or use a pattern");
  return
      [has_format, reason = "must have the format " + text_in(use.argument)](const Json& value, Walk& walk) {
        if (!value.is_string()) return true;
        walk.spend(text_in(value).size());
        return has_format(text_in(value)) || walk.fail(reason);
      };
}

Check unique_items(const Use& use) {
  use.compiler.require(use.argument.is_boolean(), "must be true or false");
  if (!use.argument.get<bool>()) return nullptr;
  return [](const Json& value, Walk& walk) {
    std::set<std::string> seen;
    return !value.is_array() || std::ranges::all_of(value, [&](const Json& item) {
      return seen.insert(canonical(item, &walk)).second;
    }) || walk.fail("must not repeat an item");
  };
}

}  // namespace

const Keywords& value_keywords() {
  using Kind = Json::value_t;
  static const Keywords keywords{
      {"type", type},
      {"enum", enumeration},
      {"const", constant},
      {"minimum", bound<false, false>},
      {"maximum", bound<true, false>},
      {"exclusiveMinimum", bound<false, true>},
      {"exclusiveMaximum", bound<true, true>},
      {"multipleOf", multiple_of},
      {"minLength", size_bound<false, Kind::string>},
      {"maxLength", size_bound<true, Kind::string>},
      {"minItems", size_bound<false, Kind::array>},
      {"maxItems", size_bound<true, Kind::array>},
      {"minProperties", size_bound<false, Kind::object>},
      {"maxProperties", size_bound<true, Kind::object>},
      {"pattern", pattern},
      {"format", format},
      {"uniqueItems", unique_items},
  };
  return keywords;
}

}  // namespace tenantry::json_schema
