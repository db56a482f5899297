// When tokens were issued and last used. The times are notes, since a replica of release 0.1.0 drops a token
// whose record has a key that it does not know. No I/O.
#pragma once

#include <optional>
#include <string>

#include "control/state/draft.h"

namespace tenantry {

struct TokenTimes {
  std::optional<WallTime> issued;
  std::optional<WallTime> used;
};

/// What operators call it. A file's token may be one that a person chose, so nothing of it is shown.
std::string id_of(const Client& client, const Token& token);

std::string token_note(const Client& client, const Token& token);
TokenTimes times_in(const State& state, const std::string& note);
void put_times(Draft& draft, const std::string& note, const TokenTimes& times);

/// Erases a live token with its times.
void erase_token(Draft& draft, const std::string& holder, const std::string& id);
/// A file's token may still be in another replica's files, so its times stay until it has long been unused.
void erase_times_of_lost_tokens(Draft& draft, WallTime now);

}  // namespace tenantry
