// Routes for clients, their tokens and their grants.
#include <fmt/chrono.h>

#include <algorithm>

#include "config/document.h"
#include "config/namespaces.h"
#include "control/api/handlers.h"

namespace tenantry::api {
namespace {

Json describe(const Client& client, const Grant& grant) {
  return {{"login", client.login()},
          {"target", grant.target()},
          {"actions", json_of(grant.rights)},
          {"declared_in", or_null(grant.declared_in)}};
}

Json describe(const Client& client) {
  Json grants = Json::array();
  for (const Grant& grant : client.grants) grants.push_back(describe(client, grant));
  return {{"login", client.login()},
          {"name", client.name},
          {"vertical", client.vertical},
          {"tenant", client.tenant},
          {"home", client.home},
          {"rights", json_of(client.rights)},
          {"aliases", client.aliases},
          {"names", client.uses_cluster_names ? "cluster" : "local"},
          {"grants", grants},
          {"tokens", client.tokens.size()},
          {"declared_in", or_null(client.declared_in)}};
}

Json expiry_of(const Token& token) {
  return token.expires ? Json(fmt::format("{:%FT%TZ}",
                                          fmt::gmtime(std::chrono::system_clock::to_time_t(*token.expires))))
                       : Json();
}

/// A file's token may be one that a person chose, so nothing that derives from it is shown.
std::string id_of(const Client& client, const Token& token) {
  return token.issued_live ? token.id() : fmt::format("file-{}", &token - client.tokens.data() + 1);
}

/// A client whose home is in another tenant is a way into that tenant.
const Client& client_to_change(const Call& call, const Draft& draft, const std::string& login) {
  const Client& client = call.client_in(*draft.before().declared, login);
  if (!call.sees(client.home)) {
    throw Rejection(
        Status::forbidden,
        fmt::format("an operator of tenant {} may not change a client whose home is in another tenant",
                    call.who.tenant));
  }
  return client;
}

/// Before the policy is composed, whose faults would tell what other tenants have.
void check_choices(const Call& call, const Client* old) {
  if (const std::optional<std::string> home = call.text_in_body("home")) call.require_sight_of(*home);
  const Json aliases = call.body.value("aliases", Json());
  if (call.is_tied() && !aliases.empty() && (old == nullptr || aliases != Json(old->aliases))) {
    throw Rejection(Status::forbidden,
                    fmt::format("an operator of tenant {} may not set aliases", call.who.tenant));
  }
}

/// Gives how many there were.
size_t erase_tokens_and_grants(Draft& draft, const std::function<bool(const std::string& holder)>& chosen) {
  const size_t before = draft.records().size();
  const std::shared_ptr<const Overlay> overlay = draft.state().overlay;
  for (const auto& [name, object] : overlay->tokens) {
    if (chosen(name.first)) draft.erase(key::token(name.first, name.second));
  }
  for (const auto& [name, object] : overlay->grants) {
    if (chosen(name.first)) draft.erase(key::grant(name.first, name.second));
  }
  return draft.records().size() - before;
}

/// A home that exists for one client alone would go with it, so it is declared if anything would then be
/// lost.
void change_and_keep_home(Call& call, const std::string& login, const Store::Edit& edit) {
  try {
    call.change_policy(edit);
  } catch (const Rejection&) {
    call.change_policy([&](Draft& draft) {
      edit(draft);
      const std::string& home = call.client_in(*draft.before().declared, login).home;
      const bool is_declared = !namespace_in(*draft.before().declared, home).declared_in.empty();
      if (!is_declared && !draft.state().overlay->namespaces.contains(home))
        draft.put(key::space(home), "{}");
    });
  }
}

std::string part_in_body(const Call& call, const char* key, const std::string& otherwise) {
  std::string part = call.text_in_body(key).value_or(otherwise);
  if (!is_valid_part(part))
    throw Rejection(Status::bad_request,
                    fmt::format("{} {} is not valid; use {}", key, printable(part), part_rule));
  return part;
}

void put_grant(const Call& call, Draft& draft, const Client& client, const std::string& target,
               const Json& actions) {
  call.require_sight_of(target);
  if (!actions.is_array() || actions.empty()) {
    throw Rejection(Status::bad_request,
                    R"(a grant's "actions" must be a list with some of produce, consume and manage)");
  }
  draft.put(key::grant(holder_of(client), target), text_of({{"actions", actions}}));
}

const Grant* find_grant(const Client& client, const std::string& target, bool live) {
  const auto found = std::ranges::find_if(client.grants, [&](const Grant& grant) {
    return grant.target() == target && grant.declared_in.empty() == live;
  });
  return found == client.grants.end() ? nullptr : &*found;
}

Json write_grant(Call& call, bool adds) {
  call.allow_only({"login", "target", "actions"});
  const std::string login = call.required_text("login");
  const std::string target = call.required_text("target");
  call.change_policy([&](Draft& draft) {
    const Client& client = client_to_change(call, draft, login);
    Json actions = call.body.value("actions", Json());
    const Grant* earlier = find_grant(client, target, true);
    if (const Grant* declared = find_grant(client, target, false);
        !adds && earlier == nullptr && declared != nullptr) {
      require_live(declared->declared_in, "this grant");
    }
    if (adds && earlier != nullptr && actions.is_array() && !actions.empty()) {
      for (const Json& action : json_of(earlier->rights)) {
        if (std::find(actions.begin(), actions.end(), action) == actions.end()) actions.push_back(action);
      }
    }
    put_grant(call, draft, client, target, actions);
  });
  const Client& client = call.client_in(call.policy(), login);
  const Grant* grant = find_grant(client, target, true);
  if (grant == nullptr) throw Rejection(Status::conflict, "the grant has a fault, which the log names");
  return describe(client, *grant);
}

}  // namespace

Json list_clients(Call& call) {
  std::vector<Row> rows;
  for (const Client& client : call.policy().spec().clients) {
    if (!call.sees_tenant(client.tenant)) continue;
    rows.push_back({client.login(), [&] { return describe(client); },
                    fmt::format("{}\n{}", client.login(), fmt::join(client.aliases, "\n"))});
  }
  return call.page(std::move(rows));
}

Json show_client(Call& call) {
  return describe(call.client_in(call.policy(), call.arguments[0]));
}

Json create_client(Call& call) {
  call.allow_only({"name", "vertical", "tenant", "home", "rights", "aliases", "names", "grants"});
  const PolicySpec& spec = call.policy().spec();
  const Client client{
      .name = part_in_body(call, "name", call.required_text("name")),
      .vertical = part_in_body(call, "vertical", spec.default_vertical),
      .tenant = part_in_body(call, "tenant", call.is_tied() ? call.who.tenant : spec.default_tenant)};
  const std::string login = client.login();
  call.require_sight_of(client.tenant);
  check_choices(call, nullptr);
  Json keys = patched("{}", call.body);
  const Json grants = keys.value("grants", Json::object());
  if (!grants.is_object())
    throw Rejection(Status::bad_request, R"("grants" must be an object from target to actions)");
  keys.erase("grants");
  keys["vertical"] = client.vertical;
  keys["tenant"] = client.tenant;
  call.change_policy([&](Draft& draft) {
    if (const Client* existing = draft.before().declared->find_client(login)) {
      if (call.sees_tenant(existing->tenant))
        require_live(existing->declared_in, "client " + existing->login());
      throw Rejection(Status::conflict, fmt::format("the login {} already exists", login));
    }
    // What was left of an earlier client of this name does not pass to the new one.
    erase_tokens_and_grants(draft, [&](const std::string& holder) { return holder == holder_of(client); });
    draft.put(key::client(login), text_of(keys));
    for (const auto& grant : grants.items()) put_grant(call, draft, client, grant.key(), grant.value());
  });
  return describe(call.client_in(call.policy(), login));
}

Json change_client(Call& call) {
  call.allow_only({"home", "rights", "aliases", "names"});
  std::string login;
  change_and_keep_home(call, call.arguments[0], [&](Draft& draft) {
    const Client& client = client_to_change(call, draft, call.arguments[0]);
    login = client.login();
    require_live(client.declared_in, "client " + login);
    check_choices(call, &client);
    draft.put(key::client(login), text_of(patched(draft.state().overlay->clients.at(login), call.body)));
  });
  return describe(call.client_in(call.policy(), login));
}

Json delete_client(Call& call) {
  std::string login = call.arguments[0];
  change_and_keep_home(call, call.arguments[0], [&](Draft& draft) {
    // A client that a file has dropped, or that is left out for a fault, may have left records behind.
    if (!call.is_tied() && draft.before().declared->find_client(login) == nullptr) {
      const size_t erased = erase_tokens_and_grants(
          draft, [&](const std::string& holder) { return holder.ends_with('/' + login); });
      if (draft.state().overlay->clients.contains(login)) return draft.erase(key::client(login));
      if (erased > 0) return;
    }
    const Client& client = client_to_change(call, draft, call.arguments[0]);
    login = client.login();
    require_live(client.declared_in, "client " + login);
    erase_tokens_and_grants(draft, [&](const std::string& holder) { return holder == holder_of(client); });
    draft.erase(key::client(login));
  });
  return {{"login", login}};
}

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
    throw Rejection(Status::bad_request, R"("expires" has passed, so the token would let nobody in)");
  }
  const std::string secret = random_token();
  const std::string id = Token::from_secret("", secret).id();
  Json expiry;
  call.change_policy([&](Draft& draft) {
    const Client& client = client_to_change(call, draft, call.arguments[0]);
    if (client.tokens.size() >= most_tokens) {
      throw Rejection(Status::conflict,
                      fmt::format("a client may have {} tokens; revoke one first", most_tokens));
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
    const Client& client = client_to_change(call, draft, call.arguments[0]);
    const auto token = std::ranges::find_if(
        client.tokens, [&](const Token& candidate) { return id_of(client, candidate) == id; });
    if (token != client.tokens.end() && !token->issued_live) require_live(client.declared_in, "token " + id);
    // The id is not quoted: it may be the token itself, given by mistake.
    if (!draft.state().overlay->tokens.contains({holder_of(client), id})) {
      throw Rejection(
          Status::not_found,
          fmt::format("client {} has no token with that id; `token list` shows the ids", client.login()));
    }
    draft.erase(key::token(holder_of(client), id));
  });
  return {{"id", id}};
}

