#include "tenancy/acl_index.h"

#include <algorithm>

#include "tenancy/policy_index.h"

namespace tenantry {
namespace {

/// As in Kafka, only an allow implies more than it names.
AclVerdict verdict_of(const Acl& acl) {
  using enum Operation;
  constexpr Operations every{
      read, write, create, remove, alter, describe, describe_configs, alter_configs, idempotent_write};
  Operations named = acl.operation == all ? every : every & Operations{acl.operation};
  if (acl.resource == ResourceType::topic) {
    named = named - Operations{idempotent_write};
  } else if (acl.resource == ResourceType::group && named.has(read)) {
    named |= {move_offsets};
  }
  if (acl.permission == Permission::deny) return {.denied = named};
  if ((named & Operations{read, write, remove, alter}).any()) named |= {describe};
  if (named.has(alter_configs)) named |= {describe_configs};
  return {.allowed = named};
}

}  // namespace

void PrincipalAcls::add(const Acl& acl, std::string_view qualifier) {
  const std::optional<Network> host = parse_network(acl.host);
  if (!host) return;  // as in Kafka, a host's name matches nobody
  host_lengths.insert(host->length);
  (acl.permission == Permission::allow ? allows : denies) = true;
  HostAcls& acls = by_host[*host];
  const AclVerdict verdict = verdict_of(acl);
  const bool is_wildcard = acl.pattern == PatternType::literal && acl.name == "*";
  const NamePattern names{is_wildcard ? "" : acl.name, is_wildcard || acl.pattern == PatternType::prefixed};
  const auto add_to = [&](Kind kind) { acls.names.at(static_cast<size_t>(kind)).add(names, verdict); };
  switch (acl.resource) {
    case ResourceType::topic:
      add_to(Kind::topic);
      if (names.text.starts_with(qualifier))
        acls.qualified_topics.add({names.text.substr(qualifier.size()), names.is_stem}, verdict);
      if (verdict.allowed.has(Operation::write)) acls.writable.push_back(names);
      break;
    case ResourceType::group: add_to(Kind::group); break;
    case ResourceType::transactional_id: add_to(Kind::transaction); break;
    case ResourceType::cluster: acls.cluster |= verdict; break;
    default: break;  // the APIs of delegation tokens are refused
  }
}

AclView::AclView(const Sources& sources, const Network& address) : sources_(sources) {
  for (const PrincipalAcls* source : sources) {
    if (source == nullptr) continue;
    for (const uint8_t length : source->host_lengths) {
      if (length > address.length) break;
      const auto found = source->by_host.find(address.cut_to(length));
      if (found == source->by_host.end()) continue;
      matching_.push_back(&found->second);
      cluster_ |= found->second.cluster;
    }
  }
}

AclVerdict AclView::on_name(Kind kind, std::string_view local_name) const {
  AclVerdict verdict;
  for (const HostAcls* acls : matching_) verdict |= acls->names.at(static_cast<size_t>(kind)).of(local_name);
  return verdict;
}

AclVerdict AclView::on_topic(const Namespace& space, std::string_view local_name) const {
  AclVerdict qualified;
  for (const HostAcls* acls : matching_) qualified |= acls->qualified_topics.of(local_name);
  // Where the qualified spelling is a local name, it is another topic's.
  const bool counts = (qualified.allowed | qualified.denied).any() && !space.dots_are_local &&
                      !space.index->local_names.of(space.default_prefix().append(local_name));
  AclVerdict verdict = on_name(Kind::topic, local_name);
  return counts ? verdict |= qualified : verdict;
}

bool AclView::allows_a_write() const {
  // With a `*` after it, a stem is matched only by the stems that cover all of it.
  const auto is_left = [&](const NamePattern& names) {
    return !on_name(Kind::topic, names.written()).denied.has(Operation::write);
  };
  return std::ranges::any_of(
      matching_, [&](const HostAcls* acls) { return std::ranges::any_of(acls->writable, is_left); });
}

bool AclView::keeps_all_of(const AclView& before) const {
  return std::ranges::equal(sources_, before.sources_, [](const PrincipalAcls* is, const PrincipalAcls* was) {
    if (is != nullptr && was != nullptr) return is->generation == was->generation;
    return (is == nullptr || !is->denies) && (was == nullptr || !was->allows);
  });
}

}  // namespace tenantry
