#include "tenancy/changes/name_moves.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "tenancy/policy_index.h"
#include "tenancy/principal.h"
#include "tenancy/teams.h"

namespace tenantry {
namespace {

constexpr std::string_view give_it_up =
    "To hand a name over on purpose, delete it, or list it under [unowned] in the policy file and take it "
    "off "
    "that list once the change is in force";
constexpr std::string_view stop_its_users =
    "To move a name on purpose, delete it, or set active = false on its namespace (`namespace deactivate`), "
    "make the change, and activate it again";
constexpr std::string_view stop_the_client =
    "To change what a client's names mean on purpose, first take away its rights on them, or set active = "
    "false on its home (`namespace deactivate`); then make the change, and give them back";
constexpr std::string_view pick_another_alias = "Give the alias another name, or delete that topic first";

std::string_view noun_for(Kind kind) {
  constexpr std::array<std::string_view, all_kinds.size()> nouns{"topic", "group", "transactional id",
                                                                 "subject"};
  return nouns.at(static_cast<size_t>(kind));
}

bool claims_the_same(const Namespace& one, const Namespace& other) {
  return one.prefix == other.prefix && one.app_id == other.app_id && one.adopt == other.adopt &&
         one.pins == other.pins;
}

bool claims_beyond_prefix(const Namespace& space) {
  return !space.pins.empty() ||
         std::ranges::any_of(space.adopt, [](const auto& patterns) { return !patterns.empty(); });
}

/// Whether a namespace of `policy` has a claim that covers one of those of `space`.
bool is_covered(const Namespace& space, const Policy& policy) {
  const auto is_owned = [&](Kind kind, const NamePattern& pattern) {
    // No claim has a `*`, so only those that cover the whole stem match this. The dot satisfies an app_id.
    return policy.owner_of(kind, ClusterNameView(pattern.is_stem ? pattern.text + "*.*" : pattern.text))
               .space != nullptr;
  };
  for (const Kind kind : all_kinds) {
    if (is_owned(kind, {space.prefix, true})) return true;
    for (const NamePattern& pattern : space.adopted(kind)) {
      if (is_owned(kind, pattern)) return true;
    }
  }
  return std::ranges::any_of(space.pins,
                             [&](const auto& pin) { return is_owned(Kind::topic, {pin.second}); });
}

bool share_a_token(const Client& one, const Client& other) {
  return std::ranges::find_first_of(one.tokens, other.tokens, {}, &Token::digest, &Token::digest) !=
         one.tokens.end();
}

/// An application's client before and after a change.
struct Successor {
  const Client* was;
  const Client* is;
};

bool is_respelled(const std::string& home, const Policy& before, const Policy& after) {
  const Namespace* old = before.find_namespace(home);
  const Namespace* now = after.find_namespace(home);
  return old != now && old != nullptr && now != nullptr &&
         (now->dots_are_local != old->dots_are_local || now->local_names != old->local_names ||
          now->topic_aliases != old->topic_aliases);
}

/// One client for each respelled home, which stands for all that OAuth rules admit there.
std::vector<std::shared_ptr<const Client>> find_renamed_by_rule(const Policy& before, const Policy& after,
                                                                const RightsByRule& by_rule) {
  std::vector<std::shared_ptr<const Client>> clients;
  if (!by_rule || after.shares_namespaces_with(before)) return clients;
  for (const Namespace& home : before.spec().namespaces) {
    const Rights rights = is_respelled(home.id(), before, after) ? by_rule(home) : Rights();
    if (!rights.any()) continue;
    clients.push_back(std::make_shared<const Client>(Client{.vertical = home.name,
                                                            .tenant = home.tenant,
                                                            .home = home.id(),
                                                            .rights = rights,
                                                            .subject = "any"}));
  }
  return clients;
}

/// The clients for whom a name could mean something else, though every namespace's own names stay.
std::vector<Successor> find_renamed_clients(const Policy& before, const Policy& after) {
  TextMap<bool> respelled;  // by home
  std::vector<Successor> renamed;
  for (const auto& [login, was, is] : after.logins_changed_since(before)) {
    if (was == nullptr || is == nullptr) continue;
    // An alias or a bare name can pass to another client, and bring its application along.
    if (is->login() != was->login() && is->name != was->name && !share_a_token(*was, *is)) continue;
    if (!respelled.contains(was->home)) respelled.emplace(was->home, is_respelled(was->home, before, after));
    if (is->home != was->home || is->uses_cluster_names != was->uses_cluster_names || respelled.at(was->home))
      renamed.push_back({was, is});
  }
  if (before.teams() == nullptr || after.shares_namespaces_with(before)) return renamed;
  for (const Client* user : before.teams()->users()) {
    const Client* is = is_respelled(user->home, before, after) ? after.find_user(user->login()) : nullptr;
    if (is != nullptr && before.find_user(user->login()) == user) renamed.push_back({user, is});
  }
  return renamed;
}

/// Equal for clients whose names and rights are.
std::string fingerprint_of(const Client& client) {
  const auto bits = [](Rights rights) {
    return fmt::format("{:d}{:d}{:d}", rights.has(Action::produce), rights.has(Action::consume),
                       rights.has(Action::manage));
  };
  std::string outline =
      fmt::format("{} {} {}\n", client.home, client.uses_cluster_names, bits(client.rights));
  if (client.is_observer || client.groups || client.transactional_ids) outline += client.login() + '\n';
  for (const Grant& grant : client.grants) outline += grant.target() + ' ' + bits(grant.rights);
  return outline;
}

ClusterName cluster_name_in(const Namespace& space, Kind kind, const std::string& local_name) {
  if (kind == Kind::topic) return cluster_name_of(space, local_name);
  if (kind == Kind::subject) return cluster_subject_of(space, local_name);
  const bool adopted = space.index->adopted.at(static_cast<size_t>(kind)).of(local_name);
  return ClusterName(adopted ? local_name : space.prefix + local_name);
}

std::string local_name_in(const Owner& owner, Kind kind, ClusterNameView name) {
  if (kind == Kind::topic) return local_name_of(owner, name);
  if (kind == Kind::subject) return local_subject_of(owner, name);
  return std::string(local_id_of(owner, name));
}

class Comparison {
 public:
  Comparison(std::shared_ptr<const Policy> before, std::shared_ptr<const Policy> after,
             const ExistingNames& existing)
      : before_(std::move(before)), after_(std::move(after)), existing_(&existing) {}

