#include "tenancy/rules/refusal_merger.h"

#include <algorithm>

#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

bool has_error(const Value& structure) {
  const Value* error = structure.find("ErrorCode");
  return error != nullptr && error->error() != ErrorCode::none;
}

}  // namespace

RefusalMerger::RefusalMerger(std::span<const RefusedEntry> refused) {
  const RefusedEntry* previous = nullptr;
  Run* run = nullptr;
  for (const RefusedEntry& entry : refused) {
    if (!entry.group) {
      run = &top_level_[&entry.entry.field()];
    } else if (previous == nullptr || previous->group != entry.group ||
               previous->position >= entry.position) {
      run = &by_group_.emplace(*entry.group, Run{})->second;
    }
    run->entries.push_back(&entry);
    previous = &entry;
  }
}

void RefusalMerger::merge_run(Run& run, Value& array, bool last) {
  if (run.next == run.entries.size()) return;
  Value::List merged;
  const auto add_refused_up_to = [&](auto is_due) {
    for (; run.next < run.entries.size() && is_due(*run.entries[run.next]); ++run.next)
      merged.push_back(run.entries[run.next]->entry);
  };
  for (Value& answered : array.edit_items()) {
    add_refused_up_to(
        [&](const RefusedEntry& refused) { return refused.position <= run.passed + merged.size(); });
    merged.push_back(std::move(answered));
  }
  add_refused_up_to([&](const RefusedEntry& /*refused*/) { return last; });
  run.passed += merged.size();
  array.edit_items() = std::move(merged);
}

void RefusalMerger::merge(const Value& response, Value& array, bool last) {
  if (has_error(response)) return;
  if (!by_group_.empty() && array.field().name == "Groups") {
    for (Value& group : array.edit_items()) {
      const auto run = by_group_.lower_bound(group["GroupId"].text());
      if (run == by_group_.end() || run->first != group["GroupId"].text() || has_error(group)) continue;
      merge_run(run->second, group[run->second.entries.front()->entry.field().name], true);
      by_group_.erase(run);
    }
  }
  if (const auto run = top_level_.find(&array.field()); run != top_level_.end())
    merge_run(run->second, array, last);
}

void RefusalMerger::merge(Value& response) {
  for (Value& member : response.edit_items()) {
    if (member.field().is_array) merge(response, member, true);
  }
}

void merge_refused(const Exchange& exchange, Value& response) {
  RefusalMerger(exchange.refused).merge(response);
}

}  // namespace tenantry
