#include "config/document/setting.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.h"
#include "base/units.h"
#include "config/document/files.h"

namespace tenantry {
namespace {

std::string_view describe_type(const Node& node) {
  if (const auto* other = std::get_if<Node::Other>(&node.value)) return other->description;
  constexpr std::array<std::string_view, 6> types{"a table",  "a list",        "text in quotes",
                                                  "a number", "true or false", "a date"};
  return types.at(node.value.index());
}

}  // namespace

std::string list_words(std::span<const std::string_view> words) {
  std::string list;
  for (const std::string_view word : words) list += (list.empty() ? "" : ", ") + printable(word);
  return list;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> pieces;
  boost::split(pieces, text, [](char c) { return c == ','; });
  for (std::string& piece : pieces) boost::trim(piece);
  std::erase(pieces, "");
  return pieces;
}

template <typename T>
std::optional<T> Setting::get(std::string_view wanted) const {
  if (node_ == nullptr) return std::nullopt;
  if (const T* value = std::get_if<T>(&node_->value)) return *value;
  fault(fmt::format("{} must be {}, not {}", printable(key()), wanted, describe_type(*node_)));
  return std::nullopt;
}

bool Setting::is_table_of(std::string_view where, std::span<const std::string_view> known) const {
  if (!is<Node::Table>()) {
    if (node_ != nullptr) get<Node::Table>("a table with keys among " + list_words(known));
    return false;
  }
  for (const Node& child : node_->children) {
    if (std::ranges::find(known, child.key) != known.end()) continue;
    const std::string advice = child.key == "include" && !is_live()
                                   ? "move it above the first table"
                                   : "the keys here are " + list_words(known);
    report_->fault(child.key_place, fmt::format("unknown key {} in {}{}", printable(child.key), where,
                                                report_->suggest(child.key, known, advice)));
  }
  return true;
}

Setting Setting::operator[](std::string_view key) const {
  if (!is<Node::Table>()) return {nullptr, *report_};
  const auto found = std::ranges::find(node_->children, key, &Node::key);
  return {found == node_->children.end() ? nullptr : &*found, *report_};
}

Setting Setting::require(std::string_view key, std::string_view example) const {
  const Setting field = (*this)[key];
  if (field || !is<Node::Table>()) return field;
  fault(fmt::format("{} has no \"{}\"; add {} = {}", printable(node_->key), key, key, example));
  return field;
}

std::vector<Setting> Setting::entries() const {
  std::vector<Setting> fields;
  if (!get<Node::Table>("a table")) return fields;
  fields.reserve(node_->children.size());
  for (const Node& child : node_->children) fields.emplace_back(&child, *report_);
  return fields;
}

std::vector<Setting> Setting::items() const {
  if (node_ == nullptr) return {};
  if (!is<Node::List>()) return {*this};
  std::vector<Setting> fields;
  fields.reserve(node_->children.size());
  for (const Node& child : node_->children) fields.emplace_back(&child, *report_);
  return fields;
}

std::optional<std::string> Setting::text() const {
  return get<std::string>("text in quotes");
}

std::optional<std::string> Setting::nonempty_text() const {
  std::optional<std::string> value = text();
  if (!value || !value->empty()) return value;
  fault(fmt::format("{} is empty; give it a value", printable(key())));
  return std::nullopt;
}

std::vector<std::string> Setting::comma_separated() const {
  const std::optional<std::string> whole = text();
  if (!whole) return {};
  std::vector<std::string> pieces = split_at_commas(*whole);
  if (pieces.empty()) fault(fmt::format("{} is empty; give it a value", printable(key())));
  return pieces;
}

std::optional<int64_t> Setting::integer(int64_t min, int64_t max) const {
  const std::optional<int64_t> value = get<int64_t>("a whole number");
  if (!value || (*value >= min && *value <= max)) return value;
  fault(fmt::format("{} is {}; it must be at {} {}", printable(key()), *value,
                    *value < min ? "least" : "most", *value < min ? min : max));
  return std::nullopt;
}

std::optional<int64_t> Setting::size(int64_t min, int64_t max) const {
  if (!is<std::string>()) return integer(min, max);
  const auto& written = std::get<std::string>(node_->value);
  const std::optional<int64_t> bytes = parse_size(written);
  if (!bytes) {
    fault(fmt::format("{} {}", printable(key()), size_fault(written)));
  } else if (*bytes < min || *bytes > max) {
    fault(fmt::format("{} is {}; it must be at {} {}", printable(key()), printable(written),
                      *bytes < min ? "least" : "most", format_size(*bytes < min ? min : max)));
  } else {
    return bytes;
  }
  return std::nullopt;
}

std::optional<bool> Setting::boolean() const {
  return get<bool>("true or false");
}

std::optional<std::chrono::sys_seconds> Setting::time() const {
  return get<std::chrono::sys_seconds>("a date such as 2027-01-31 or 2027-01-31T12:00:00Z");
}

std::optional<std::string_view> Setting::choice(std::span<const std::string_view> options) const {
  const std::optional<std::string> word = text();
  return word ? choice(options, *word) : std::nullopt;
}

std::optional<std::string_view> Setting::choice(std::span<const std::string_view> options,
                                                std::string_view word) const {
  const auto found = std::ranges::find(options, lower_case(word), lower_case);
  if (found != options.end()) return *found;
  fault(fmt::format("unknown value {} for {}{}", printable(word), printable(key()),
                    report_->suggest(word, options, "the values are " + list_words(options))));
  return std::nullopt;
}

std::optional<std::filesystem::path> Setting::path() const {
  const std::optional<std::string> name = nonempty_text();
  if (!name) return std::nullopt;
  if (is_live()) {
    fault(fmt::format("{} names a file, which only a policy file may do", printable(key())));
    return std::nullopt;
  }
  // Messages quote paths, so a key that was pasted in place of its file's name must stop here.
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (std::ranges::any_of(*name, is_control) || name->find("-----") != std::string::npos) {
    fault(fmt::format("{} must be the path of a file, not its contents", printable(key())));
    return std::nullopt;
  }
  return place().file->path.parent_path() / *name;
}

std::optional<std::string> Setting::file_text() const {
  const std::optional<std::filesystem::path> name = path();
  if (!name) return std::nullopt;
  if (report_->is_sealed()) {
    fault(fmt::format("{} names a file, which the proxy does not open for a plan; use `tenantry policy plan`",
                      printable(key())));
    return std::nullopt;
  }
  report_->add_source(*name);
  FileText file = read_text_file(*name);
  if (!file.text) fault(fmt::format("cannot read {}: {}", printable(name->native()), file.error));
  return std::move(file.text);
}

}  // namespace tenantry
