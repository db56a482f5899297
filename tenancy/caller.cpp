#include "tenancy/caller.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace tenantry {
namespace {

constexpr auto npos = std::string_view::npos;

Refusal invalid_topic(std::string why) {
  return {ErrorCode::invalid_topic_exception, "Topic name is invalid: " + why + '.', std::move(why)};
}

/// Every cause reads the same to the client, which must not learn what exists.
Refusal unauthorized(Kind kind, std::string reason) {
  switch (kind) {
    case Kind::topic:
      return {ErrorCode::topic_authorization_failed, "Topic authorization failed.", std::move(reason)};
    case Kind::group:
      return {ErrorCode::group_authorization_failed, "Group authorization failed.", std::move(reason)};
    case Kind::transaction: break;
  }
  return {ErrorCode::transactional_id_authorization_failed, "Transactional Id authorization failed.",
          std::move(reason)};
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

bool adopts(const Namespace& space, Kind kind, std::string_view name) {
  return std::ranges::any_of(space.adopted(kind),
                             [&](const NamePattern& pattern) { return pattern.matches(name); });
}

bool is_written_by_relay(const Topic& topic) {
  return std::ranges::any_of(topic.space->ontologies, [&](const Ontology& ontology) {
    return ontology.is_relayed() &&
           (topic.cluster_name == ontology.notification_topic || topic.cluster_name == ontology.error_topic);
  });
}

/// With one namespace that has no prefix, the proxy is a sidecar and what it calls Kafka may be a gateway, to
/// which slashes mean something. A broker refuses such a name itself.
bool passes_through(const Caller& caller, std::string_view name) {
  return caller.client().uses_cluster_names && caller.home().prefix.empty() &&
         caller.policy().spec().namespaces.size() == 1 && caller.rights_at_home().any() &&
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

std::string cluster_name_of(const Namespace& space, std::string_view local_name) {
  if (const auto pin = space.pins.find(local_name); pin != space.pins.end()) return pin->second;
  if (adopts(space, Kind::topic, local_name)) return std::string(local_name);
  std::string name;
  name.reserve(space.prefix.size() + local_name.size());
  name += space.prefix;
  if (!space.app_id.empty() && local_name.find('.') == npos) name += space.app_id + '.';
  return name += local_name;
}

std::string local_name_of(const Owner& owner, std::string_view cluster_name) {
  if (owner.pinned_as != nullptr) return *owner.pinned_as;
  if (owner.adopted) return std::string(cluster_name);
  std::string_view rest = cluster_name.substr(owner.space->prefix.size());
  const std::string& app_id = owner.space->app_id;
  if (!app_id.empty() && rest.starts_with(app_id) && rest.rfind('.') == app_id.size()) {
    rest.remove_prefix(app_id.size() + 1);
  }
  return std::string(rest);
}

bool is_hidden(const Owner& owner, std::string_view cluster_name) {
  const std::string local_name = local_name_of(owner, cluster_name);
  return !is_valid_topic(local_name) || cluster_name_of(*owner.space, local_name) != cluster_name;
}

Caller::Caller(std::shared_ptr<const Policy> policy, const Client& client)
    : policy_(std::move(policy)),
      client_(&client),
      home_(policy_->find_namespace(client.home)),
      at_home_(rights_on_all_of(*home_)),
      anywhere_(at_home_) {
  for (const Grant& grant : client.grants) {
    if (!anywhere_.covers(grant.rights) && !policy_->active_namespaces(grant.spaces).empty()) {
      anywhere_ |= grant.rights;
    }
  }
  for (const Namespace* space : policy_->open_namespaces()) {
    if (anywhere_ == Rights::all()) break;
    anywhere_ |= space->everyone;
  }
}

Rights Caller::rights_on_all_of(const Namespace& space) const {
  if (!space.active) return {};
  Rights rights = space.everyone;
  if (&space == home_) rights |= client_->rights;
  for (const Grant& grant : client_->grants) {
    if (!grant.topics && grant.spaces.matches(space)) rights |= grant.rights;
  }
  return rights;
}

Rights Caller::rights_on(const Namespace& space, std::string_view local_name) const {
  if (!space.active) return {};
  Rights rights = &space == home_ ? at_home_ : rights_on_all_of(space);
  for (const Grant& grant : client_->grants) {
    if (grant.topics && grant.spaces.matches(space) && grant.topics->matches(local_name))
      rights |= grant.rights;
  }
  return rights;
}

Rights Caller::rights_on(const Namespace& space, const NamePattern& topics) const {
  // No topic has a `*`, so with one after it a stem is matched only by stems that cover all of it.
  return rights_on(space, topics.written());
}

OrRefusal<Topic> Caller::resolve_in(const Namespace& space, std::string_view local_name) const {
  if (!space.active) return unauthorized(Kind::topic, fmt::format("namespace {} is inactive", space.id()));
  Topic topic{&space, {}, cluster_name_of(space, local_name), {}};
  const Owner owner = policy_->owner_of(Kind::topic, topic.cluster_name);
  const bool owned = owner.space == &space;
  // Grants go by the owner's name for the topic, so a second spelling cannot slip past a topic-level one.
  topic.local_name = owned ? local_name_of(owner, topic.cluster_name) : std::string(local_name);
  topic.rights = rights_on(space, topic.local_name);
  if (!topic.rights.any()) {
    return unauthorized(Kind::topic,
                        fmt::format("the client has no right on it in namespace {}", space.id()));
  }
  if (topic.cluster_name.size() > max_topic_length) {
    return invalid_topic(fmt::format("with its namespace's prefix it has {} characters, and Kafka allows {}",
                                     topic.cluster_name.size(), max_topic_length));
  }
  if (!is_valid_topic(topic.cluster_name)) return invalid_local_name(topic.cluster_name);
  if (!owned) {
    return unauthorized(Kind::topic, fmt::format("its cluster name {} belongs to {}",
                                                 printable(topic.cluster_name), describe_owner(owner)));
  }
  if (topic.local_name != local_name && is_hidden(owner, topic.cluster_name)) {
    return unauthorized(Kind::topic, "an adopted topic has taken its local name");
  }
  return topic;
}

OrRefusal<Topic> Caller::resolve_spelling(std::string_view written) const {
  if (client_->uses_cluster_names) {
    if (!is_valid_topic(written) && !passes_through(*this, written)) return invalid_local_name(written);
    if (std::optional<Topic> topic = find_topic(written)) return std::move(*topic);
    return unauthorized(Kind::topic, fmt::format("it belongs to {}, and the client has no right on it",
                                                 describe_owner(policy_->owner_of(Kind::topic, written))));
  }

  const bool slashed = written.find('/') != npos;
  std::optional<Qualified> parts;
  if (slashed) {
    constexpr std::string_view scheme = "persistent://";
    parts = split(written.starts_with(scheme) ? written.substr(scheme.size()) : written, '/');
    if (!parts || parts->local_name.find('/') != npos) {
      return invalid_topic("a name with slashes must be tenant/namespace/topic");
    }
  } else if (!home_->dots_are_local) {
    parts = split(written, '.');
  }
  const std::string_view local_name = parts ? parts->local_name : written;
  if (!is_valid_topic(local_name)) return invalid_local_name(local_name);
  if (!parts) return resolve_in(*home_, local_name);

  for (const std::string_view part : {parts->tenant, parts->space}) {
    if (part.empty()) return invalid_topic("its tenant or namespace is empty");
    if (!is_valid_topic(part)) return invalid_local_name(part);
  }
  const std::string id = fmt::format("{}/{}", parts->tenant, parts->space);
  if (const Namespace* space = policy_->find_namespace(id)) return resolve_in(*space, local_name);
  std::string reason = fmt::format("there is no namespace {}", id);
  if (!slashed) {
    reason += fmt::format(
        R"(; if the dots are part of the topic's name, set dotted_names = "local" on namespace {})",
        home_->id());
  }
  return unauthorized(Kind::topic, std::move(reason));
}

OrRefusal<Topic> Caller::resolve_topic(std::string_view written, Need need) const {
  OrRefusal<Topic> result = resolve_spelling(written);
  if (const Topic* topic = std::get_if<Topic>(&result)) {
    if (std::optional<Refusal> refusal = check(*topic, need)) return std::move(*refusal);
  }
  return result;
}

std::optional<Topic> Caller::find_topic(std::string_view cluster_name) const {
  if (passes_through(*this, cluster_name))
    return Topic{home_, std::string(cluster_name), std::string(cluster_name), at_home_};
  const Owner owner = policy_->owner_of(Kind::topic, cluster_name);
  if (owner.space == nullptr) return std::nullopt;
  std::string local_name = local_name_of(owner, cluster_name);
  Rights rights = rights_on(*owner.space, local_name);
  if (rights.any() && is_hidden(owner, cluster_name)) {
    // Only its cluster name reaches it, and a grant on its local name means the topic that hides it.
    rights = client_->uses_cluster_names ? rights_on_all_of(*owner.space) : Rights{};
  }
  if (!rights.any() || !is_valid_topic(cluster_name)) return std::nullopt;
  return Topic{owner.space, std::move(local_name), std::string(cluster_name), rights};
}

std::optional<Refusal> Caller::check(const Topic& topic, Need need) const {
  if (need == Need::describe) return std::nullopt;
  const Action action = need == Need::produce   ? Action::produce
                        : need == Need::consume ? Action::consume
                                                : Action::manage;
  if (!topic.rights.has(action)) {
    return unauthorized(Kind::topic, fmt::format("the client lacks the right to {} in namespace {}",
                                                 name_of(action), topic.space->id()));
  }
  if (need == Need::produce && is_written_by_relay(topic)) {
    return unauthorized(Kind::topic, "only its ontology's relay writes this topic");
  }
  if (need == Need::create && policy_->clashes_beyond(*topic.space, topic.cluster_name)) {
    return unauthorized(Kind::topic,
                        fmt::format("Kafka reads '.' and '_' alike, so {} would take a name outside "
                                    "namespace {}",
                                    printable(topic.cluster_name), topic.space->id()));
  }
  return std::nullopt;
}

std::string Caller::spelling_of(const Topic& topic) const {
  if (client_->uses_cluster_names) return topic.cluster_name;
  if (topic.space == home_ && (home_->dots_are_local || !split(topic.local_name, '.')))
    return topic.local_name;
  const char separator = home_->dots_are_local ? '/' : '.';
  return topic.space->tenant + separator + topic.space->name + separator + topic.local_name;
}

bool Caller::lists(const Topic& topic) const {
  return topic.space == home_ || policy_->in_listing(*topic.space);
}

std::optional<Refusal> Caller::check_ids(Kind kind, Need need) const {
  if (!home_->active) return unauthorized(kind, fmt::format("namespace {} is inactive", home_->id()));
  const Action action = kind == Kind::group ? Action::consume : Action::produce;
  const bool at_home = need == Need::manage;
  if ((at_home ? at_home_ : anywhere_).has(action)) return std::nullopt;
  return unauthorized(kind, fmt::format("the client has no right to {} {}", name_of(action),
                                        at_home ? "at home" : "anywhere"));
}

OrRefusal<std::string> Caller::resolve_id(Kind kind, std::string_view written, Need need) const {
  if (std::optional<Refusal> refusal = check_ids(kind, need)) return std::move(*refusal);
  std::string cluster_name(written);
  if (!client_->uses_cluster_names && !adopts(*home_, kind, written)) cluster_name.insert(0, home_->prefix);
  if (cluster_name.size() > std::numeric_limits<int16_t>::max()) {
    const std::string why = "With its namespace's prefix, the id is longer than Kafka's 32767 bytes.";
    return Refusal{kind == Kind::group ? ErrorCode::invalid_group_id : ErrorCode::invalid_request, why, why};
  }
  const Owner owner = policy_->owner_of(kind, cluster_name);
  if (owner.space != home_) {
    return unauthorized(kind, fmt::format("its cluster name {} belongs to {}", printable(cluster_name),
                                          describe_owner(owner)));
  }
  if (!client_->uses_cluster_names && owner.adopted != adopts(*home_, kind, written)) {
    return unauthorized(kind, "an adopted id has taken its name");
  }
  return cluster_name;
}

std::optional<std::string> Caller::find_id(Kind kind, std::string_view cluster_name) const {
  const Owner owner = policy_->owner_of(kind, cluster_name);
  if (owner.space != home_ || check_ids(kind, Need::describe)) return std::nullopt;
  if (client_->uses_cluster_names || owner.adopted) return std::string(cluster_name);
  const std::string_view local_name = cluster_name.substr(home_->prefix.size());
  if (adopts(*home_, kind, local_name)) return std::nullopt;
  return std::string(local_name);
}

bool Caller::keeps_all_of(const Caller& before) const {
  if (home_->id() != before.home_->id() || home_->dots_are_local != before.home_->dots_are_local ||
      client_->uses_cluster_names != before.client_->uses_cluster_names) {
    return false;
  }
  const auto keeps = [&](const Namespace& old_space, const std::optional<NamePattern>& topics, Rights had) {
    if (!had.any()) return true;
    const Namespace* space = policy_->find_namespace(old_space.id());
    if (space == nullptr || space->prefix != old_space.prefix || space->app_id != old_space.app_id)
      return false;
    return (topics ? rights_on(*space, *topics) : rights_on_all_of(*space)).covers(had);
  };
  if (!keeps(*before.home_, std::nullopt, before.at_home_)) return false;
  for (const Namespace* space : before.policy_->open_namespaces()) {
    if (!keeps(*space, std::nullopt, space->everyone)) return false;
  }
  for (const Grant& grant : before.client_->grants) {
    for (const Namespace* space : before.policy_->active_namespaces(grant.spaces)) {
      if (!keeps(*space, grant.topics, grant.rights)) return false;
    }
  }
  return true;
}

}  // namespace tenantry
