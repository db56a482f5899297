// Who is in a group and what each member reads, from the four kinds of group's own replies.
#pragma once

#include <string>
#include <vector>

#include "cluster/admin/groups.h"

namespace tenantry {

struct Membership {
  GroupMember member;
  std::string pattern;     // a subscription that the broker matches, or empty
  bool is_hidden = false;  // Kafka shows no subscription while a classic group rebalances
};

/// The request that describes groups of this type.
Api describing_api(const std::string& type);
/// `group` is an entry of that request's reply.
std::vector<Membership> members_in(Api api, const Value& group);

}  // namespace tenantry
