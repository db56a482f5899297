#include "control/policy/orphans.h"

#include <algorithm>

namespace tenantry {
namespace {

constexpr std::string_view mark_lead = "orphan/";

std::string mark_of(const std::string& record) {
  return std::string(mark_lead) + record;
}

Keys marks_in(const State& state) {
  Keys marks;
  for (auto note = state.notes->lower_bound(mark_lead);
       note != state.notes->end() && note->first.starts_with(mark_lead); ++note)
    marks.insert(note->first.substr(mark_lead.size()));
  return marks;
}

struct Records {
  Keys in_force;
  Keys orphaned;
};

/// A live client or namespace that is left out for a fault has not been dropped.
Records sort_records(const EffectiveConfig& effective) {
  const Overlay& overlay = *effective.state->overlay;
  const auto has_client = [&](const std::string& holder) {
    const std::string login = holder.substr(holder.find('/') + 1);
    const Client* client = effective.declared->find_client(login);
    return client != nullptr ? holder_of(*client) == holder : overlay.clients.contains(login);
  };
  const auto has_namespace = [&](const std::string& target) {
    const std::string id = target.substr(0, target.find('/', target.find('/') + 1));
    return id.ends_with('*') || effective.declared->find_namespace(id) != nullptr ||
           overlay.namespaces.contains(id);
  };
  Records records;
  for (const auto& [name, object] : overlay.tokens)
    (has_client(name.first) ? records.in_force : records.orphaned)
        .insert(key::token(name.first, name.second));
  for (const auto& [name, object] : overlay.grants) {
    (has_client(name.first) && has_namespace(name.second) ? records.in_force : records.orphaned)
        .insert(key::grant(name.first, name.second));
  }
  return records;
}

}  // namespace

Keys marked_in_force(const EffectiveConfig& effective) {
  Keys marks = marks_in(*effective.state);
  if (marks.empty()) return marks;
  const Keys in_force = sort_records(effective).in_force;
  std::erase_if(marks, [&](const std::string& record) { return !in_force.contains(record); });
  return marks;
}

void Orphans::follow(const EffectiveConfig* before, const EffectiveConfig& after, bool is_first) {
  const Records was = before != nullptr ? sort_records(*before) : Records{};
  const Records is = sort_records(after);
  const Keys marks = marks_in(*after.state);
  for (const std::string& record : is.in_force) {
    if (was.in_force.contains(record)) continue;
    suspected_.erase(record);
    if (never_marked_.erase(record) > 0 || marks.contains(record)) doomed_.insert(record);
  }
  for (const std::string& record : is.orphaned) {
    if (was.orphaned.contains(record)) continue;
    if (is_first) {
      doomed_.insert(record);
    } else {
      suspected_.insert(record);
      never_marked_.insert(record);
    }
  }
}

void Orphans::settle(Draft& draft, bool may_mark) const {
  for (const std::string& record : doomed_) draft.erase(record);
  const Keys marks = marks_in(*draft.before().state);
  if (marks.empty() && suspected_.empty()) return;
  const Keys orphaned = sort_records(draft.before()).orphaned;
  for (const std::string& record : marks) {
    if (!orphaned.contains(record)) draft.erase(key::note(mark_of(record)));
  }
  for (const std::string& record : suspected_) {
    if ((may_mark || never_marked_.contains(record)) && orphaned.contains(record) && !marks.contains(record))
      draft.put(key::note(mark_of(record)), object_for_note(""));
  }
}

void Orphans::committed(const Orphans& written) {
  for (const std::string& record : written.doomed_) doomed_.erase(record);
  for (const std::string& record : written.never_marked_) never_marked_.erase(record);
}

}  // namespace tenantry
