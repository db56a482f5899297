#include <avro.h>
#include <utf8.h>

#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "decoder/formats.h"

namespace tenantry::decoder {
namespace {

using OrderedJson = nlohmann::ordered_json;
using AvroSchema = std::shared_ptr<avro_obj_t>;

void require_avro(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what + ": " + avro_strerror());
}

/// The library takes named types only from the same text, so each schema becomes a field of one record.
AvroSchema parse_as_fields(std::span<const Schema> schemas) {
  std::string text = R"({"type":"record","name":"tenantry_references","fields":[)";
  for (size_t index = 0; index < schemas.size(); ++index) {
    text.append(index > 0 ? "," : "").append(R"({"name":"f)").append(std::to_string(index));
    text.append(R"(","type":)").append(schemas[index].text).append("}");
  }
  text += "]}";
  avro_schema_t parsed = nullptr;
  if (avro_schema_from_json_length(text.data(), text.size(), &parsed) != 0) return nullptr;
  return {parsed, avro_schema_decref};
}

template <typename Scalar>
Scalar scalar_in(const avro_value_t& value, int (*get)(const avro_value_iface_t*, const void*, Scalar*)) {
  Scalar scalar{};
  require_avro(get(value.iface, value.self, &scalar) == 0, "it cannot be read");
  return scalar;
}

template <typename Byte>
std::string_view bytes_in(const avro_value_t& value,
                          int (*get)(const avro_value_iface_t*, const void*, const Byte**, size_t*)) {
  const Byte* bytes = nullptr;
  size_t size = 0;
  require_avro(get(value.iface, value.self, &bytes, &size) == 0, "it cannot be read");
  return {static_cast<const char*>(bytes), size};
}

/// Avro's JSON gives each byte as the character of that number.
std::string as_characters(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) utf8::append(static_cast<unsigned char>(byte), std::back_inserter(text));
  return text;
}

OrderedJson json_of_number(double number) {
  return std::isfinite(number) ? OrderedJson(number) : OrderedJson(std::to_string(number));
}

/// The library's own avro_value_to_json ends text and bytes at their first zero.
OrderedJson json_of(const avro_value_t& value) {
  const avro_value_iface_t& type = *value.iface;
  switch (avro_value_get_type(&value)) {
    case AVRO_NULL: return nullptr;
    case AVRO_BOOLEAN: return scalar_in(value, type.get_boolean) != 0;
    case AVRO_INT32: return scalar_in(value, type.get_int);
    case AVRO_INT64: return scalar_in(value, type.get_long);
    case AVRO_FLOAT: return json_of_number(scalar_in(value, type.get_float));
    case AVRO_DOUBLE: return json_of_number(scalar_in(value, type.get_double));
    case AVRO_BYTES: return as_characters(bytes_in(value, type.get_bytes));
    case AVRO_FIXED: return as_characters(bytes_in(value, type.get_fixed));
    case AVRO_UNION: return json_of(scalar_in(value, type.get_current_branch));
    case AVRO_STRING: {
      const std::string_view terminated = bytes_in(value, type.get_string);
      return terminated.substr(0, terminated.size() - 1);
    }
    case AVRO_ENUM: {
      avro_schema_t symbols = avro_value_get_schema(&value);
      const int index = scalar_in(value, type.get_enum);
      if (index < 0 || index >= avro_schema_enum_number_of_symbols(symbols))
        throw std::runtime_error("it has a symbol that its schema lacks");
      return avro_schema_enum_get(symbols, index);
    }
    default: break;
  }
  const bool is_list = avro_value_get_type(&value) == AVRO_ARRAY;
  OrderedJson members = is_list ? OrderedJson::array() : OrderedJson::object();
  for (size_t index = 0; index < scalar_in(value, type.get_size); ++index) {
    avro_value_t member{};
    const char* name = nullptr;
    require_avro(avro_value_get_by_index(&value, index, &member, &name) == 0, "it cannot be read");
    (is_list ? members.emplace_back() : members[name]) = json_of(member);
  }
  return members;
}

}  // namespace

Decode avro_decoder(const std::vector<Schema>& schemas) {
  // Some serializers write out the types that they also refer to.
  AvroSchema all = parse_as_fields(std::span(schemas).last(1));
  if (!all) all = parse_as_fields(schemas);
  avro_value_iface_t* made = all ? avro_generic_class_from_schema(all.get()) : nullptr;
  require_avro(made != nullptr, "the schema cannot be read");
  const std::shared_ptr<avro_value_iface_t> type(
      made, [](avro_value_iface_t* iface) { avro_value_iface_decref(iface); });
  return [type, last = avro_schema_record_size(all.get()) - 1](std::string_view payload) {
    avro_value_t fields{};
    require_avro(avro_generic_value_new(type.get(), &fields) == 0, "it cannot be held");
    const std::unique_ptr<avro_value_t, decltype(&avro_value_decref)> owner(&fields, avro_value_decref);
    avro_value_t value{};
    require_avro(avro_value_get_by_index(&fields, last, &value, nullptr) == 0, "it cannot be held");
    const std::unique_ptr<avro_reader_t_, decltype(&avro_reader_free)> reader(
        avro_reader_memory(payload.data(), static_cast<int64_t>(payload.size())), avro_reader_free);
    require_avro(reader && avro_value_read(reader.get(), &value) == 0, "it does not fit its schema");
    if (avro_skip(reader.get(), 1) == 0) throw std::runtime_error("it is longer than its schema describes");
    return json_of(value).dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
  };
}

}  // namespace tenantry::decoder