Json list_grants(Call& call) {
  const std::optional<std::string> login = call.parameter("login");
  const Client* only = login ? &call.client_in(call.policy(), *login) : nullptr;
  std::vector<Row> rows;
  for (const Client& client : call.policy().spec().clients) {
    if (!call.sees_tenant(client.tenant) || (only != nullptr && only != &client)) continue;
    for (const Grant& grant : client.grants) {
      rows.push_back(
          {fmt::format("{} {}{}", client.login(), grant.target(), grant.declared_in.empty() ? " " : ""),
           [&] { return describe(client, grant); }});
    }
  }
  return call.page(std::move(rows));
}

Json add_grant(Call& call) {
  return write_grant(call, true);
}

Json set_grant(Call& call) {
  return write_grant(call, false);
}

Json remove_grant(Call& call) {
  std::string login = call.required_parameter("login");
  const std::string target = call.required_parameter("target");
  call.change_policy([&](Draft& draft) {
    const Client& client = client_to_change(call, draft, login);
    call.require_sight_of(target);
    login = client.login();
    if (draft.state().overlay->grants.contains({holder_of(client), target}))
      return draft.erase(key::grant(holder_of(client), target));
    if (const Grant* declared = find_grant(client, target, false))
      require_live(declared->declared_in, "this grant");
    throw Rejection(Status::not_found, fmt::format("client {} has no grant on {}", login, printable(target)));
  });
  return {{"login", login}, {"target", target}};
}

}  // namespace tenantry::api
