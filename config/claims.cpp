#include "config/claims.h"

#include <fmt/core.h>

#include "tenancy/ownership.h"

namespace tenantry {

void Claims::add_prefix(const Namespace& space, const Place& place) {
  const std::string folded = fold_dots(space.prefix);
  if (is_reserved(Kind::topic, folded)) {
    report_->fault(place,
                   fmt::format(R"(namespace "{}" has the prefix "{}", which is reserved for Kafka or the )"
                               R"(proxy; set another "prefix")",
                               space.id(), space.prefix));
  }
  const auto [entry, is_new] = prefixes_.emplace(folded, Claim{space.id(), space.prefix, place});
  if (is_new) return;
  const Claim& other = entry->second;
  const std::string clash =
      other.text == space.prefix
          ? fmt::format(R"(have the same prefix "{}")", space.prefix)
          : fmt::format(R"(give the prefixes "{}" and "{}", which Kafka treats as the same)", space.prefix,
                        other.text);
  report_->fault(place,
                 fmt::format(R"(namespace "{}" and namespace "{}" ({}) {}; rename one, or set its "prefix")",
                             space.id(), other.space, other.place.seen_from(place), clash));
}

void Claims::add_adopted(const Namespace& space, Kind kind, const NamePattern& pattern, const Place& place) {
  const std::string written = pattern.is_stem ? pattern.text + '*' : pattern.text;
  if (is_reserved(kind, pattern.text)) {
    report_->fault(place,
                   fmt::format("{} is reserved for Kafka or the proxy; remove it", printable(written)));
    return;
  }
  TextMap<Claim>& claims = (pattern.is_stem ? stems_ : pins_).at(static_cast<size_t>(kind));
  const std::string key = pattern.is_stem && kind == Kind::topic ? fold_dots(pattern.text) : pattern.text;
  const auto [entry, is_new] = claims.emplace(key, Claim{space.id(), written, place});
  const Claim& other = entry->second;
  // One namespace may well have both `a.*` and `a_*`.
  if (is_new || (other.space == space.id() && other.text != written)) return;
  const std::string alike =
      other.text == written ? ""
                            : fmt::format(" as {}, which Kafka treats as the same", printable(other.text));
  report_->fault(place, fmt::format(R"({} is already adopted by namespace "{}" ({}){}; keep one of them)",
                                    printable(written), other.space, other.place.seen_from(place), alike));
}

void Claims::check_stems_against_prefixes() const {
  for (const Kind kind : all_kinds) {
    for (const auto& [key, stem] : stems_.at(static_cast<size_t>(kind))) {
      const auto found = prefixes_.find(fold_dots(key));
      if (found == prefixes_.end()) continue;
      const Claim& prefix = found->second;
      if (prefix.space == stem.space || (kind != Kind::topic && prefix.text != key)) continue;
      report_->fault(
          stem.place,
          fmt::format(R"(adopting {} would take all the names of namespace "{}" ({}), whose prefix is )"
                      R"("{}"; adopt a longer stem, or whole names)",
                      printable(stem.text), prefix.space, prefix.place.seen_from(stem.place), prefix.text));
    }
  }
}

}  // namespace tenantry
