#include "tenancy/principal.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>
#include <stdexcept>

#include "tenancy/fault.h"
#include "tenancy/limit_layers.h"
#include "tenancy/name_syntax.h"
#include "tenancy/policy_index.h"
#include "tenancy/team_access.h"

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

Refusal invalid_topic(std::string why) {
  return {ErrorCode::invalid_topic_exception, "Topic name is invalid: " + why + '.', std::move(why)};
}

/// Every cause reads the same to the client, which must not learn what exists.
Refusal unauthorized(Kind kind, std::string reason, std::string tenant) {
  switch (kind) {
    case Kind::topic:
      return {ErrorCode::topic_authorization_failed, "Topic authorization failed.", std::move(reason),
              std::move(tenant)};
    case Kind::group:
      return {ErrorCode::group_authorization_failed, "Group authorization failed.", std::move(reason),
              std::move(tenant)};
    default: break;
  }
  return {ErrorCode::transactional_id_authorization_failed, "Transactional Id authorization failed.",
          std::move(reason), std::move(tenant)};
}

Refusal invalid_local_name(std::string_view name) {
  if (name.empty()) return invalid_topic("the topic's name is empty");
  if (name == "." || name == "..") return invalid_topic("'.' and '..' are not allowed");
  if (name.size() > max_topic_length) return invalid_topic("it is longer than 249 characters");
  return invalid_topic("it has characters other than ASCII letters, digits, '.', '_' and '-'");
}

std::string describe_owner(const Owner& owner) {
  return owner.space == nullptr ? "nobody" : "namespace " + owner.space->id();
}

std::string describe_closed(const Namespace& space) {
  return fmt::format("namespace {} is {}", space.id(), space.active ? "suspended" : "inactive");
}

/// The tenant of both, or none.
std::string common_tenant(const Namespace& space, const Owner& owner) {
  return owner.space != nullptr && owner.space->tenant == space.tenant ? space.tenant : "";
}

bool adopts(const Namespace& space, Kind kind, std::string_view name) {
  return space.index->adopted.at(static_cast<size_t>(kind)).of(name);
}

/// With one namespace that has no prefix, the proxy is a sidecar and what it calls Kafka may be a gateway, to
/// which slashes mean something. A broker refuses such a name itself.
bool passes_through(const Principal& principal, std::string_view name) {
  return principal.client().uses_cluster_names && principal.home().prefix.empty() &&
         principal.policy().spec().namespaces.size() == 1 && principal.rights_at_home().any() &&
         name.find('/') != npos;
}

struct Qualified {
  std::string_view tenant;
  std::string_view space;
  std::string_view local_name;
};

std::optional<Qualified> split(std::string_view name, char separator) {
  const size_t first = name.find(separator);
  const size_t second = first == npos ? npos : name.find(separator, first + 1);
  if (second == npos) return std::nullopt;
  return Qualified{name.substr(0, first), name.substr(first + 1, second - first - 1),
                   name.substr(second + 1)};
}

}  // namespace

std::string local_name_of(const Owner& owner, ClusterNameView cluster_name) {
  if (owner.pinned_as != nullptr) return *owner.pinned_as;
  if (owner.adopted) return std::string(cluster_name.text());
  std::string_view rest = cluster_name.text().substr(owner.space->prefix.size());
  const std::string& app_id = owner.space->app_id;
  if (!app_id.empty() && rest.starts_with(app_id) && rest.rfind('.') == app_id.size()) {
    rest.remove_prefix(app_id.size() + 1);
  }
  return std::string(rest);
}

bool is_hidden(const Owner& owner, ClusterNameView cluster_name) {
  const std::string local_name = local_name_of(owner, cluster_name);
  return !is_valid_topic(local_name) || cluster_name_of(*owner.space, local_name) != cluster_name;
}

std::optional<Refusal> check_new_local_name(const Namespace& space, std::string_view local_name) {
  if (is_internal_topic(local_name))
    return invalid_topic(
        fmt::format("{} is one of Kafka's internal topics, which no tenant can read or make", local_name));
  if (space.topic_aliases.contains(local_name)) {
    return invalid_topic(
        fmt::format("{} is in the topic_aliases of namespace {}, so no topic can be made under it",
                    printable(local_name), space.id()));
  }
  return std::nullopt;
}

