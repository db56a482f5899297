// All that a rule may know of, or tell to, the process outside one connection.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "protocol/schema.h"
#include "tenancy/principal.h"
#include "tenancy/rules/lookup.h"
#include "tenancy/topics/group_quota.h"
#include "tenancy/topics/producer_registry.h"
#include "tenancy/topics/shared_listing.h"
#include "tenancy/topics/storage_quota.h"
#include "tenancy/topics/topic_history.h"
#include "tenancy/topics/topic_list.h"
#include "tenancy/topics/topic_quota.h"

namespace tenantry {

struct Address {
  std::string host;
  int32_t port = 0;
};

/// No call blocks.
class RuleEnvironment {
 public:
  virtual ~RuleEnvironment() = default;

  virtual Clock::time_point now() const = 0;

  /// The cluster name of a topic id, if this process has seen it.
  virtual std::optional<ClusterName> topic_name(std::string_view id) = 0;
  virtual void learn_topic(std::string_view id, ClusterNameView cluster_name) = 0;
  /// Null unless the list at hand was asked for at or after `since`.
  virtual std::shared_ptr<const TopicList> topic_list(Clock::time_point since) = 0;
  virtual SharedListing& shared_listing() = 0;
  virtual TopicHistory& topic_history() = 0;
  virtual TopicQuota& topic_quota() = 0;
  virtual GroupQuota& group_quota() = 0;
  /// Null until storage has been measured.
  virtual const StoredBytes* stored_bytes() = 0;
  virtual ProducerRegistry& producers() = 0;
  /// How long until the client's quotas would have room for this many more.
  virtual Clock::duration partition_change_delay(const Principal& principal, int64_t more) = 0;
  /// A negative count is given back.
  virtual void spend_partition_changes(const Principal& principal, int64_t count) = 0;

  /// Where this client reaches a broker through the proxy; nothing if the broker has no port to itself.
  virtual std::optional<Address> address_of(int32_t broker) = 0;
  /// Whether the text is a broker's own `host:port`.
  virtual bool is_broker_address(std::string_view text) = 0;
  /// The proxy's address as this client sees it.
  virtual std::string local_host() = 0;

  virtual void refused(const ApiSchema& api, std::string_view name, const Refusal& refusal) = 0;
  /// Kafka has accepted a request to make, grow, configure, truncate or delete a topic.
  virtual void topic_changed(const ApiSchema& api, const Topic& topic) = 0;
};

}  // namespace tenantry