  std::vector<Move> run(const RightsByRule& by_rule) && {
    for (const Namespace& old : before_->spec().namespaces) {
      if (old.everyone.any()) open_.push_back(&old);
      const Namespace* now = after_->find_namespace(old.id());
      owned_.push_back({.successor = now, .is_unchanged = now != nullptr && claims_the_same(old, *now)});
    }
    for (const Kind kind : all_kinds) {
      const std::vector<std::string>& listed = after_->spec().unowned.at(static_cast<size_t>(kind));
      const std::set<std::string_view> given_up(listed.begin(), listed.end());
      for (const std::string& text : existing_->of(kind)) {
        const ClusterNameView name(text);
        if (!given_up.contains(text) || after_->owner_of(kind, name).space != nullptr)
          compare_owners(kind, name);
      }
    }
    for (const Namespace& space : after_->spec().namespaces) check_aliases(space);
    std::set<std::string> compared;
    for (const auto& [was, is] : find_renamed_clients(*before_, *after_)) {
      // ACLs can give any client rights of its own.
      if (has_acls(*was) || compared.insert(fingerprint_of(*was) + '\n' + fingerprint_of(*is)).second)
        compare_clients({before_, *was}, {after_, *is});
    }
    for (const std::shared_ptr<const Client>& client : find_renamed_by_rule(*before_, *after_, by_rule))
      compare_clients({before_, client}, {after_, client});
    return std::move(moves_);
  }

 private:
  /// Of a namespace of the old policy.
  struct OwnedNames {
    const Namespace* successor = nullptr;
    bool is_unchanged = false;
    std::array<std::vector<ClusterNameView>, all_kinds.size()> names{};
  };

  std::vector<const Namespace*> sharers_with(const Client& client) const {
    std::vector<const Namespace*> spaces;
    if (before_->teams() == nullptr) return spaces;
    for (const auto& [home, acls] : before_->teams()->shares_with(client, {})) {
      if (const Namespace* space = before_->find_namespace(home)) spaces.push_back(space);
    }
    return spaces;
  }

  bool has_acls(const Client& client) const {
    return before_->teams() != nullptr &&
           (before_->teams()->by_home().contains(client.home) || !sharers_with(client).empty());
  }

  bool topic_exists(ClusterNameView name) const {
    return std::ranges::binary_search(existing_->of(Kind::topic), name.text());
  }

  const std::vector<ClusterNameView>& held_by(const Namespace& space, Kind kind) const {
    return owned_[before_->index_of(space)].names.at(static_cast<size_t>(kind));
  }

