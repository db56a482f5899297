#include "control/policy/orphans.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tenantry {
namespace {

constexpr std::string_view mark_lead = "orphan/";

std::string mark_of(const std::string& record) {
  return std::string(mark_lead) + record;
}

Keys marks_in(const State& state) {
  Keys marks;
  for (auto note = state.notes.lower_bound(mark_lead);
       note != state.notes.end() && note->first.starts_with(mark_lead); ++note)
    marks.insert(note->first.substr(mark_lead.size()));
  return marks;
}

struct Records {
  Keys in_force;
  Keys orphaned;
};

enum class Standing : uint8_t { absent, in_force, orphaned };

/// A live client or namespace that is left out for a fault has not been dropped.
Standing standing_of(const std::string& record, const EffectiveConfig& effective) {
  const LiveObjects& overlay = *effective.state->overlay;
  const Overlay::Pair name = key::holder_and_name(record);
  const bool is_token = record == key::token(name.first, name.second);
  if (!(is_token ? overlay.tokens : overlay.grants).contains(name)) return Standing::absent;

  const std::string login = login_in(name.first);
  const Client* client = effective.declared->find_client(login);
  const bool has_client =
      client != nullptr ? holder_of(*client) == name.first : overlay.clients.contains(login);
  const std::string id = name.second.substr(0, name.second.find('/', name.second.find('/') + 1));
  const bool has_target = is_token || id.ends_with('*') ||
                          effective.declared->find_namespace(id) != nullptr ||
                          overlay.namespaces.contains(id);
  return has_client && has_target ? Standing::in_force : Standing::orphaned;
}

Records sort_records(const EffectiveConfig& effective) {
  Records records;
  const auto add = [&](std::string record) {
    Keys& keys = standing_of(record, effective) == Standing::in_force ? records.in_force : records.orphaned;
    keys.insert(std::move(record));
  };
  for (const auto& [name, object] : effective.state->overlay->tokens)
    add(key::token(name.first, name.second));
  for (const auto& [name, object] : effective.state->overlay->grants)
    add(key::grant(name.first, name.second));
  return records;
}

/// A file can take a live client or token over. When it then drops that, the live record must not stand in.
Keys withdrawn_with_a_takeover(const Policy& old_files, const EffectiveConfig& after, bool is_first) {
  const LiveObjects& overlay = *after.state->overlay;
  const Policy& files = *after.files->policy;
  Keys withdrawn;
  for (const Client& was : old_files.clients()) {
    const std::string holder = holder_of(was);
    const Client* is = files.find_client(was.login());
    for (const Token& token : was.tokens) {
      if (overlay.tokens.contains({holder, token.id()}) &&
          (is == nullptr || files.find_token(*is, token.digest()) == nullptr))
        withdrawn.insert(key::token(holder, token.id()));
    }
    if (is_first && is == nullptr && overlay.clients.contains(was.login()))
      withdrawn.merge(tokens_and_grants_of(holder, overlay));
  }
  return withdrawn;
}

}  // namespace

Keys tokens_and_grants_of(const std::string& holder, const LiveObjects& overlay) {
  Keys records;
  for (const auto& [id, object] : held_by(holder, overlay.tokens)) records.insert(key::token(holder, id));
  for (const auto& [target, object] : held_by(holder, overlay.grants))
    records.insert(key::grant(holder, target));
  return records;
}

Keys marked_in_force(const EffectiveConfig& effective) {
  Keys marks = marks_in(*effective.state);
  std::erase_if(
      marks, [&](const std::string& record) { return standing_of(record, effective) != Standing::in_force; });
  return marks;
}

void Orphans::follow(const EffectiveConfig* before, const EffectiveConfig& after, bool is_first) {
  if (before != nullptr) doomed_.merge(withdrawn_with_a_takeover(*before->files->policy, after, is_first));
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
  const auto is_orphaned = [&](const std::string& record) {
    return standing_of(record, draft.before()) == Standing::orphaned;
  };
  for (const std::string& record : marks) {
    if (!is_orphaned(record)) draft.erase(key::note(mark_of(record)));
  }
  for (const std::string& record : suspected_) {
    if ((may_mark || never_marked_.contains(record)) && is_orphaned(record) && !marks.contains(record))
      draft.put(key::note(mark_of(record)), object_for_note(""));
  }
}

void Orphans::committed(const Orphans& written) {
  for (const std::string& record : written.doomed_) doomed_.erase(record);
  for (const std::string& record : written.never_marked_) never_marked_.erase(record);
}

}  // namespace tenantry
