// Records of the state topic, laid over a policy file. Whatever they hold, the result is fit to use.
#include "config/load.h"
#include "control/state/live_policy.h"
#include "tenancy/name_syntax.h"
#include "tenancy/principal.h"
#include "tests/fuzz/fuzzer.h"

namespace tenantry::fuzz {
namespace {

const Config& files() {
  constexpr std::string_view text = R"(
cluster.near.bootstrap = ["127.0.0.1:9092"]
listener = [{ bind = "127.0.0.1:19092" }]
namespace."acme/prod".adopt.topics = ["invoices", "legacy-*"]
client = [{ name = "app", vertical = "prod", tenant = "acme", tokens = [{ plain = "the-token" }] }]
)";
  static const std::shared_ptr<const Config> config = load_config_text(text, "policy.toml").config;
  require(config != nullptr, "the fuzzer's own policy was refused");
  return *config;
}

/// A record is its key, a space, and its value; or a key alone for a deletion.
StateRecord record_of(std::string_view part) {
  const size_t space = part.find(' ');
  if (space == std::string_view::npos) return {std::string(part)};
  return {std::string(part.substr(0, space)), std::string(part.substr(space + 1))};
}

std::string part_for(const std::string& name, std::string_view object) {
  return name + ' ' + wrap_object(object);
}

void require_fit_to_use(PolicySpec spec) {
  std::set<std::string> prefixes;
  for (const Namespace& space : spec.namespaces) {
    require(is_valid_part(space.tenant) && is_valid_part(space.name), "a namespace's id is invalid",
            space.id());
    const std::string claim = fold_dots(space.prefix);
    require(prefixes.insert(claim).second, "two namespaces have one prefix", space.prefix);
  }
  const auto policy = std::make_shared<const Policy>(std::move(spec));
  for (const Client& client : policy->clients()) {
    require(policy->find_namespace(client.home) != nullptr, "a client has no home", client.home);
    for (const std::string& login : logins_of(client, policy->spec())) {
      require(policy->find_client(login) == &client, "two clients have one login", login);
    }
    Principal(policy, client).resolve_topic(ClientNameView("orders"), Operation::create_topic);
  }

  const Client* declared = policy->find_client("app-prod-acme");
  require(declared != nullptr && declared->home == "acme/prod" && !declared->tokens.empty(),
          "a record changed a file's client");
  require(policy->find_namespace("acme/prod")->prefix == "acme.prod.", "a record changed a file's namespace");
  const Namespace* owner = policy->owner_of(Kind::topic, ClusterNameView("invoices")).space;
  require(owner != nullptr && owner->id() == "acme/prod", "a record took a topic that a file adopts");
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string login = "reader-eu-beta";
  const std::string holder = "beta/" + login;
  const TopicIds ids{{"near", std::string(32, 'a')}};
  const std::string space =
      part_for(key::space("beta/eu"),
               R"({"prefix":"b.","app_id":"x","active":true,"everyone":["consume"],"clusters":["near"],)"
               R"("dotted_names":"local","quota":{"topics":5},"adopt":{"topics":["old-*"],"groups":["g"]}})");
  const std::string client = part_for(
      key::client(login),
      R"({"name":"reader","vertical":"eu","tenant":"beta","aliases":["r"],"rights":["consume"],"home":"beta/eu"})");
  const std::string token =
      R"({"verifier":")" + make_verifier(login, "token") + R"(","expires":"2030-01-01T00:00:00Z"})";
  const Restriction throttle{"acme", "acme/prod", true, "connections", 1, "why", 1, 2};
  const std::vector<std::vector<std::string>> scripts{
      {part_for(key::restriction(throttle), object_for(throttle))},
      {part_for(key::defaults(), R"({"topic_settings":{"segment.bytes":{"max":"1.5 GB"}}})"),
       part_for(key::tenant("acme"), R"({"quota":{"stored_bytes":"1 TiB","clients":"unlimited"}})")},
      {space, key::space("beta/eu")},
      {space, client},
      {client, part_for(key::grant(holder, "acme/prod/ord*"), R"({"actions":["produce"]})")},
      {client, part_for(key::token(holder, "1a"), token)},
      {part_for(key::ontology("acme/prod/Meter"),
                R"({"input":true,"notification":true,"schema_json":"{}"})")},
      {part_for(key::listing(), R"({"namespaces":["acme/*"],"granted":true})")},
      {part_for(key::topic("acme.prod.x"), object_for(TopicRecord{"acme/prod", "x", true, 3, ids}))},
      {part_for(key::deletion("acme.prod.x"), object_for(Deletion{"acme/prod", "x", ids, {"near"}, 1}))},
      {part_for(key::released(Kind::group, "acme.prod.g"), object_for_heir("acme/prod"))}};
  std::vector<std::string> inputs;
  inputs.reserve(scripts.size());
  for (const std::vector<std::string>& script : scripts) inputs.push_back(input_of(0, script));
  return inputs;
}

void run(std::string_view input) {
  take_choice(input);
  State state;
  for (const std::string_view part : parts_of(input)) {
    try {
      state.apply(record_of(part));
    } catch (const UnreadableRecord& fault) {
      require(!contains(fault.what(), "\n"), "a record's text broke a log line");
    }
  }
  for (const auto& [name, record] : state.topics) {
    State again;
    again.apply({key::topic(name), wrap_object(object_for(record))});
    require(again.topics.at(name) == record, "a topic's record changed when written back");
  }
  Composition composition = compose_live(files(), *state.overlay);
  for (const Fault& fault : composition.faults)
    require(!contains(fault.message, "\n"), "a fault broke a log line", fault.message);
  require_fit_to_use(std::move(composition.spec));
}

}  // namespace tenantry::fuzz