struct Principal::Undeclared {
  std::shared_ptr<const Client> client;
  ClientIndex index;
};

Principal::Principal(std::shared_ptr<const Policy> policy, std::shared_ptr<const Client> client)
    : policy_(std::move(policy)), client_(client.get()) {
  undeclared_ =
      std::make_shared<const Undeclared>(Undeclared{std::move(client), policy_->make_index_for(*client_)});
  index_ = &undeclared_->index;
  home_ = index_->home;
  if (home_ == nullptr) throw std::invalid_argument("there is no namespace " + printable(client_->home));
  at_home_ = rights_on_all_of(*home_);
  anywhere_ = index_->anywhere;
  come_from({});
}

std::shared_ptr<const Client> Principal::undeclared_client() const {
  return undeclared_ ? undeclared_->client : nullptr;
}

Principal::Principal(std::shared_ptr<const Policy> policy, const Client& client)
    : policy_(std::move(policy)), client_(&client) {
  if (client.is_team_user) {
    *this = Principal(policy_, std::make_shared<const Client>(client));
    return;
  }
  index_ = &policy_->index_for(client);
  home_ = index_->home;
  at_home_ = rights_on_all_of(*home_);
  anywhere_ = index_->anywhere;
  come_from({});
}

const Restriction* Principal::suspension() const {
  return find_suspension(policy_->spec(), *client_, *home_);
}

Rights Principal::rights_on_all_of(const Namespace& space) const {
  if (!space.is_open() || client_->is_observer) return {};
  Rights rights = space.everyone;
  if (&space == home_) rights |= client_->rights;
  return rights |= index_->grants.on_all_of(space);
}

Rights Principal::rights_on(const Namespace& space, std::string_view local_name) const {
  if (!space.is_open() || client_->is_observer) return {};
  Rights rights = &space == home_ ? at_home_ : space.everyone;
  return rights == Rights::all() ? rights : rights |= index_->grants.on_topic(space, local_name);
}

/// Whether a name without slashes names no namespace. Aliases are not considered.
bool Principal::is_local(std::string_view name) const {
  return home_->dots_are_local || !split(name, '.') || home_->index->local_names.of(name);
}

const AliasTarget* Principal::find_alias(ClientNameView written) const {
  const auto alias = home_->topic_aliases.find(written.text());
  return alias == home_->topic_aliases.end() || client_->uses_cluster_names ? nullptr : &alias->second;
}

const std::string* Principal::alias_of(ClusterNameView cluster_name) const {
  const TextMap<std::string>& aliases = home_->index->aliases;
  if (aliases.empty() || client_->uses_cluster_names) return nullptr;
  const auto alias = aliases.find(cluster_name.text());
  return alias == aliases.end() ? nullptr : &alias->second;
}

OrRefusal<Topic> Principal::resolve_in(std::string_view space_id, std::string_view local_name) const {
  if (const Namespace* space = policy_->find_namespace(space_id)) return resolve_in(*space, local_name);
  return unauthorized(Kind::topic, fmt::format("there is no namespace {}", space_id), tenant_in(space_id));
}

