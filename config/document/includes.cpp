#include "config/document/includes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "config/document/files.h"

namespace tenantry {
namespace {

namespace fs = std::filesystem;

fs::path identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path identity = fs::canonical(path, error);
  return error ? path : identity;
}

}  // namespace

struct Documents::Visits {
  std::vector<fs::path> open;  // from the first file down to the one being read
  std::set<fs::path> seen;
};

Documents::Documents(const fs::path& file, Report& report)
    : report_(&report), start_{&report.add_file(file)} {
  Visits visits;
  read(*start_.file, start_, visits);
}

Documents::Documents(std::string_view text, const fs::path& name, Report& report)
    : report_(&report), start_{&report.add_file(name)} {
  Visits visits{.open = {name}};
  parse(text, *start_.file, visits);
}

Documents::Documents(const std::vector<SentFile>& files, Report& report) : report_(&report) {
  Visits visits;
  for (const SentFile& text : files) {
    const PolicyFile& file = report.add_file(text.name);
    if (start_.file == nullptr) start_ = {&file};
    parse(text.toml, file, visits);
  }
}

void Documents::read(const PolicyFile& file, const Place& named_at, Visits& visits) {
  const fs::path identity = identity_of(file.path);
  if (!visits.seen.insert(identity).second) return;
  const FileText contents = read_text_file(file.path);
  if (!contents.text) {
    report_->fault_in_reading(
        named_at, fmt::format("cannot read {}: {}", printable(file.path.native()), contents.error));
    return;
  }
  visits.open.push_back(identity);
  parse(*contents.text, file, visits);
  visits.open.pop_back();
}

void Documents::parse(std::string_view text, const PolicyFile& file, Visits& visits) {
  std::optional<Node> document = parse_document(text, file, *report_);
  if (!document) return;

  const Setting root(&roots_.emplace_back(std::move(*document)), *report_);
  root.is_table_of("the policy", {"include", "cluster", "listener", "defaults", "listing", "namespace",
                                  "client", "server", "limits", "audit", "oauth", "admin", "state",
                                  "operator", "unowned", "tenant", "usage", "team", "schema_registry"});
  if (report_->is_sealed()) return;
  for (const Setting& pattern : root["include"].items()) include(pattern, visits);
}

void Documents::include(const Setting& pattern, Visits& visits) {
  const std::optional<fs::path> path = pattern.path();
  if (!path) return;
  const std::string written = *pattern.text();
  // A file whose name has brackets would, as a pattern, silently match nothing.
  std::error_code ignored;
  const bool is_glob = has_wildcards(written) && !fs::exists(*path, ignored);
  std::optional<std::vector<fs::path>> matches = std::vector{*path};
  if (is_glob) {
    const fs::path glob =
        fs::path(escape_wildcards(pattern.place().file->path.parent_path().native())) / written;
    report_->add_source(glob);
    matches = expand_wildcards(glob);
  }
  if (!matches) {
    report_->fault_in_reading(pattern.place(), fmt::format("cannot list the files that match {}; check the "
                                                           "directory's permissions",
                                                           printable(written)));
    return;
  }
  for (const fs::path& match : *matches) {
    const fs::path identity = identity_of(match);
    if (is_glob && identity == visits.open.back()) continue;
    if (std::ranges::find(visits.open, identity) != visits.open.end()) {
      pattern.fault(fmt::format("including {} here makes a cycle; remove one of the includes that lead to it",
                                printable(match.native())));
    } else {
      read(report_->add_file(match), pattern.place(), visits);
    }
  }
}

Setting Documents::first(std::string_view key) const {
  for (const Node& root : roots_) {
    if (const Setting table = Setting(&root, *report_)[key]) return table;
  }
  return {nullptr, *report_};
}

Setting Documents::single(std::string_view key) const {
  const Setting kept = first(key);
  for (const Node& root : roots_) {
    const Setting table = Setting(&root, *report_)[key];
    if (!table || &table.node() == &kept.node()) continue;
    table.fault_in_key(fmt::format("[{}] is already given at {}; keep it in one file", key,
                                   kept.key_place().seen_from(table.key_place())));
  }
  return kept;
}

std::vector<Setting> Documents::named(std::string_view key) const {
  std::vector<Setting> tables;
  TextMap<Place> places;
  for (const Node& root : roots_) {
    const Setting group = Setting(&root, *report_)[key];
    if (group.is<Node::List>()) {
      report_->fault_in_reading(group.key_place(),
                                fmt::format("each {0} needs a name; write [{0}.\"NAME\"], not [[{0}]]", key));
      continue;
    }
    for (const Setting& table : group.entries()) {
      const auto [first, is_new] = places.emplace(table.key(), table.key_place());
      if (is_new) {
        tables.push_back(table);
      } else {
        table.fault_in_key(fmt::format("{} {} is already declared at {}; keep it in one file", key,
                                       printable(table.key()), first->second.seen_from(table.key_place())));
      }
    }
  }
  return tables;
}

std::vector<Setting> Documents::repeated(std::string_view key) const {
  std::vector<Setting> tables;
  for (const Node& root : roots_) {
    const std::vector<Setting> items = Setting(&root, *report_)[key].items();
    tables.insert(tables.end(), items.begin(), items.end());
  }
  return tables;
}

}  // namespace tenantry
