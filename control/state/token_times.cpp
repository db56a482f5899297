#include "control/state/token_times.h"

#include <algorithm>

#include "base/json.h"
#include "config/document/document.h"

namespace tenantry {
namespace {

constexpr std::string_view token_lead = "token/";
constexpr std::string_view filed_lead = "file-";

std::optional<WallTime> time_in(const Json& times, const char* key) {
  const Json text = times.value(key, Json());
  const auto time = text.is_string() ? parse_time(text.get<std::string>()) : std::nullopt;
  const bool fits = time && *time < std::chrono::floor<std::chrono::seconds>(WallTime::max()) &&
                    time->time_since_epoch().count() >= 0;
  return fits ? std::optional<WallTime>(*time) : std::nullopt;
}

}  // namespace

std::string id_of(const Client& client, const Token& token) {
  return token.issued_live ? token.id()
                           : std::string(filed_lead) + std::to_string(&token - client.tokens.data() + 1);
}

std::string token_note(const Client& client, const Token& token) {
  return key::token(holder_of(client),
                    token.issued_live ? token.id() : std::string(filed_lead) + token.fingerprint());
}

TokenTimes times_in(const State& state, const std::string& note) {
  const std::string* text = state.notes.get(note);
  if (text == nullptr) return {};
  const Json times = parse_object(*text).value_or(Json::object());
  return {time_in(times, "issued"), time_in(times, "used")};
}

void put_times(Draft& draft, const std::string& note, const TokenTimes& times) {
  Json object = Json::object();
  if (times.issued) object["issued"] = to_rfc3339(*times.issued);
  if (times.used) object["used"] = to_rfc3339(*times.used);
  draft.put(key::note(note), object_for_note(text_of(object)));
}

void erase_token(Draft& draft, const std::string& holder, const std::string& id) {
  const std::string record = key::token(holder, id);
  draft.erase(record);
  if (draft.state().notes.contains(record)) draft.erase(key::note(record));
}

void erase_times_of_lost_tokens(Draft& draft, WallTime now) {
  constexpr std::chrono::days kept_for{30};
  const State& state = *draft.before().state;
  for (auto note = state.notes.lower_bound(token_lead);
       note != state.notes.end() && note->first.starts_with(token_lead); ++note) {
    const Overlay::Pair name = key::holder_and_name(note->first);
    if (state.overlay->tokens.contains(name)) continue;
    if (name.second.starts_with(filed_lead)) {
      const Client* client = draft.before().policy().find_client(login_in(name.first));
      const auto is_noted = [&](const Token& token) { return token_note(*client, token) == note->first; };
      if ((client != nullptr && std::ranges::any_of(client->tokens, is_noted)) ||
          times_in(state, note->first).used > now - kept_for)
        continue;
    }
    draft.erase(key::note(note->first));
  }
}

}  // namespace tenantry