  void compare_owners(Kind kind, ClusterNameView name) {
    const Owner from = before_->owner_of(kind, name);
    if (from.space == nullptr) return;
    OwnedNames& owned = owned_[before_->index_of(*from.space)];
    owned.names.at(static_cast<size_t>(kind)).emplace_back(name);
    const Namespace* to = after_->owner_of(kind, name).space;
    const Namespace* kept = owned.successor;
    if (to != nullptr && to != kept) {
      moves_.push_back({fmt::format("{} {} would pass from namespace {} to namespace {}", noun_for(kind),
                                    printable(name.text()), from.space->id(), to->id()),
                        give_it_up,
                        {from.space->tenant, to->tenant}});
      return;
    }
    if (kept == nullptr || !kept->active || !from.space->active || (to != nullptr && owned.is_unchanged))
      return;
    if (to == nullptr) {
      moves_.push_back({fmt::format("{} {} would pass from namespace {} to nobody", noun_for(kind),
                                    printable(name.text()), kept->id()),
                        stop_its_users,
                        {kept->tenant}});
      return;
    }
    const std::string local_name = local_name_in(from, kind, name);
    const ClusterName meaning = cluster_name_in(*kept, kind, local_name);
    if (meaning == name || cluster_name_in(*from.space, kind, local_name) != name) return;
    moves_.push_back(
        {fmt::format("in namespace {} the {} {} is {}, and would be {}", kept->id(), noun_for(kind),
                     printable(local_name), printable(name.text()), printable(meaning.text())),
         stop_its_users,
         {kept->tenant}});
  }

  void check_aliases(const Namespace& space) {
    const Namespace* old = before_->find_namespace(space.id());
    for (const auto& [alias, target] : space.topic_aliases) {
      const ClusterName name = cluster_name_of(space, alias);
      if (!topic_exists(name) || after_->owner_of(Kind::topic, name).space != &space) continue;
      if (old != nullptr && old->topic_aliases.contains(alias) && cluster_name_of(*old, alias) == name)
        continue;
      moves_.push_back({fmt::format("in namespace {} the alias {} would hide topic {}", space.id(),
                                    printable(alias), printable(name.text())),
                        pick_another_alias,
                        {space.tenant}});
    }
  }

  void compare_clients(const Principal& was, const Principal& is) {
    if (!was.home().active || !is.home().active) return;
    std::set<const Namespace*> reached(open_.begin(), open_.end());
    reached.insert(&was.home());
    for (const Grant& grant : was.client().grants) {
      for (const Namespace* space : before_->active_namespaces(grant.spaces)) reached.insert(space);
    }
    for (const Namespace* space : sharers_with(was.client())) reached.insert(space);
    // Of a topic at home, only the listed spelling is taken to be in use.
    std::set<ClientName> spellings;
    for (const auto& [alias, target] : was.home().topic_aliases) spellings.emplace(alias);
    for (const Namespace* space : reached) {
      for (const ClusterNameView name : held_by(*space, Kind::topic)) {
        const std::optional<Topic> topic = was.find_topic(name);
        if (!topic) continue;
        spellings.insert(was.listed_name_of(*topic));
        if (space != &was.home()) spellings.emplace(space->default_prefix() + topic->local_name);
      }
    }
    for (const ClientName& written : spellings) compare_topics(was, is, written);
    for (const Kind kind : {Kind::group, Kind::transaction}) {
      for (const ClusterNameView name : held_by(was.home(), kind)) compare_ids(was, is, kind, name);
    }
    for (const ClusterNameView name : held_by(was.home(), Kind::subject)) compare_subjects(was, is, name);
  }

  void compare_subjects(const Principal& was, const Principal& is, ClusterNameView name) {
    if (was.check_subject(name, Operation::any)) return;
    const ClientName written = was.subject_name_of(name);
    const OrRefusal<ClusterName> now = is.locate_subject(written);
    const ClusterName* found = std::get_if<ClusterName>(&now);
    if (found != nullptr && is.check_subject(*found, Operation::any)) found = nullptr;
    if (found != nullptr ? *found != name : !is.check_subject(name, Operation::any))
      note(was, Kind::subject, written, name, found);
  }

  void compare_topics(const Principal& was, const Principal& is, const ClientName& written) {
    const OrRefusal<Topic> then = was.resolve_topic(written);
    const Topic* topic = std::get_if<Topic>(&then);
    if (topic == nullptr || !topic_exists(topic->cluster_name)) return;
    const OrRefusal<Topic> now = is.resolve_topic(written);
    const Topic* found = std::get_if<Topic>(&now);
    const bool keeps_a_right = is.find_topic(topic->cluster_name).has_value();
    if (!keeps_a_right && was.client().home == is.client().home) return;
    if (found != nullptr ? found->cluster_name != topic->cluster_name : keeps_a_right)
      note(was, Kind::topic, written, topic->cluster_name, found != nullptr ? &found->cluster_name : nullptr);
  }