OrRefusal<Topic> Principal::resolve_in(const Namespace& space, std::string_view local_name) const {
  if (!space.is_open()) {
    Refusal refusal = unauthorized(Kind::topic, describe_closed(space), space.tenant);
    // Only a guest that has a right there may learn that the namespace exists.
    if (space.active && (space.everyone.any() || index_->grants.reaches(space.tenant, space.name)))
      refusal.message += " The topic's namespace is suspended.";
    return refusal;
  }
  Topic topic{&space, {}, cluster_name_of(space, local_name), {}};
  const Owner owner = policy_->owner_of(Kind::topic, topic.cluster_name);
  const bool owned = owner.space == &space;
  // Grants go by the owner's name for the topic, so a second spelling cannot slip past a topic-level one.
  topic.local_name = owned ? local_name_of(owner, topic.cluster_name) : std::string(local_name);
  topic.rights = rights_on(space, topic.local_name);
  topic.operations = operations_on(space, topic.local_name, topic.rights);
  if (!topic.operations.any())
    return unauthorized(Kind::topic, describe_lack(topic, Operation::any), space.tenant);
  if (topic.cluster_name.size() > max_topic_length) {
    return invalid_topic(fmt::format("with its namespace's prefix it has {} characters, and Kafka allows {}",
                                     topic.cluster_name.size(), max_topic_length));
  }
  if (!is_valid_topic(topic.cluster_name.text())) return invalid_local_name(topic.cluster_name.text());
  if (!owned) {
    return unauthorized(Kind::topic,
                        fmt::format("its cluster name {} belongs to {}", printable(topic.cluster_name.text()),
                                    describe_owner(owner)),
                        common_tenant(space, owner));
  }
  if (topic.local_name != local_name && is_hidden(owner, topic.cluster_name)) {
    return unauthorized(Kind::topic, "an adopted topic has taken its local name", space.tenant);
  }
  return topic;
}

OrRefusal<Topic> Principal::resolve_spelling(ClientNameView name) const {
  const std::string_view written = name.text();
  if (client_->uses_cluster_names) {
    if (!is_valid_topic(written) && !passes_through(*this, written)) return invalid_local_name(written);
    const ClusterNameView cluster_name(written);
    if (std::optional<Topic> topic = find_topic(cluster_name)) return std::move(*topic);
    const Owner owner = policy_->owner_of(Kind::topic, cluster_name);
    return unauthorized(
        Kind::topic,
        fmt::format("it belongs to {}, and the client has no right on it", describe_owner(owner)),
        common_tenant(*home_, owner));
  }
  OrRefusal<Spelling> read = read_spelling(name);
  if (Refusal* refusal = std::get_if<Refusal>(&read)) return std::move(*refusal);
  const auto& [space_id, local_name] = std::get<Spelling>(read);
  return space_id.empty() ? resolve_in(*home_, local_name) : resolve_in(space_id, local_name);
}

OrRefusal<ClusterName> Principal::locate_topic(ClientNameView written) const {
  OrRefusal<Spelling> read = read_spelling(written);
  if (Refusal* refusal = std::get_if<Refusal>(&read)) return std::move(*refusal);
  const auto& [space_id, local_name] = std::get<Spelling>(read);
  if (const Namespace* space = space_id.empty() ? home_ : policy_->find_namespace(space_id)) {
    ClusterName cluster_name = cluster_name_of(*space, local_name);
    if (policy_->owner_of(Kind::topic, cluster_name).space == space) return cluster_name;
  }
  return unauthorized(Kind::topic, "it names no namespace's topic", "");
}

OrRefusal<Principal::Spelling> Principal::read_spelling(ClientNameView name) const {
  const std::string_view written = name.text();
  if (const AliasTarget* target = find_alias(name)) return Spelling{target->space, target->local_name};
  std::optional<Qualified> parts;
  if (written.find('/') != npos) {
    constexpr std::string_view scheme = "persistent://";
    parts = split(written.starts_with(scheme) ? written.substr(scheme.size()) : written, '/');
    if (!parts || parts->local_name.find('/') != npos) {
      return invalid_topic("a name with slashes must be tenant/namespace/topic");
    }
  } else if (!is_local(written)) {
    parts = split(written, '.');
  }
  const std::string_view local_name = parts ? parts->local_name : written;
  if (!is_valid_topic(local_name)) return invalid_local_name(local_name);
  if (!parts) return Spelling{{}, local_name};

  for (const std::string_view part : {parts->tenant, parts->space}) {
    if (part.empty()) return invalid_topic("its tenant or namespace is empty");
    if (!is_valid_topic(part)) return invalid_local_name(part);
  }
  return Spelling{fmt::format("{}/{}", parts->tenant, parts->space), local_name};
}

