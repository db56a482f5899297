// Requests to the schema registry's front door. Whatever they are, another tenant's subjects stay unseen and
// unchanged.
#include "schemas/route.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/unit/schemas/fake_registry.h"
#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry::fuzz {
namespace {

using namespace schemas;

/// In a reply, it could not have come from the request.
constexpr std::string_view hidden = "Kq7zX";

Principal client_for(unsigned choice) {
  SamplePolicy sample;
  sample.space("beta/prod");
  sample.grant("beta/prod", consume, "rates");
  sample.adopt("beta/prod", Kind::topic, "legacy");
  if ((choice & 1U) != 0) sample.home().prefix = "";
  sample.client().uses_cluster_names = (choice & 2U) != 0;
  return sample.principal();
}

bool is_foreign(const std::string& subject) {
  return subject.starts_with("beta.prod.") || subject == "legacy-value" || subject.starts_with(':');
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const Route& route : all_routes()) {
    for (const char* subject : {"orders-value", ":.beta.prod:Money", "legacy-value"}) {
      Path path = parse_target('/' + std::string(route.path)).path;
      std::ranges::replace(path, "S", subject);
      std::ranges::replace(path, "V", "1");
      std::ranges::replace(path, "*", "2");
      const Json schema{{"schema", R"({"$ref":"import"})"}, {"references", FakeRegistry::reference(subject)}};
      const std::string_view first = route.request.empty() ? "schema" : route.request.front().name;
      const Json body = first == "schema" ? schema : Json{{first, first == "mode" ? "READONLY" : "FULL"}};
      all.push_back(
          input_of(static_cast<unsigned>(all.size()),
                   {std::string(route.method), encode_path(path) + "?deleted=true&limit=2", text_of(body)}));
    }
  }
  return all;
}

void run(std::string_view input) {
  static const std::array clients{client_for(0), client_for(1), client_for(2), client_for(3)};
  const Principal& client = clients.at(take_choice(input) % clients.size());
  FakeRegistry registry;
  const std::string secret(hidden);
  registry.add("beta.prod.Money", "money");
  registry.add("beta.prod.Money", secret);
  registry.add("beta.prod.rates-value", "rate", FakeRegistry::reference("beta.prod.Money"));
  registry.add("beta.prod." + secret, "money");
  registry.add("beta.prod.orders-value", secret + '2', FakeRegistry::reference("beta.prod.rates-value"));
  registry.add("legacy-value", secret + '3');
  registry.add(":.context:orders-value", secret + '4');
  registry.add("acme.prod.orders-value", "money");

  SourceCache sources;
  const std::vector<std::string_view> parts = parts_of(input);
  bool is_echoed = false;
  for (size_t at = 0; at + 1 < parts.size(); at += 3) {
    const std::string body(at + 2 < parts.size() ? parts[at + 2] : "");
    is_echoed = is_echoed || contains(input, hidden.substr(0, 2)) || contains(input, hidden.substr(3));
    const HttpReply reply =
        ask(registry, sources, client, std::string(parts[at]), std::string(parts[at + 1]), body).reply;
    require(is_echoed || !contains(reply.body, hidden), "a reply tells of another tenant", reply.body);
    require(reply.status < Status::internal_error, "a registry that is well seems to have failed",
            reply.body);
  }
  for (const FakeRegistry::Sent& sent : registry.sent) {
    const Path& path = sent.target.path;
    const bool is_look_up = sent.method == "POST" && (path.size() == 2 || path[0] == "compatibility");
    if (sent.method != "GET" && !is_look_up)
      require(path.size() > 1 && !is_foreign(path[1]), "a foreign subject was changed", encode_path(path));
    require(path.size() < 2 || !path[1].starts_with(':') || path.back() == "referencedby",
            "a context reached the registry", encode_path(path));
  }
}

}  // namespace tenantry::fuzz