  void compare_ids(const Principal& was, const Principal& is, Kind kind, ClusterNameView name) {
    const std::optional<ClientName> written = was.find_id(kind, name);
    if (!written) return;
    const OrRefusal<ClusterName> now = is.resolve_id(kind, *written);
    const ClusterName* found = std::get_if<ClusterName>(&now);
    if (found != nullptr ? *found != name : is.find_id(kind, name).has_value())
      note(was, kind, *written, name, found);
  }

  void note(const Principal& principal, Kind kind, ClientNameView written, ClusterNameView name,
            const ClusterName* meaning) {
    const Client& client = principal.client();
    const std::string who = client.subject.empty()
                                ? "client " + client.login()
                                : "the clients that an OAuth rule admits to " + client.home;
    moves_.push_back(
        {fmt::format("to {} the {} {} is {}, and would be {}", who, noun_for(kind), printable(written.text()),
                     printable(name.text()), meaning != nullptr ? printable(meaning->text()) : "refused"),
         stop_the_client,
         {client.tenant, principal.home().tenant}});
  }

  std::shared_ptr<const Policy> before_;
  std::shared_ptr<const Policy> after_;
  const ExistingNames* existing_;
  std::vector<OwnedNames> owned_;       // in the order of the old policy's namespaces
  std::vector<const Namespace*> open_;  // those of them that give rights to everyone
  std::vector<Move> moves_;
};

}  // namespace

void ExistingNames::merge(const ExistingNames& other) {
  for (size_t index = 0; index < names.size(); ++index) {
    std::vector<std::string> both;
    std::ranges::set_union(names.at(index), other.names.at(index), std::back_inserter(both));
    names.at(index) = std::move(both);
  }
}

bool ownership_may_differ(const Policy& before, const Policy& after) {
  if (after.shares_namespaces_with(before)) return false;
  const std::vector<Namespace>& spaces = before.spec().namespaces;
  return before.spec().unowned != after.spec().unowned || spaces.size() != after.spec().namespaces.size() ||
         std::ranges::any_of(spaces, [&](const Namespace& old) {
           const Namespace* now = after.find_namespace(old.id());
           return now == nullptr || !claims_the_same(old, *now);
         });
}

bool names_may_move(const Policy& before, const Policy& after, const RightsByRule& by_rule) {
  if (after.shares_namespaces_with(before)) return !find_renamed_clients(before, after).empty();
  const auto may_lose = [&](const Namespace& old) {
    const Namespace* now = after.find_namespace(old.id());
    if (now == nullptr) return is_covered(old, after);
    return !claims_the_same(old, *now) || now->topic_aliases != old.topic_aliases;
  };
  const auto may_take = [&](const Namespace& space) {
    return before.find_namespace(space.id()) == nullptr &&
           (claims_beyond_prefix(space) || !space.topic_aliases.empty() || is_covered(space, before));
  };
  return before.spec().unowned != after.spec().unowned ||
         std::ranges::any_of(before.spec().namespaces, may_lose) ||
         std::ranges::any_of(after.spec().namespaces, may_take) ||
         !find_renamed_clients(before, after).empty() ||
         !find_renamed_by_rule(before, after, by_rule).empty();
}

std::vector<Move> find_moves(const std::shared_ptr<const Policy>& before,
                             const std::shared_ptr<const Policy>& after, const ExistingNames& existing,
                             const RightsByRule& by_rule) {
  return Comparison(before, after, existing).run(by_rule);
}

Tenants tenants_in(const std::vector<Move>& moves) {
  Tenants tenants;
  for (const Move& move : moves) tenants.insert(move.about.begin(), move.about.end());
  return tenants;
}

std::string describe(const std::vector<Move>& moves) {
  constexpr size_t most_shown = 20;
  std::string text;
  std::set<std::string_view> remedies;
  for (size_t index = 0; index < moves.size(); ++index) {
    if (index < most_shown) text.append(index > 0 ? "; " : "").append(moves[index].what);
    remedies.insert(moves[index].remedy);
  }
  if (moves.size() > most_shown) text += fmt::format("; and {} more", moves.size() - most_shown);
  for (const std::string_view remedy : remedies) text.append(". ").append(remedy);
  return text;
}

}  // namespace tenantry
