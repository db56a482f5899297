// Spellings, ids and patterns, under a policy whose prefixes and adoptions the input also gives.
#include <set>

#include "tenancy/name_syntax.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/unit/support/talk.h"

namespace tenantry::fuzz {
namespace {

enum Part : uint8_t { name, pattern, home_prefix, foreign_prefix, home_stem, foreign_stem, part_count };

/// Nothing for claims that a policy file could not hold.
std::optional<PolicySpec> spec_of(unsigned choice, const std::vector<std::string_view>& parts) {
  std::set<std::string> claims;
  for (const Part claim : {home_prefix, foreign_prefix, home_stem, foreign_stem}) {
    const std::string_view text = parts[claim];
    if (text.size() > 64 || !std::ranges::all_of(text, is_topic_letter) ||
        !claims.insert(fold_dots(text)).second)
      return std::nullopt;
  }
  const auto bit = [&](unsigned number) { return (choice >> number & 1U) != 0; };
  PolicySpec spec{{.namespaces = {{"acme", "prod", std::string(parts[home_prefix])},
                                  {"beta", "prod", std::string(parts[foreign_prefix])}}}};
  for (const Kind kind : kafka_kinds) {
    spec.namespaces[0].adopt.at(static_cast<size_t>(kind)) = {{std::string(parts[home_stem]), true}};
    spec.namespaces[1].adopt.at(static_cast<size_t>(kind)) = {{std::string(parts[foreign_stem]), true}};
  }
  spec.namespaces[0].dots_are_local = bit(0);
  if (bit(1)) spec.namespaces[0].app_id = "app";
  spec.clients = {{.name = "app",
                   .vertical = "prod",
                   .tenant = "acme",
                   .home = "acme/prod",
                   .uses_cluster_names = bit(2)}};
  return spec;
}

/// The longest claim that a cluster name starts with owns it.
void require_at_home(std::string_view cluster_name, const std::vector<std::string_view>& parts) {
  const auto strength = [&](Part claim) {
    return cluster_name.starts_with(parts[claim]) ? parts[claim].size() + 1 : 0;
  };
  const bool ours = std::max(strength(home_prefix), strength(home_stem)) >
                    std::max(strength(foreign_prefix), strength(foreign_stem));
  if (!ours || cluster_name.starts_with("_tenantry")) fail("a name left its home", printable(cluster_name));
}

void try_topic(const Principal& principal, const std::vector<std::string_view>& parts) {
  const OrRefusal<Topic> resolved =
      principal.resolve_topic(ClientNameView(parts[name]), Operation::create_topic);
  if (const auto* refusal = std::get_if<Refusal>(&resolved)) {
    require(!contains(refusal->reason, "\n"), "a name broke a log line");
  } else {
    const std::string& cluster_name = std::get<Topic>(resolved).cluster_name.text();
    require_at_home(cluster_name, parts);
    require(is_valid_topic(cluster_name), "Kafka would refuse a resolved name", cluster_name);
    require(principal.find_topic(ClusterNameView(cluster_name)).has_value(),
            "a resolved topic cannot be found", cluster_name);
  }
  if (const std::optional<Topic> found = principal.find_topic(ClusterNameView(parts[name]))) {
    require_at_home(parts[name], parts);
    const OrRefusal<Topic> again = principal.resolve_topic(principal.listed_name_of(*found));
    require(std::holds_alternative<Topic>(again) && std::get<Topic>(again).cluster_name == parts[name],
            "a listed name does not resolve back", parts[name]);
  }
}

void try_id(const Principal& principal, Kind kind, const std::vector<std::string_view>& parts) {
  const OrRefusal<ClusterName> resolved = principal.resolve_id(kind, ClientNameView(parts[name]));
  if (const auto* cluster_name = std::get_if<ClusterName>(&resolved)) {
    require_at_home(cluster_name->text(), parts);
    require(principal.find_id(kind, *cluster_name) == parts[name], "an id does not read back as written",
            cluster_name->text());
  }
  if (principal.find_id(kind, ClusterNameView(parts[name]))) require_at_home(parts[name], parts);
}

/// The broker gets the names that the pattern matches, and in its place a pattern that no topic can match.
void try_pattern(const std::shared_ptr<const Policy>& policy, const std::vector<std::string_view>& parts) {
  const Dialect dialect(Api::consumer_group_heartbeat, 1);
  Value request = new_request(dialect.key());
  request["GroupId"].set("readers");
  request["SubscribedTopicRegex"].set(parts[pattern]);
  for (const Forwarded& sent : Talk(policy).send(dialect, request)) {
    if (sent.dialect.key() != dialect.key()) continue;
    for (const Value& topic : sent.request["SubscribedTopicNames"].items())
      require_at_home(topic.text(), parts);
    const std::string_view encoded_pattern = sent.request["SubscribedTopicRegex"].text();
    const bool inert =
        encoded_pattern.starts_with('#') && std::ranges::all_of(encoded_pattern.substr(1), is_topic_letter);
    require(encoded_pattern.empty() || inert, "a client's pattern reached the broker", encoded_pattern);
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (const char* written : {"orders", "acme.prod.a.b.c", "persistent://acme/prod/x", "beta/prod/x",
                              "legacy-1", "inner.x", "__consumer_offsets", "_tenantry"}) {
    for (unsigned choice = 0; choice < 8; ++choice) {
      inputs.push_back(
          input_of(choice, {written, "", "acme.prod.", "acme.prod.inner_", "legacy-", "legacy-b"}));
      inputs.push_back(
          input_of(choice, {written, R"((?i)ord[a-z]{1,9}|.*\.x)", "", "beta.prod.", "old", "older"}));
    }
  }
  return inputs;
}

void run(std::string_view input) {
  const unsigned choice = take_choice(input);
  const std::vector<std::string_view> parts = parts_of(input);
  std::optional<PolicySpec> spec = parts.size() == part_count ? spec_of(choice, parts) : std::nullopt;
  if (!spec) return;
  const std::shared_ptr<const Policy> policy = policy_of(std::move(*spec));
  const Principal principal(policy, policy->clients().front());
  try_topic(principal, parts);
  for (const Kind kind : {Kind::group, Kind::transaction}) try_id(principal, kind, parts);
  if (!parts[pattern].empty()) try_pattern(policy, parts);
}

}  // namespace tenantry::fuzz
