// Routes for clients' tokens.
#include <fmt/core.h>

#include <algorithm>

#include "config/document/document.h"
#include "control/api/handlers.h"
#include "control/state/token_times.h"

namespace tenantry::api {
namespace {

template <typename Time>
Json json_of_time(const std::optional<Time>& time) {
  return time ? Json(to_rfc3339(*time)) : Json();
}

Json describe_token(const Call& call, const Client& client, const Token& token) {
  const TokenTimes times = times_in(*call.effective->state, token_note(client, token));
  const std::optional<WallTime> used_here =
      call.data_plane.token_activity().last_use_of({client.login(), token.digest()});
  return {{"id", id_of(client, token)},
          {"label", or_null(token.label)},
          {"issued", json_of_time(times.issued)},
          {"last_used", json_of_time(std::max(times.used, used_here))},
          {"expires", json_of_time(token.given_expiry)},
          {"declared_in", or_null(token.issued_live ? "" : client.declared_in)}};
}

void check_expiry(const std::optional<std::string>& expires) {
  const auto time = expires ? parse_time(*expires) : std::nullopt;
  if (time && *time <= std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()))
    bad_request(R"("expires" has passed, so the token would let nobody in)");
}

}  // namespace

Json list_tokens(Call& call) {
  const Client& client = call.client_in(call.policy(), call.arguments[0]);
  std::vector<Row> rows;
  rows.reserve(client.tokens.size());
  for (const Token& token : client.tokens) {
    const std::string id = id_of(client, token);
    rows.push_back({id, [&] { return describe_token(call, client, token); }, id + '\n' + token.label});
  }
  return call.page(std::move(rows));
}

Json issue_token(Call& call) {
  // Each login tries every token.
  constexpr size_t most_tokens = 100;
  call.allow_only({"expires", "label"});
  const std::optional<std::string> expires = call.text_in_body("expires");
  check_expiry(expires);
  const std::string label = call.text_in_body("label").value_or("");
  const std::string secret = random_token();
  const Token issued = Token::from_secret("", secret);
  call.change_policy([&](Draft& draft) {
    const Client& client = call.client_to_change(draft, call.arguments[0]);
    if (client.tokens.size() >= most_tokens) {
      throw ApiError(Status::conflict,
                     fmt::format("a client may have {} tokens; revoke one first", most_tokens),
                     {client.tenant});
    }
    Json keys{{"verifier", make_verifier(client.login(), secret)}};
    if (expires) keys["expires"] = *expires;
    if (!label.empty()) keys["label"] = label;
    const std::string record = key::token(holder_of(client), issued.id());
    draft.put(record, text_of(keys));
    put_times(draft, record, {.issued = std::chrono::system_clock::now()});
  });
  const Client& client = call.client_in(call.policy(), call.arguments[0]);
  const Token* token = call.policy().find_token(client, issued.digest());
  if (token == nullptr)
    throw ApiError(Status::conflict, "the token has a fault, which the log names", {client.tenant});
  Json reply = describe_token(call, client, *token);
  for (const char* key : {"last_used", "declared_in"}) reply.erase(key);
  reply["token"] = secret;
  reply["connections"] = connection_settings_of(call, client);
  return reply;
}

Json revoke_token(Call& call) {
  const std::string& id = call.arguments[1];
  call.change_policy([&](Draft& draft) {
    const Client& client = call.client_to_change(draft, call.arguments[0]);
    const auto token = std::ranges::find_if(
        client.tokens, [&](const Token& candidate) { return id_of(client, candidate) == id; });
    if (token != client.tokens.end() && !token->issued_live)
      require_live(client.declared_in, "token " + id, client.tenant);
    // The id is not quoted: it may be the token itself, given by mistake.
    if (!draft.state().overlay->tokens.contains({holder_of(client), id})) {
      throw ApiError(
          Status::not_found,
          fmt::format("client {} has no token with that id; `token list` shows the ids", client.login()),
          {client.tenant});
    }
    erase_token(draft, holder_of(client), id);
  });
  return {{"id", id}};
}

}  // namespace tenantry::api
