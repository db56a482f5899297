// [admin], [state], [usage] and [[operator]]: who runs the proxy, and where their changes are kept.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "config/document/secrets.h"
#include "config/sections/address.h"
#include "config/sections/clients.h"
#include "config/sections/pem.h"
#include "config/sections/sections.h"
#include "tenancy/name_syntax.h"

namespace tenantry {
namespace {

Operator read_operator(const Setting& table) {
  Operator user;
  user.name = table.require("name", R"("ops")").nonempty_text().value_or("");
  if (const auto role = table.require("role", R"("viewer")").choice(role_names)) {
    user.role = static_cast<OperatorRole>(std::ranges::find(role_names, *role) - role_names.begin());
  }
  user.tenant = read_part(table["tenant"]);
  return user;
}

}  // namespace

std::optional<AdminConfig> read_admin(const Setting& table, bool has_operators, OpenPorts& open_ports) {
  if (!table.is_table_of("[admin]", {"bind", "tls", "trust_network"})) return std::nullopt;
  AdminConfig admin{.bind = {"127.0.0.1", default_admin_port}, .tls = read_listener_tls(table["tls"])};
  if (const Setting sources = table["tls"]["login_from"])
    sources.fault_in_key(R"(operators do not log in by certificate; remove "login_from")");
  const Setting bind = table["bind"];
  if (bind) {
    const std::optional<std::string> text = bind.text();
    const std::optional<HostPort> address =
        text ? read_address(bind, *text, static_cast<bool>(table["tls"])) : std::nullopt;
    if (!address) return std::nullopt;
    admin.bind = *address;
  }
  open_ports.open(admin.bind.host, {admin.bind.port}, bind ? bind : table, "[admin]");
  const bool trusts_network = table["trust_network"].boolean().value_or(false);
  admin.is_exposed = !is_loopback(admin.bind.host) && !table["tls"] && !trusts_network;
  if (has_operators && admin.is_exposed) {
    bind.fault(fmt::format(
        R"({} serves [admin] without TLS, so operators' tokens would cross the network in the clear; add "tls", or set trust_network = true)",
        admin.bind.text()));
  }
  return admin;
}

std::optional<StateConfig> read_state(const Setting& table, const std::vector<ClusterConfig>& clusters) {
  if (!table.is_table_of("[state]", {"cluster", "topic", "rescan_seconds", "cache", "cache_max_age_seconds"}))
    return std::nullopt;
  StateConfig state{.cluster = read_cluster_name(table, "[state]'s", clusters)};
  if (const std::optional<std::string> topic = table["topic"].text()) {
    if (!is_valid_topic(*topic)) {
      table["topic"].fault(fmt::format("{} is not a topic's name; use up to {} of A-Z a-z 0-9 . _ -",
                                       printable(*topic), max_topic_length));
    } else if (is_reserved(Kind::topic, ClusterNameView(*topic)) && !topic->starts_with(state.topic)) {
      table["topic"].fault(
          fmt::format("{} is one of Kafka's own topics; use another name", printable(*topic)));
    } else {
      state.topic = *topic;
    }
  }
  constexpr int64_t a_year = int64_t{365} * 24 * 3600;
  if (const auto seconds = table["rescan_seconds"].integer(1, a_year)) {
    state.rescan_interval = std::chrono::seconds(*seconds);
  }
  if (const std::optional<std::filesystem::path> file = table["cache"].path()) {
    state.cache = *file;
    state.cache_as_written = table["cache"].text().value_or("");
    if (!file->has_filename()) table["cache"].fault(R"("cache" is a file; add its name to the folder's)");
  }
  const Setting max_age = table["cache_max_age_seconds"];
  if (max_age && !table["cache"]) max_age.fault_in_key(R"("cache_max_age_seconds" needs "cache")");
  state.cache_max_age =
      std::chrono::seconds(max_age.integer(1, a_year).value_or(state.cache_max_age.count()));
  return state;
}

std::optional<UsageConfig> read_usage(const Setting& table, const std::optional<StateConfig>& state) {
  if (!table.is_table_of("[usage]", {"topic", "interval_seconds", "keep_days", "shared_quotas"}))
    return std::nullopt;
  if (!state) table.fault_in_key("[usage] needs [state], on whose cluster its records are kept; add [state]");
  constexpr int64_t an_hour = 3600;
  constexpr int64_t ten_years = 3660;
  UsageConfig usage;
  const std::string own_stem = StateConfig{}.topic;
  const std::string& state_topic = state ? state->topic : own_stem;
  const size_t longest = max_topic_length - usage.pages_topic().size();
  usage.topic = (own_stem + ".usage" + (state_topic == own_stem ? "" : '.' + state_topic)).substr(0, longest);
  if (const std::optional<std::string> topic = table["topic"].text()) {
    usage.topic = *topic;
    if (!is_valid_topic(*topic) || topic->size() > longest || !topic->starts_with(own_stem)) {
      table["topic"].fault(fmt::format("{} must start with {}, and have up to {} of A-Z a-z 0-9 . _ -",
                                       printable(*topic), own_stem, longest));
    } else if (state_topic == usage.topic || state_topic == usage.pages_topic()) {
      table["topic"].fault("usage needs other topics than the state's; use another name");
    }
  }
  if (const auto seconds = table["interval_seconds"].integer(1, an_hour))
    usage.interval = std::chrono::seconds(*seconds);
  if (const auto days = table["keep_days"].integer(1, ten_years)) usage.keep = std::chrono::days(*days);
  usage.shared_quotas = table["shared_quotas"].boolean().value_or(usage.shared_quotas);
  return usage;
}

std::vector<Operator> read_operators(const Documents& documents) {
  std::vector<Operator> operators;
  TextMap<Place> names;
  std::map<TokenDigest, size_t> holders;
  for (const Setting& table : documents.repeated("operator")) {
    if (!table.is_table_of("an operator", {"name", "role", "tokens", "tenant"})) continue;
    Operator& user = operators.emplace_back(read_operator(table));
    if (!user.name.empty()) {
      const Setting name = table["name"];
      if (const auto [first, is_new] = names.emplace(user.name, name.place()); !is_new) {
        name.fault(fmt::format("operator {} is already declared at {}; rename one of them",
                               printable(user.name), first->second.seen_from(name.place())));
      }
    }
    const Setting tokens = table.require("tokens", R"([{ env = "OPS_TOKEN" }])");
    if (tokens && tokens.items().empty()) tokens.fault(R"("tokens" is empty; give at least one)");
    for (const Setting& item : tokens.items()) {
      // A bearer token comes with no login, so a verifier made for any login will do.
      std::optional<Token> token = read_token(item, "");
      if (!token) continue;
      const size_t holder = holders.emplace(token->digest(), operators.size() - 1).first->second;
      if (holder != operators.size() - 1) {
        item.fault(fmt::format(
            "operator {} has this token too, and a token alone says who is asking; give each its own",
            printable(operators[holder].name)));
      }
      user.tokens.push_back(std::move(*token));
    }
  }
  return operators;
}

}  // namespace tenantry
