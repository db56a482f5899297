// Values by whole name or stem, found in a time that does not grow with their number.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "tenancy/model.h"

namespace tenantry {

/// `T` is a set with `|=`, such as `bool` or `Rights`.
template <typename T>
class PatternMap {
 public:
  void add(const NamePattern& pattern, T value) {
    (pattern.is_stem ? stems_ : whole_)[pattern.text] |= value;
    if (!pattern.is_stem) return;
    const auto at = std::ranges::lower_bound(stem_lengths_, pattern.text.size());
    if (at == stem_lengths_.end() || *at != pattern.text.size())
      stem_lengths_.insert(at, pattern.text.size());
  }

  /// The union over the patterns that match.
  T of(std::string_view name) const {
    T value{};
    if (const auto found = whole_.empty() ? whole_.end() : whole_.find(name); found != whole_.end())
      value |= found->second;
    for (const size_t length : stem_lengths_) {
      if (length > name.size()) break;
      if (const auto found = stems_.find(name.substr(0, length)); found != stems_.end())
        value |= found->second;
    }
    return value;
  }

 private:
  TextMap<T> whole_;
  TextMap<T> stems_;
  std::vector<size_t> stem_lengths_;  // shortest first
};

}  // namespace tenantry
