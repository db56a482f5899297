#include "config/overlay.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "config/document/json_document.h"
#include "config/document/secrets.h"
#include "config/sections/clients.h"
#include "config/sections/defaults.h"
#include "config/sections/policy_keys.h"
#include "config/sections/tenants.h"

namespace tenantry {
namespace {

/// Faults by the id of the namespace that has them.
using NamespaceFaults = std::map<std::string, std::vector<Fault>>;

/// Starts from the files' policy, and adds each live object that passes the checks.
class Composer {
 public:
  Composer(const Config& files, const Overlay& overlay)
      : files_(files.policy.get()),
        overlay_(&overlay),
        spaces_(files.policy->spec(), files.clusters, report_) {}

  /// False if a live namespace that stood in for a file client's home proved faulty. That home then needs its
  /// default prefix back, which another may have taken, so the caller starts again with the new `bad_homes`.
  bool add_namespaces(NamespaceFaults& bad_homes);
  Composition add_the_rest() &&;
  Composition add_one_client(const Policy& running, const std::string& login) &&;

 private:
  void keep_client(Client client);
  void add_clients();
  void add_grants_and_tokens();
  /// Notes the login if `add` finds anything to report.
  template <typename Add>
  void on_behalf_of(const std::string& login, Add add) {
    const size_t known = result_.faults.size() + result_.warnings.size();
    add();
    if (result_.faults.size() + result_.warnings.size() > known) result_.logins_with_findings.insert(login);
  }

  void add_client(const std::string& login, const std::string& json);
  void add_ontology(const std::string& id, const std::string& json);
  void add_grant(const std::string& login, const std::string& target, const std::string& json);
  void add_token(const std::string& login, const std::string& id, const std::string& json);
  void set_listing(const std::string& json);
  void add_defaults(const std::string& json);
  void add_tenant(const std::string& name, const std::string& json);

  /// By its full login. Null, with a fault, if there is none.
  Client* expect_client(const std::string& login);
  /// Ends the reading of one object: keeps its claims if it has no fault, else withdraws them.
  bool accept(const std::string& object, const std::string& tenant);
  void yield_to_file(const std::string& object, std::string_view file);

