// The words of Kafka's own error messages, which tell a client nothing of other tenants.
#pragma once

#include <string_view>

namespace tenantry {

/// A number, a topic's or a group's setting, or a word of the brokers' messages in either case.
bool is_kafka_word(std::string_view word);

}  // namespace tenantry
