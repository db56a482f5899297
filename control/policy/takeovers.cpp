#include "control/policy/takeovers.h"

#include <utility>

namespace tenantry {
namespace {

/// Such a note is empty, or holds a random text while it is in question.
constexpr std::string_view takeover_lead = "taken/";

/// `id` is empty for the client itself.
std::string takeover_note(const std::string& holder, const std::string& id) {
  return std::string(takeover_lead) + holder + '/' + id;
}

/// The records that would let what was dropped log in, or give it rights.
Keys stand_ins_for(const std::string& note, const LiveObjects& overlay) {
  const auto [holder, token] = key::holder_and_name(note);
  if (!token.empty()) return {key::token(holder, token)};
  return tokens_and_grants_of(holder, overlay);
}

}  // namespace

void Takeovers::follow(const Policy& files, const State& state, bool is_start) {
  const Keys held_before = std::exchange(held_, {});
  for (const Client& client : files.clients()) {
    const std::string holder = holder_of(client);
    const auto hold_if = [&](bool is_live, const std::string& id) {
      std::string note = takeover_note(holder, id);
      if (dropped_.erase(note) > 0 || is_live) held_.insert(std::move(note));
    };
    hold_if(state.overlay->clients.contains(client.login()), "");
    for (const Token& token : client.tokens)
      hold_if(state.overlay->tokens.contains({holder, token.id()}), token.id());
  }
  for (auto entry = state.notes.lower_bound(takeover_lead);
       entry != state.notes.end() && entry->first.starts_with(takeover_lead); ++entry) {
    const std::string& note = entry->first;
    if (held_.contains(note)) continue;
    if (is_start) dropped_[note] = {stand_ins_for(note, *state.overlay)};
    if (held_before.contains(note)) dropped_[note] = {};
  }
}

Keys Takeovers::withheld() const {
  Keys records;
  for (const auto& [note, drop] : dropped_) records.insert(drop.records.begin(), drop.records.end());
  return records;
}

Takeovers Takeovers::settle(Draft& draft, bool may_question) const {
  for (const std::string& note : held_) {
    const std::string* question = draft.state().notes.get(note);
    if (question == nullptr || !question->empty()) draft.put(key::note(note), object_for_note(""));
  }
  Takeovers next = *this;
  if (!may_question) return next;
  for (const auto& [note, drop] : dropped_) {
    const std::string* question = draft.state().notes.get(note);
    if (question != nullptr && question->empty()) {
      draft.put(key::note(note), object_for_note(next.dropped_.at(note).question = random_token()));
    } else if (question != nullptr && *question != drop.question) {
      next.dropped_.at(note).question = *question;  // another replica's, and perhaps only just asked
    } else {
      for (const std::string& record : drop.records) draft.erase(record);
      draft.erase(key::note(note));
      next.dropped_.erase(note);
    }
  }
  return next;
}

}  // namespace tenantry