/// The client's words depend only on how the name is read, so they tell nothing of what exists.
void Principal::add_advice(ClientNameView name, Refusal& refusal) const {
  if (client_->uses_cluster_names) return;
  if (const AliasTarget* target = find_alias(name)) {
    refusal.message +=
        " The name is in topic_aliases, which gives no right: the client needs one on the topic itself.";
    refusal.reason = fmt::format("it is an alias for {}, and {}", target->written(), refusal.reason);
    return;
  }
  const std::string_view written = name.text();
  const bool slashed = written.find('/') != npos;
  if (!slashed && is_local(written)) return;
  const std::optional<Qualified> parts = split(written, slashed ? '/' : '.');
  if (parts && parts->tenant == home_->tenant && parts->space == home_->name) return;
  if (!slashed && !is_valid_topic(written)) return;
  refusal.message +=
      " A name with two dots or slashes is read as tenant.namespace.topic. If the dots are part of a name of "
      "your own, add it to your namespace's local_names. If a tool derived it from a shared topic's name, "
      "give that topic a local name in topic_aliases.";
  const Namespace* space =
      parts ? policy_->find_namespace(fmt::format("{}/{}", parts->tenant, parts->space)) : nullptr;
  if (space != nullptr && !space->is_open()) return;
  // Where the client has rights, `local_names` would take names that it uses.
  const bool has_rights_there =
      space != nullptr && (space->everyone.any() || index_->grants.reaches(space->tenant, space->name));
  if (!slashed && parts && !has_rights_there) {
    refusal.reason += fmt::format(
        R"(; if the dots are part of the topic's name, add "{}.*" to local_names on namespace {})",
        parts->tenant, home_->id());
  }
  refusal.reason +=
      "; if a tool derived it from a shared topic's name, give that topic a local name in topic_aliases";
}

OrRefusal<Topic> Principal::resolve_topic(ClientNameView written, Operation operation) const {
  OrRefusal<Topic> result = resolve_spelling(written);
  if (const Topic* topic = std::get_if<Topic>(&result)) {
    if (std::optional<Refusal> refusal = check(*topic, operation)) result = std::move(*refusal);
  }
  if (Refusal* refusal = std::get_if<Refusal>(&result)) add_advice(written, *refusal);
  return result;
}

std::optional<Topic> Principal::find_topic(ClusterNameView cluster_name) const {
  if (passes_through(*this, cluster_name.text()))
    return Topic{home_, std::string(cluster_name.text()), ClusterName(cluster_name), at_home_,
                 topic_operations_of(at_home_)};
  const Owner owner = policy_->owner_of(Kind::topic, cluster_name);
  if (owner.space == nullptr) return std::nullopt;
  std::string local_name = local_name_of(owner, cluster_name);
  Rights rights = rights_on(*owner.space, local_name);
  Operations operations = operations_on(*owner.space, local_name, rights);
  if (operations.any() && !client_->is_observer && is_hidden(owner, cluster_name)) {
    // Only its cluster name reaches it, and a grant or an ACL on its local name means the topic that hides
    // it.
    rights = client_->uses_cluster_names ? rights_on_all_of(*owner.space) : Rights{};
    operations = operations & topic_operations_of(rights);
  }
  if (!operations.any() || !is_valid_topic(cluster_name.text())) return std::nullopt;
  return Topic{owner.space, std::move(local_name), ClusterName(cluster_name), rights, operations};
}

std::string Principal::describe_lack(const Topic& topic, Operation operation) const {
  const std::string space = topic.space->id();
  if (client_->is_observer) return "the client is an observer, and may only describe";
  if (topic_operations_of(topic.rights).has(operation))
    return fmt::format("an ACL of namespace {} denies the client {}", space, name_of(operation));
  if (!topic.rights.any() && (topic.operations.any() || (client_->is_team_user && topic.space == home_)))
    return fmt::format("no ACL of namespace {} allows the client {}, or one denies it", space,
                       name_of(operation));
  if (!topic.operations.any()) return "the client has no right on it in namespace " + space;
  const Action action = operation == Operation::write  ? Action::produce
                        : operation == Operation::read ? Action::consume
                                                       : Action::manage;
  return fmt::format("the client lacks the right to {} in namespace {}", name_of(action), space);
}

