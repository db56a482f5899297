// The bounds that a namespace puts on its topics' settings.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenancy/principal.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

/// Operators may give such a setting, and its bounds, with a unit.
inline bool is_size_setting(std::string_view name) {
  return name.ends_with(".bytes");
}

bool is_within(const SettingBound& bound, std::string_view name, std::string_view value);
std::optional<Refusal> check_setting(const Namespace& space, std::string_view name, std::string_view value);

/// What to ask a broker for, to fill `BrokerSettings`.
std::vector<std::string_view> broker_setting_names();

/// Kafka's `auto.create.topics.enable`, which is on unless the broker says otherwise.
bool creates_topics_on_use(const BrokerSettings& broker);

/// What must be set on a topic that leaves these settings out, for the namespace's bounds to hold: a bound's
/// default, or else the allowed value nearest to the broker's. A setting that the broker's own value suits is
/// not among them. `replication_factor_setting` may be, and is then a whole number above zero.
std::map<std::string, std::string, std::less<>> bounded_defaults(const Namespace& space,
                                                                 const BrokerSettings& broker);

}  // namespace tenantry
