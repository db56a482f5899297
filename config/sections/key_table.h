// A table of the keys of one kind of object. policy_keys.cpp has the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "config/document/setting.h"

namespace tenantry {

class Namespaces;

/// With no flag, a key may be in a file or set live, and only the platform's operators may set it. While it
/// is set, a tenant's operators cannot delete the object either, since making it again would shed the key.
enum KeyFlag : uint8_t {
  tenant_may_set = 1,
  tenant_may_delete = 2,  // it is no limit, so the object may go while the key is set
  names_object = 4,       // given when the object is made, and never changed
  only_in_files = 8,      // live, it has routes of its own or cannot be set
  revocable = 16,         // a shorter list, or false, only takes access away
};

/// How a key's value is read and written.
template <typename Object>
struct ValueCodec {
  /// Called only for a key that is given.
  std::function<void(const Setting&, Object&, Namespaces&)> read;
  /// A value that `read` takes, or null for none.
  std::function<Json(const Object&)> write;
  /// For an export, where JSON cannot say it.
  std::function<std::string(const Object&)> write_toml{};
};

template <typename Object>
struct PolicyKey {
  std::string_view name;
  ValueCodec<Object> codec;
  unsigned flags = 0;

  bool has(unsigned any_of) const { return (flags & any_of) != 0; }
  bool differs(const Object& one, const Object& other) const {
    return codec.write(one) != codec.write(other);
  }
};

/// Whether `asked` is a list with nothing that `held` lacks.
inline bool is_sublist(const Json& asked, const Json& held) {
  return asked.is_array() && std::all_of(asked.begin(), asked.end(), [&](const Json& one) {
           return std::find(held.begin(), held.end(), one) != held.end();
         });
}

/// Below, `blank` is the object as it would be with no key given but those that name it.
template <typename Object>
class KeyTable {
 public:
  KeyTable(std::initializer_list<PolicyKey<Object>> rows)
      : rows_(rows), file_names_(names_without(0)), live_names_(names_without(only_in_files)) {}

  const std::vector<PolicyKey<Object>>& rows() const { return rows_; }
  const PolicyKey<Object>* find(std::string_view name) const {
    const auto found = std::ranges::find(rows_, name, &PolicyKey<Object>::name);
    return found == rows_.end() ? nullptr : &*found;
  }
  std::vector<std::string_view> names_without(unsigned flags) const {
    std::vector<std::string_view> names;
    for (const PolicyKey<Object>& row : rows_) {
      if (!row.has(flags)) names.push_back(row.name);
    }
    return names;
  }

  /// Reads in the order of the rows, and reports unknown keys. False unless it is a table; `where` names it.
  bool read(const Setting& table, std::string_view where, Object& object, Namespaces& spaces) const {
    if (!table || !table.is_table_of(where, table.is_live() ? live_names_ : file_names_)) return false;
    for (const PolicyKey<Object>& row : rows_) {
      const Setting value = table[row.name];
      if (value && !(table.is_live() && row.has(only_in_files))) row.codec.read(value, object, spaces);
    }
    return true;
  }

  /// The keys that can be set live, after the members of `start`.
  Json to_json(const Object& object, Json start = Json::object()) const {
    for (const PolicyKey<Object>& row : rows_) {
      if (!row.has(only_in_files)) start[std::string(row.name)] = row.codec.write(object);
    }
    return start;
  }

  /// The keys as the state keeps them. An empty list or table, or a false, that says nothing is left out,
  /// since a replica that does not know the key would drop the whole object for it.
  std::string to_record(Json keys, const Object& blank) const {
    for (const PolicyKey<Object>& row : rows_) {
      const auto given = keys.find(std::string(row.name));
      if (given == keys.end() || row.has(only_in_files)) continue;
      const bool is_nothing = given->is_structured() ? given->empty() : *given == false;
      if (is_nothing && *given == row.codec.write(blank)) keys.erase(given);
    }
    return text_of(keys);
  }

  /// The first live key that differs and has none of the flags; empty if there is none.
  std::string_view first_change(const Object& before, const Object& after, unsigned unless) const {
    const auto found = std::ranges::find_if(rows_, [&](const PolicyKey<Object>& row) {
      return !row.has(unless | only_in_files) && row.differs(before, after);
    });
    return found == rows_.end() ? std::string_view() : found->name;
  }

  /// Whether a merge patch has keys, and each either takes access away or changes nothing.
  bool only_revokes(const Object& object, const Json& patch) const {
    for (const auto& item : patch.items()) {
      const PolicyKey<Object>* row = find(item.key());
      if (row == nullptr || row->has(only_in_files | names_object)) return false;
      const Json held = row->codec.write(object);
      const Json asked = item.value().is_null() && row->has(revocable) ? row->codec.write({}) : item.value();
      if (asked != held && !(row->has(revocable) && (asked == false || is_sublist(asked, held))))
        return false;
    }
    return !patch.empty();
  }

 private:
  std::vector<PolicyKey<Object>> rows_;
  std::vector<std::string_view> file_names_;
  std::vector<std::string_view> live_names_;
};

}  // namespace tenantry