std::optional<Refusal> Principal::check(const Topic& topic, Operation operation) const {
  if (!topic.operations.has(operation))
    return unauthorized(Kind::topic, describe_lack(topic, operation), topic.space->tenant);
  if (operation == Operation::write && topic.space->index->written_by_relay.of(topic.cluster_name.text())) {
    return unauthorized(Kind::topic, "only its ontology's relay writes this topic", topic.space->tenant);
  }
  if (operation == Operation::create_topic && policy_->clashes_beyond(*topic.space, topic.cluster_name)) {
    return unauthorized(Kind::topic,
                        fmt::format("Kafka reads '.' and '_' alike, so {} would take a name outside "
                                    "namespace {}",
                                    printable(topic.cluster_name.text()), topic.space->id()),
                        topic.space->tenant);
  }
  return std::nullopt;
}

std::optional<Refusal> Principal::check_new_name(ClientNameView written, const Topic& topic) const {
  if (const AliasTarget* target = find_alias(written)) {
    return invalid_topic(
        fmt::format("{} is in topic_aliases for {}, which does not exist; an alias makes no topic",
                    printable(written.text()), target->written()));
  }
  if (std::optional<Refusal> refusal = check_new_local_name(*topic.space, topic.local_name)) return refusal;
  // Such a topic would take the writes of a client that means the other one.
  const std::optional<Qualified> parts =
      topic.space == home_ && is_local(topic.local_name) ? split(topic.local_name, '.') : std::nullopt;
  if (!parts || !is_valid_topic(parts->local_name)) return std::nullopt;
  const OrRefusal<Topic> resolved =
      resolve_in(fmt::format("{}/{}", parts->tenant, parts->space), parts->local_name);
  const Topic* elsewhere = std::get_if<Topic>(&resolved);
  if (elsewhere == nullptr || elsewhere->space == home_ || is_shared_with_it(*elsewhere)) return std::nullopt;
  return invalid_topic(fmt::format(
      "{} would be a new topic at home, but reads like one of namespace {}; write {}/{} for that one",
      printable(topic.local_name), elsewhere->space->id(), elsewhere->space->id(), parts->local_name));
}

ClientName Principal::listed_name_of(const Topic& topic) const {
  if (client_->uses_cluster_names) return ClientName(topic.cluster_name.text());
  if (const std::string* alias = alias_of(topic.cluster_name)) return ClientName(*alias);
  if (topic.space == home_ && is_local(topic.local_name) &&
      find_alias(ClientNameView(topic.local_name)) == nullptr)
    return ClientName(topic.local_name);
  ClientName dotted(topic.space->default_prefix() + topic.local_name);
  if (!is_local(dotted.text()) && find_alias(dotted) == nullptr) return dotted;
  return ClientName(topic.space->id() + '/' + topic.local_name);
}

bool Principal::lists(const Topic& topic) const {
  // Or an owner could push records into another team's subscriptions by pattern.
  if (is_shared_with_it(topic) || !topic.operations.has(Operation::describe)) return false;
  return topic.space == home_ || client_->is_observer || policy_->in_listing(*topic.space) ||
         alias_of(topic.cluster_name) != nullptr;
}

bool Principal::may_list(ClusterNameView cluster_name) const {
  const Namespace* space = policy_->owner_of(Kind::topic, cluster_name).space;
  return space != nullptr && (space == home_ || client_->is_observer || policy_->in_listing(*space) ||
                              alias_of(cluster_name) != nullptr);
}

