// Typed access to a policy's values. What does not fit is reported, and reads as absent.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document/document.h"

namespace tenantry {

using Words = std::initializer_list<std::string_view>;

/// The words in quotes, with commas between them.
std::string list_words(std::span<const std::string_view> words);

/// With no spaces around the pieces, and no empty one.
std::vector<std::string> split_at_commas(std::string_view text);

/// A value that may be absent. No message quotes a value of the wrong type, since it could be a secret.
class Setting {
 public:
  Setting(const Node* node, Report& report) : node_(node), report_(&report) {}

  explicit operator bool() const { return node_ != nullptr; }
  template <typename T>
  bool is() const {
    return node_ != nullptr && std::holds_alternative<T>(node_->value);
  }
  Report& report() const { return *report_; }

  // These need a value that is present.
  const std::string& key() const { return node_->key; }
  const Place& key_place() const { return node_->key_place; }
  const Place& place() const { return node_->place; }
  bool is_live() const { return place().is_live(); }
  /// The policy file that holds the value; empty in a live change.
  std::string file_name() const { return is_live() ? "" : place().file->path.string(); }
  const Node& node() const { return *node_; }
  void fault(std::string message) const { report_->fault(place(), std::move(message)); }
  void fault_in_key(std::string message) const { report_->fault(key_place(), std::move(message)); }

  /// Whether this is a table. Reports each key that is not among `known`; `where` names the table.
  bool is_table_of(std::string_view where, std::span<const std::string_view> known) const;
  bool is_table_of(std::string_view where, Words known) const {
    return is_table_of(where, std::span<const std::string_view>(known));
  }
  Setting operator[](std::string_view key) const;
  /// As `[]`, but absence is a fault that shows `example` as the value.
  Setting require(std::string_view key, std::string_view example) const;
  /// The members of a table whose keys are the user's own.
  std::vector<Setting> entries() const;
  /// The items of a list. A lone value counts as a list of one.
  std::vector<Setting> items() const;

  std::optional<std::string> text() const;
  std::optional<std::string> nonempty_text() const;
  /// The text cut at commas, with no spaces around the pieces.
  std::vector<std::string> comma_separated() const;
  std::optional<int64_t> integer(int64_t min, int64_t max = std::numeric_limits<int64_t>::max()) const;
  /// Bytes, as a number or as text with a unit.
  std::optional<int64_t> size(int64_t min, int64_t max = std::numeric_limits<int64_t>::max()) const;
  std::optional<bool> boolean() const;
  std::optional<std::chrono::sys_seconds> time() const;
  /// The option that the value equals, whatever its case.
  std::optional<std::string_view> choice(std::span<const std::string_view> options) const;
  std::optional<std::string_view> choice(std::span<const std::string_view> options,
                                         std::string_view word) const;

  /// A path, taken from the directory of the file that names it.
  std::optional<std::filesystem::path> path() const;
  /// The text of the file that the value names, which becomes a source of the policy.
  std::optional<std::string> file_text() const;

 private:
  template <typename T>
  std::optional<T> get(std::string_view wanted) const;

  const Node* node_;
  Report* report_;
};

}  // namespace tenantry
