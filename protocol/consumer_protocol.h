// The topic names inside the bytes that members of a classic consumer group exchange.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tenantry {

/// Gives a topic's new name, or nothing to leave the topic out.
using RenameTopic = std::function<std::optional<std::string>(std::string_view)>;

// Both rename every topic up to the first section that does not parse, and copy the rest: the broker reads
// sections in the same order, so what they cannot read, it cannot either. User data stays as it is.
std::string rename_in_subscription(std::string_view bytes, const RenameTopic& rename);
std::string rename_in_assignment(std::string_view bytes, const RenameTopic& rename);

}  // namespace tenantry