std::vector<std::string_view> Principal::listed_stems() const {
  if (client_->is_observer) return {""};
  const std::vector<const Namespace*>& open = policy_->listed_for_everyone();
  std::set<const Namespace*> spaces(open.begin(), open.end());
  spaces.insert(home_);
  if (policy_->spec().list_granted || !policy_->spec().listing.empty()) {
    for (const Grant& grant : client_->grants) {
      for (const Namespace* space : policy_->active_namespaces(grant.spaces)) {
        if (policy_->in_listing(*space)) spaces.insert(space);
      }
    }
  }
  std::set<std::string_view> claims;
  for (const Namespace* space : spaces) {
    claims.insert(space->prefix);
    for (const NamePattern& pattern : space->adopted(Kind::topic)) claims.insert(pattern.text);
    for (const auto& [local_name, cluster_name] : space->pins) claims.insert(cluster_name);
  }
  for (const auto& [cluster_name, alias] : home_->index->aliases) claims.insert(cluster_name);
  std::vector<std::string_view> stems;
  for (const std::string_view claim : claims) {
    if (stems.empty() || !claim.starts_with(stems.back())) stems.push_back(claim);
  }
  return stems;
}

std::string Principal::describe_lack(Kind kind, std::string_view local_name, Operation operation) const {
  if (!home_->is_open()) return describe_closed(*home_);
  if (!is_among_own(kind, local_name))
    return fmt::format("it is not among the client's {}",
                       kind == Kind::group ? "groups" : "transactional_ids");
  if (client_->is_observer) return "the client is an observer, and may only describe topics and groups";
  if (id_operations_by_policy(kind).has(operation))
    return fmt::format("an ACL denies the client {}", name_of(operation));
  if (client_->is_team_user)
    return fmt::format("no ACL allows the client {}, or one denies it", name_of(operation));
  if (kind == Kind::transaction) return "the client has no right to produce anywhere";
  return fmt::format("the client has no right to consume {}",
                     anywhere_.has(Action::consume) ? "at home" : "anywhere");
}

OrRefusal<ClusterName> Principal::resolve_id(Kind kind, ClientNameView written, Operation operation) const {
  const bool is_adopted = adopts(*home_, kind, written.text());
  std::string text(written.text());
  if (!client_->uses_cluster_names && !is_adopted) text.insert(0, home_->prefix);
  ClusterName cluster_name(std::move(text));
  if (cluster_name.size() > std::numeric_limits<int16_t>::max()) {
    const std::string why = "With its namespace's prefix, the id is longer than Kafka's 32767 bytes.";
    return Refusal{kind == Kind::group ? ErrorCode::invalid_group_id : ErrorCode::invalid_request, why, why};
  }
  const Owner owner = policy_->owner_of(kind, cluster_name);
  if (owner.space == nullptr || (owner.space != home_ && !client_->is_observer)) {
    return unauthorized(kind,
                        fmt::format("its cluster name {} belongs to {}", printable(cluster_name.text()),
                                    describe_owner(owner)),
                        common_tenant(*home_, owner));
  }
  if (!client_->uses_cluster_names && owner.adopted != is_adopted) {
    return unauthorized(kind, "an adopted id has taken its name", home_->tenant);
  }
  if (!operations_on(kind, cluster_name).has(operation)) {
    const std::string_view name =
        client_->is_observer ? std::string_view(cluster_name.text()) : local_id_of(owner, cluster_name);
    return unauthorized(kind, describe_lack(kind, name, operation), home_->tenant);
  }
  return cluster_name;
}

std::optional<ClientName> Principal::find_id(Kind kind, ClusterNameView cluster_name) const {
  const Owner owner = policy_->owner_of(kind, cluster_name);
  if (owner.space != home_ && !client_->is_observer) return std::nullopt;
  // As in Kafka, whom an ACL lets describe the cluster sees every group.
  const bool is_listed =
      kind == Kind::group && lists_every_group() && is_among_own(kind, local_id_of(owner, cluster_name));
  if (!is_listed && !operations_on(kind, cluster_name).has(Operation::describe)) return std::nullopt;
  if (client_->uses_cluster_names || owner.adopted) return ClientName(cluster_name.text());
  const std::string_view local_name = cluster_name.text().substr(home_->prefix.size());
  if (adopts(*home_, kind, local_name)) return std::nullopt;
  return ClientName(local_name);
}

}  // namespace tenantry
