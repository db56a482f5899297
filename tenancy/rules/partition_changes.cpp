#include "tenancy/rules/partition_changes.h"

#include <algorithm>
#include <chrono>

namespace tenantry {
namespace {

enum class Enforcement : uint8_t {
  refuse,       // with THROTTLING_QUOTA_EXCEEDED
  mute,         // the version predates that error, so the change is made and the connection waits
  not_created,  // as with a broker, the client finds no topic and asks again
  count_only,   // any error would end a streams application
};

Enforcement enforcement_for(Dialect dialect) {
  const auto since = [&](int16_t first) {
    return dialect.version >= first ? Enforcement::refuse : Enforcement::mute;
  };
  switch (dialect.key()) {
    case Api::create_topics: return since(6);
    case Api::delete_topics: return since(5);
    case Api::create_partitions: return since(3);
    case Api::metadata: return Enforcement::not_created;
    default: return Enforcement::count_only;
  }
}

int32_t delay_ms(const Context& context, int64_t more) {
  const Clock::duration delay = context.environment.partition_change_delay(context.principal(), more);
  return static_cast<int32_t>(
      std::min<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(delay).count(), INT32_MAX));
}

}  // namespace

bool counts_partition_changes(const Context& context) {
  const Principal& principal = context.principal();
  return !context.exchange.dry_run && (principal.client_quota().partition_changes_per_minute ||
                                       principal.home_quota().partition_changes_per_minute ||
                                       principal.tenant_quota().partition_changes_per_minute);
}

std::optional<Refusal> check_partition_changes(Context& context) {
  const Enforcement enforcement = enforcement_for(context.exchange.dialect);
  if (enforcement == Enforcement::mute || enforcement == Enforcement::count_only) return std::nullopt;
  const int32_t wait_ms = delay_ms(context, context.partitions_changed + 1);
  if (wait_ms == 0) return std::nullopt;
  constexpr const char* why = "The quota partition_changes_per_minute is used up for now.";
  if (enforcement == Enforcement::not_created) return refuse(ErrorCode::unknown_topic_or_partition, why);
  context.exchange.throttle_ms = wait_ms;
  return refuse(ErrorCode::throttling_quota_exceeded, why);
}

void note_partition_changes(Context& context, const Topic& topic, int64_t partitions) {
  // A controller refuses more, and a client that does not wait for that refusal gets nothing back.
  constexpr int64_t most = 10'000;
  const int64_t charge = std::min(partitions, most);
  context.exchange.partition_changes[topic.cluster_name] += charge;
  context.partitions_changed += charge;
}

void charge_partition_changes(Context& context) {
  if (context.partitions_changed == 0) return;
  context.environment.spend_partition_changes(context.principal(), context.partitions_changed);
  Exchange& exchange = context.exchange;
  exchange.mutes = enforcement_for(exchange.dialect) == Enforcement::mute;
  if (exchange.mutes) exchange.throttle_ms = delay_ms(context, 0);
}

void refund_partition_changes(Context& context, ClusterNameView cluster_name) {
  Exchange& exchange = context.exchange;
  const auto charged = exchange.partition_changes.find(cluster_name);
  if (charged == exchange.partition_changes.end()) return;
  context.environment.spend_partition_changes(context.principal(), -charged->second);
  exchange.partition_changes.erase(charged);
  if (exchange.throttle_ms > 0) exchange.throttle_ms = delay_ms(context, exchange.mutes ? 0 : 1);
}

}  // namespace tenantry
