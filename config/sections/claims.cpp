#include "config/sections/claims.h"

#include <fmt/core.h>

#include "tenancy/name_syntax.h"
#include "tenancy/ownership.h"

namespace tenantry {
namespace {

std::string reserved(std::string_view name) {
  return fmt::format("{} is reserved for Kafka or the proxy; remove it", printable(name));
}

}  // namespace

const Claims::Claim* Claims::add(TextMap<Claim>& claims, const std::string& key, Claim claim) {
  const auto [entry, is_new] = claims.emplace(key, std::move(claim));
  if (!is_new) return &entry->second;
  uncommitted_.emplace_back(&claims, key);
  return nullptr;
}

void Claims::roll_back() {
  for (const auto& [claims, key] : uncommitted_) claims->erase(key);
  uncommitted_.clear();
}

void Claims::add_prefix(const Namespace& space, const Place& place) {
  const std::string folded = fold_dots(space.prefix);
  if (is_reserved(Kind::topic, ClusterNameView(folded))) {
    report_->fault(place,
                   fmt::format(R"(namespace "{}" has the prefix "{}", which is reserved for Kafka or the )"
                               R"(proxy; set another "prefix")",
                               space.id(), space.prefix));
  }
  const Claim* other = add(prefixes_, folded, {space.id(), space.prefix, place});
  if (other == nullptr) {
    for (const Kind kind : all_kinds) check_stem(kind, kind == Kind::topic ? folded : space.prefix);
    return;
  }
  const std::string clash =
      other->text == space.prefix
          ? fmt::format(R"(have the same prefix "{}")", space.prefix)
          : fmt::format(R"(give the prefixes "{}" and "{}", which Kafka treats as the same)", space.prefix,
                        other->text);
  report_->fault(place,
                 fmt::format(R"(namespace "{}" and namespace "{}"{} {}; rename one, or set its "prefix")",
                             space.id(), other->space, other->place.aside_from(place), clash),
                 {tenant_in(other->space)});
}

void Claims::add_adopted(const Namespace& space, Kind kind, const NamePattern& pattern, const Place& place) {
  const Claim claim{space.id(), pattern.written(), place,
                    fmt::format(R"(adopted by namespace "{}")", space.id())};
  if (is_reserved(kind, ClusterNameView(pattern.text))) return report_->fault(place, reserved(claim.text));
  if (!pattern.is_stem) return add_whole(kind, claim);

  const std::string key = kind == Kind::topic ? fold_dots(pattern.text) : pattern.text;
  const Claim* other = add(stems_.at(static_cast<size_t>(kind)), key, claim);
  if (other == nullptr) return check_stem(kind, key);
  // One namespace may well have both `a.*` and `a_*`.
  if (other->space == claim.space && other->text != claim.text) return;
  const std::string alike = other->text == claim.text ? ""
                                                      : fmt::format(" as {}, which Kafka treats as the same",
                                                                    printable(other->text));
  report_->fault(place,
                 fmt::format("{} is already {}{}{}; keep one of them", printable(claim.text), other->how,
                             other->place.aside_from(place), alike),
                 {tenant_in(other->space)});
}

void Claims::add_pinned(const Namespace& space, const std::string& topic, const Place& place) {
  add_whole(Kind::topic, {space.id(), topic, place, fmt::format(R"(pinned by namespace "{}")", space.id())});
}

void Claims::add_ontology_topic(const Namespace& space, const Ontology& ontology, const std::string& topic,
                                const Place& place) {
  add_whole(Kind::topic, {space.id(), topic, place,
                          fmt::format(R"(a topic of ontology "{}/{}")", space.id(), ontology.name)});
}

void Claims::add_unowned(Kind kind, const std::string& name, const Place& place) {
  const TextMap<Claim>& pins = pins_.at(static_cast<size_t>(kind));
  const auto earlier = pins.find(name);
  if (is_reserved(kind, ClusterNameView(name)) || (earlier != pins.end() && earlier->second.space.empty()))
    return;
  add_whole(kind, {"", name, place, "kept from every namespace by the policy"});
}

void Claims::add_whole(Kind kind, const Claim& claim) {
  if (is_reserved(kind, ClusterNameView(claim.text)))
    return report_->fault(claim.place, reserved(claim.text));
  if (const Claim* other = add(pins_.at(static_cast<size_t>(kind)), claim.text, claim)) {
    report_->fault(claim.place,
                   fmt::format("{} is already {}{}; keep one of them", printable(claim.text), other->how,
                               other->place.aside_from(claim.place)),
                   {tenant_in(other->space)});
  }
}

void Claims::check_stem(Kind kind, const std::string& key) const {
  const TextMap<Claim>& stems = stems_.at(static_cast<size_t>(kind));
  const auto found_stem = stems.find(key);
  if (found_stem == stems.end()) return;
  const auto found_prefix = prefixes_.find(fold_dots(key));
  if (found_prefix == prefixes_.end()) return;
  const Claim& stem = found_stem->second;
  const Claim& prefix = found_prefix->second;
  if (prefix.space == stem.space || (kind != Kind::topic && prefix.text != key)) return;
  report_->fault(
      stem.place,
      fmt::format(R"(adopting {} would take all the names of namespace "{}"{}, whose prefix is )"
                  R"("{}"; adopt a longer stem, or whole names)",
                  printable(stem.text), prefix.space, prefix.place.aside_from(stem.place), prefix.text),
      {tenant_in(stem.space), tenant_in(prefix.space)});
}

}  // namespace tenantry
