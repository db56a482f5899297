// Routes for clients' tokens.
#include <fmt/chrono.h>

#include <algorithm>

#include "config/document/document.h"
#include "control/api/handlers.h"

namespace tenantry::api {
namespace {

Json expiry_of(const Token& token) {
  return token.expires ? Json(fmt::format("{:%FT%TZ}",
                                          fmt::gmtime(std::chrono::system_clock::to_time_t(*token.expires))))
                       : Json();
}

/// A file's token may be one that a person chose, so nothing that derives from it is shown.
std::string id_of(const Client& client, const Token& token) {
  return token.issued_live ? token.id() : fmt::format("file-{}", &token - client.tokens.data() + 1);
}

}  // namespace

Json list_tokens(Call& call) {
  const Client& client = call.client_in(call.policy(), call.arguments[0]);
  std::vector<Row> rows;
  rows.reserve(client.tokens.size());
  for (const Token& token : client.tokens) {
    rows.push_back({id_of(client, token), [&]() -> Json {
                      return {{"id", id_of(client, token)},
                              {"expires", expiry_of(token)},
                              {"declared_in", or_null(token.issued_live ? "" : client.declared_in)}};
                    }});
  }
  return call.page(std::move(rows));
}

Json issue_token(Call& call) {
  // Each login tries every token.
  constexpr size_t most_tokens = 100;
  call.allow_only({"expires"});
  const std::optional<std::string> expires = call.text_in_body("expires");
  if (const auto time = expires ? parse_time(*expires) : std::nullopt;
      time && *time <= std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())) {
    bad_request(R"("expires" has passed, so the token would let nobody in)");
  }
  const std::string secret = random_token();
  const std::string id = Token::from_secret("", secret).id();
  Json expiry;
  call.change_policy([&](Draft& draft) {
    const Client& client = call.client_to_change(draft, call.arguments[0]);
    if (client.tokens.size() >= most_tokens) {
      throw ApiError(Status::conflict,
                     fmt::format("a client may have {} tokens; revoke one first", most_tokens),
                     {client.tenant});
    }
    Json keys{{"verifier", make_verifier(client.login(), secret)}};
    if (expires) keys["expires"] = *expires;
    draft.put(key::token(holder_of(client), id), text_of(keys));
  });
  for (const Token& token : call.client_in(call.policy(), call.arguments[0]).tokens) {
    if (token.id() == id) expiry = expiry_of(token);
  }
  return {{"id", id}, {"token", secret}, {"expires", expiry}};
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
    draft.erase(key::token(holder_of(client), id));
  });
  return {{"id", id}};
}

}  // namespace tenantry::api
