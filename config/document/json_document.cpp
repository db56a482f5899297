#include "config/document/json_document.h"

#include <nlohmann/json.hpp>

namespace tenantry {
namespace {

constexpr int deepest = 6;  // no key of a policy lies deeper

void convert(const nlohmann::json& from, Node& node, int depth) {
  if (depth > deepest) {
    node.value = Node::Other{"something nested this deeply"};
  } else if (from.is_object()) {
    for (const auto& [key, value] : from.get_ref<const nlohmann::json::object_t&>()) {
      if (!value.is_null()) convert(value, node.children.emplace_back(Node{key}), depth + 1);
    }
  } else if (from.is_array()) {
    node.value = Node::List{};
    for (const nlohmann::json& item : from)
      convert(item, node.children.emplace_back(Node{node.key}), depth + 1);
  } else if (from.is_string()) {
    node.value = from.get<std::string>();
  } else if (from.is_boolean()) {
    node.value = from.get<bool>();
  } else if (from.is_number_unsigned() && from.get<uint64_t>() > INT64_MAX) {
    node.value = Node::Other{"a number this large"};
  } else if (from.is_number_integer()) {
    node.value = from.get<int64_t>();
  } else {
    node.value = Node::Other{from.is_null() ? "null" : "a number with a fraction or exponent"};
  }
}

}  // namespace

std::optional<Node> parse_json_object(std::string_view text, std::string key, Report& report) {
  const nlohmann::json object = nlohmann::json::parse(text, nullptr, false);
  if (!object.is_object()) {
    report.fault({}, "this is not a JSON object");
    return std::nullopt;
  }
  Node root{std::move(key)};
  convert(object, root, 0);
  return root;
}

}  // namespace tenantry