  const Policy* files_;
  const Overlay* overlay_;
  Report report_;
  Namespaces spaces_;
  TextMap<size_t> logins_;                     // into the spec's clients
  TextMap<std::string_view> file_ontologies_;  // from id to file
  Composition result_;
};

bool Composer::accept(const std::string& object, const std::string& tenant) {
  const std::vector<Fault> faults = report_.take_faults(object, tenant);
  result_.faults.insert(result_.faults.end(), faults.begin(), faults.end());
  if (faults.empty()) {
    spaces_.commit();
  } else {
    spaces_.roll_back();
  }
  return faults.empty();
}

void Composer::yield_to_file(const std::string& object, std::string_view file) {
  result_.warnings.push_back(
      fmt::format("{} was made live, and is now declared in {}; the file's is used", object, file));
}

bool Composer::add_namespaces(NamespaceFaults& bad_homes) {
  const SharedSpec& base = files_->spec();
  for (const Kind kind : all_kinds) {
    for (const std::string& name : base.unowned.at(static_cast<size_t>(kind)))
      spaces_.add_unowned(kind, name, {});
  }
  result_.spec = PolicySpec{base};
  std::vector<Namespace> kept = std::exchange(result_.spec.namespaces, {});
  std::erase_if(kept, [&](const Namespace& space) {
    return space.declared_in.empty() && overlay_->namespaces.contains(space.id()) &&
           !bad_homes.contains(space.id());
  });
  spaces_.keep(std::move(kept));
  spaces_.commit();

  const size_t known_bad = bad_homes.size();
  for (const auto& [id, json] : overlay_->namespaces) {
    const std::string object = "namespace " + printable(id);
    const Namespace* in_files = files_->find_namespace(id);
    if (in_files != nullptr && !in_files->declared_in.empty()) {
      yield_to_file(object, in_files->declared_in);
    } else if (const auto bad = bad_homes.find(id); bad != bad_homes.end()) {
      result_.faults.insert(result_.faults.end(), bad->second.begin(), bad->second.end());
    } else {
      if (const std::optional<Node> node = parse_json_object(json, id, report_))
        spaces_.declare({&*node, report_});
      const auto count = static_cast<ptrdiff_t>(report_.fault_count());
      if (!accept(object, tenant_in(id)) && in_files != nullptr)
        bad_homes[id].assign(result_.faults.end() - count, result_.faults.end());
    }
  }
  return bad_homes.size() == known_bad;
}

void Composer::add_client(const std::string& login, const std::string& json) {
  const std::string object = "client " + printable(login);
  const Client* in_files = files_->find_client(login);
  if (in_files != nullptr && in_files->login() == login) return yield_to_file(object, in_files->declared_in);

  const SharedSpec& spec = files_->spec();
  Client client;
  if (const std::optional<Node> node = parse_json_object(json, "client", report_)) {
    client = read_client({&*node, report_}, spec, spaces_);
  }
  if (report_.fault_count() == 0 && client.login() != login) {
    report_.fault({},
                  fmt::format("its name, vertical and tenant make the login {}", printable(client.login())));
  }
  if (report_.fault_count() == 0) {
    // A home with the defaults in place of a faulty one would put the client's topics under another prefix.
    if (overlay_->namespaces.contains(client.home) && spaces_.is_uncommitted(client.home)) {
      report_.fault({}, fmt::format("its home {} is left out", printable(client.home)),
                    {tenant_in(client.home)});
    }
    for (const std::string& name : logins_of(client, spec)) {
      const auto taken = logins_.find(name);
      const Client* holder =
          taken == logins_.end() ? files_->find_client(name) : &result_.spec.clients[taken->second];
      if (holder == nullptr) continue;
      report_.fault({},
                    fmt::format("the login {} already belongs to client {}; rename one of them",
                                printable(name), printable(holder->name)),
                    {holder->tenant});
      break;
    }
  }
  if (accept(object, client.tenant)) keep_client(std::move(client));
}

void Composer::keep_client(Client client) {
  for (std::string& name : logins_of(client, files_->spec()))
    logins_.emplace(std::move(name), result_.spec.clients.size());
  result_.spec.clients.push_back(std::move(client));
}

void Composer::add_ontology(const std::string& id, const std::string& json) {
  const std::string object = "ontology " + printable(id);
  const size_t slash = id.find('/', id.find('/') + 1);
  const std::string name = slash == std::string::npos ? "" : id.substr(slash + 1);
  Namespace* space = spaces_.find(id.substr(0, slash));
  if (space == nullptr) {
    report_.fault({}, fmt::format("unknown namespace {}; it must exist while this names it",
                                  printable(id.substr(0, slash))));
  } else if (const auto twin = file_ontologies_.find(id); twin != file_ontologies_.end()) {
    return yield_to_file(object, twin->second);
  } else if (const std::optional<Node> node = parse_json_object(json, name, report_)) {
    spaces_.add_ontology({&*node, report_}, *space);
  }
  accept(object, tenant_in(id));
}

Client* Composer::expect_client(const std::string& login) {
  const auto found = logins_.find(login);
  Client* client = found == logins_.end() ? nullptr : &result_.spec.clients[found->second];
  if (client != nullptr && client->login() == login) return client;
  report_.fault({}, "no client has this full login");
  return nullptr;
}

void Composer::add_grant(const std::string& login, const std::string& target, const std::string& json) {
  Client* client = expect_client(login);
  if (client != nullptr && client->is_observer)
    report_.fault({}, "an observer only describes, and takes no grant");
  std::optional<Grant> grant;
  if (const std::optional<Node> node = parse_json_object(json, "grant", report_)) {
    grant = read_live_grant({&*node, report_}, target, spaces_);
  }
  if (accept(fmt::format("the grant to {} on {}", printable(login), printable(target)),
             client != nullptr ? client->tenant : "") &&
      grant) {
    client->grants.push_back(std::move(*grant));
  }
}

void Composer::add_token(const std::string& login, const std::string& id, const std::string& json) {
  const std::string object = fmt::format("token {} of {}", printable(id), printable(login));
  Client* client = expect_client(login);
  std::optional<Token> token;
  if (std::optional<Node> node = parse_json_object(json, "token", report_)) {
    for (Node& member : node->children) {
      const auto* text = std::get_if<std::string>(&member.value);
      const auto time = member.key == "expires" && text != nullptr ? parse_time(*text) : std::nullopt;
      if (time) member.value = *time;
    }
    const Setting table(&*node, report_);
    table.is_table_of("a token", {"verifier", "expires", "label"});
    table.require("verifier", R"("tenantry-v1...")");
    if (report_.fault_count() == 0) token = read_token(table, login);
  }
  if (!accept(object, client != nullptr ? client->tenant : "") || !token) return;
  const Client* in_files = files_->find_client(login);
  if (in_files != nullptr && files_->find_token(*in_files, token->digest()) != nullptr)
    return yield_to_file(object, client->declared_in);
  token->issued_live = true;
  client->tokens.push_back(std::move(*token));
}

void Composer::set_listing(const std::string& json) {
  PolicySpec listing;
  if (const std::optional<Node> node = parse_json_object(json, "listing", report_)) {
    read_listing({&*node, report_}, listing, spaces_);
  }
  if (!accept("the listing", "")) return;
  result_.spec.listing = std::move(listing.listing);
  result_.spec.list_granted = listing.list_granted;
}

void Composer::add_defaults(const std::string& json) {
  SharedSpec& spec = result_.spec;
  SharedSpec next = spec;
  if (const std::optional<Node> node = parse_json_object(json, "defaults", report_))
    defaults_keys().read({&*node, report_}, "the defaults", next, spaces_);
  if (accept("the defaults", "")) spec = std::move(next);
}

void Composer::add_tenant(const std::string& name, const std::string& json) {
  const std::string object = "tenant " + printable(name);
  if (const auto filed = result_.spec.tenants.find(name); filed != result_.spec.tenants.end())
    return yield_to_file(object, filed->second.declared_in);
  Tenant tenant;
  if (const std::optional<Node> node = parse_json_object(json, name, report_))
    tenant = read_tenant({&*node, report_}, spaces_);
  if (accept(object, name)) result_.spec.tenants.emplace(name, std::move(tenant));
}

void Composer::add_clients() {
  for (const auto& live : overlay_->clients)
    on_behalf_of(live.first, [&] { add_client(live.first, live.second); });
}

void Composer::add_grants_and_tokens() {
  for (const auto& live : overlay_->grants)
    on_behalf_of(live.first.first, [&] { add_grant(live.first.first, live.first.second, live.second); });
  for (const auto& live : overlay_->tokens)
    on_behalf_of(live.first.first, [&] { add_token(live.first.first, live.first.second, live.second); });
}

Composition Composer::add_one_client(const Policy& running, const std::string& login) && {
  spaces_.assume(running);
  if (const Client* in_files = files_->find_client(login)) keep_client(*in_files);
  add_clients();
  add_grants_and_tokens();
  result_.spec.namespaces = std::move(spaces_).finish();
  return std::move(result_);
}

Composition Composer::add_the_rest() && {
  if (overlay_->defaults) add_defaults(*overlay_->defaults);
  for (const auto& [name, json] : overlay_->tenants) add_tenant(name, json);
  result_.spec.clients.reserve(files_->client_count() + overlay_->clients.size());
  for (const Client& client : files_->clients()) keep_client(client);
  add_clients();
  for (const Namespace& space : files_->spec().namespaces) {
    for (const Ontology& ontology : space.ontologies)
      file_ontologies_.emplace(space.id() + '/' + ontology.name, ontology.declared_in);
  }
  // Only now is every home known.
  for (const auto& [id, json] : overlay_->ontologies) add_ontology(id, json);
  add_grants_and_tokens();
  if (overlay_->listing) set_listing(*overlay_->listing);
  std::vector<Namespace>& spaces = result_.spec.namespaces;
  spaces = std::move(spaces_).finish();
  // The live clients' homes come last. Their order must not depend on which clients live there.
  const auto homes = std::ranges::find_if(spaces, [&](const Namespace& space) {
    return files_->find_namespace(space.id()) == nullptr && !overlay_->namespaces.contains(space.id());
  });
  std::ranges::sort(homes, spaces.end(), {},
                    [](const Namespace& space) { return std::tie(space.tenant, space.name); });
  return std::move(result_);
}

}  // namespace

Composition compose(const Config& files, const Overlay& overlay) {
  NamespaceFaults bad_homes;
  while (true) {
    Composer composer(files, overlay);
    if (composer.add_namespaces(bad_homes)) return std::move(composer).add_the_rest();
  }
}

std::optional<Client> compose_client(const Config& files, const Policy& running, const std::string& login,
                                     const Overlay& own) {
  Composition composed = Composer(files, own).add_one_client(running, login);
  if (!composed.logins_with_findings.empty() || !composed.spec.namespaces.empty() ||
      composed.spec.clients.empty())
    return std::nullopt;
  Client& client = composed.spec.clients.front();
  for (const std::string& name : logins_of(client, running.spec())) {
    const Client* holder = running.find_client(name);
    if (holder != nullptr && holder->login() != login) return std::nullopt;
  }
  return std::move(client);
}

}  // namespace tenantry
