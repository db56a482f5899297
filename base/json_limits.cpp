#include "base/json_limits.h"

#include <nlohmann/json.hpp>

namespace tenantry {
namespace {

/// Not the parser's own callback, with which an array of objects takes quadratic time.
class LimitChecker final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit LimitChecker(const JsonLimits& limits) : limits_(limits) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*name*/) override {
    return require(++keys_ <= limits_.keys, JsonExcess::keys) && count();
  }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  JsonExcess excess = JsonExcess::none;

 private:
  bool require(bool holds, JsonExcess otherwise) {
    if (!holds) excess = otherwise;
    return holds;
  }
  bool count() { return require(++values_ <= limits_.values, JsonExcess::values); }
  bool enter() { return require(++depth_ <= limits_.depth, JsonExcess::depth) && count(); }
  bool leave() {
    --depth_;
    return true;
  }

  JsonLimits limits_;
  size_t depth_ = 0;
  size_t values_ = 0;
  size_t keys_ = 0;
};

}  // namespace

JsonExcess find_json_excess(std::string_view text, const JsonLimits& limits) {
  LimitChecker checker(limits);
  nlohmann::json::sax_parse(text, &checker);
  return checker.excess;
}

}  // namespace tenantry
