// A policy and a small cluster for a session to run against, with no sockets.
#pragma once

#include <map>

#include "protocol/frame.h"
#include "proxy/session/session_host.h"
#include "tenancy/rules/context.h"

namespace tenantry {

inline const std::string orders_id = "id-of-orders----";
inline const std::string items_id = "id-of-items-----";
inline const std::string rates_id = "id-of-rates-----";
inline const std::string foreign_id = "id-of-secret----";
inline const std::string inner_id = "id-inner-secret-";
inline const std::string unlisted_id = "id-of-unlisted--";
inline const std::string unknown_id = "id-of-nothing---";
inline const std::string zero_id(uuid_size, '\0');

/// Everything that the client must not reach has `secret` in its name.
inline const std::map<std::string, std::string, std::less<>> cluster_topics{
    {orders_id, "acme.prod.orders"},  {items_id, "acme.prod.items"},        {rates_id, "shared.pub.rates"},
    {foreign_id, "beta.prod.secret"}, {inner_id, "acme.prod.inner_secret"}, {unlisted_id, "shared.aux.logs"}};

/// The first client is at home in acme/prod, within whose prefix lies that of another tenant. It has rights
/// in shared/pub, which is listed, and may consume in shared/aux, which is not.
inline PolicySpec two_tenants() {
  PolicySpec spec{{.listing = {{"shared", "pub"}, {"beta"}}}};
  spec.namespaces = {{"acme", "prod", "acme.prod."},
                     {"beta", "prod", "beta.prod."},
                     {"beta", "inner", "acme.prod.inner_"},
                     {"shared", "pub", "shared.pub."},
                     {"shared", "aux", "shared.aux."}};
  spec.clients.push_back({.name = "app", .vertical = "prod", .tenant = "acme", .home = "acme/prod"});
  spec.clients[0].grants = {{{"shared", "pub"}, {}, Rights::all()},
                            {{"shared", "aux"}, {}, {Action::consume}}};
  return spec;
}

inline std::shared_ptr<const Policy> policy_of(PolicySpec spec) {
  return std::make_shared<const Policy>(std::move(spec));
}

inline std::shared_ptr<const Policy> usual_policy() {
  static const std::shared_ptr<const Policy> policy = policy_of(two_tenants());
  return policy;
}

/// It knows no topic id and has no topic list until it is asked. Only broker 1 has a port.
class StandInHost final : public SessionHost, public RuleEnvironment {
 public:
  explicit StandInHost(std::shared_ptr<const Policy> policy) : authorities_{std::move(policy)} {}

  /// Does what a connection does about a look-up.
  Answers look_up(const Lookup& lookup) {
    ++lookups;
    Answers answers;
    if (const auto* wanted = std::get_if<TransactionLookup>(&lookup))
      answers.transactions[wanted->cluster_name] = transaction;
    if (const auto* wanted = std::get_if<BatchLookup>(&lookup)) {
      for (const BatchPlace& place : wanted->places) answers.stored_batches[place.partition] = stored_batch;
    }
    if (const auto* wanted = std::get_if<ProducerLookup>(&lookup))
      answers.producers[wanted->key] = producer_states;
    if (std::holds_alternative<GroupLookup>(lookup)) {
      group_quota_.take_list(groups, time);
      answers.has_listed_groups = true;
    }
    const auto* topics = std::get_if<TopicLookup>(&lookup);
    if (topics == nullptr) return answers;
    answers.topic_ids = {topics->ids.begin(), topics->ids.end()};
    for (const std::string& id : topics->ids) {
      if (const auto found = cluster_topics.find(id); found != cluster_topics.end()) known_.insert(*found);
    }
    if (!topics->whole_list) return answers;
    auto list = std::make_shared<TopicList>();
    for (const auto& [id, name] : cluster_topics) list->partitions[name] = 1;
    for (const std::string& name : more_topics) list->partitions[name] = 1;
    answers.topic_list = list;
    return answers;
  }
  void replace_policy(std::shared_ptr<const Policy> policy) { authorities_.policy = std::move(policy); }
  void forget_id(const std::string& id) { known_.erase(id); }
  void learn_every_id() { known_ = cluster_topics; }

  Clock::time_point now() const override { return time; }
  std::optional<ClusterName> topic_name(std::string_view id) override {
    const auto found = known_.find(id);
    return found == known_.end() ? std::nullopt : std::optional(ClusterName(found->second));
  }
  void learn_topic(std::string_view id, ClusterNameView name) override { known_.emplace(id, name.text()); }
  std::shared_ptr<const TopicList> topic_list(Clock::time_point /*since*/) override { return nullptr; }
  SharedListing& shared_listing() override { return shared_listing_; }
  TopicHistory& topic_history() override { return history_; }
  TopicQuota& topic_quota() override { return topic_quota_; }
  GroupQuota& group_quota() override { return group_quota_; }
  const StoredBytes* stored_bytes() override { return &stored; }
  ProducerRegistry& producers() override { return producers_; }
  Clock::duration partition_change_delay(const Principal& principal, int64_t more) override {
    return quota_accounts_.delay(principal, QuotaType::partition_change, time, more);
  }
  void spend_partition_changes(const Principal& principal, int64_t count) override {
    quota_accounts_.spend(principal, QuotaType::partition_change, count, time);
  }
  std::optional<Address> address_of(int32_t broker) override {
    return broker == 1 ? std::optional(Address{advertised, 19093}) : std::nullopt;
  }
  bool is_broker_address(std::string_view text) override { return text == "secret-broker:9092"; }
  std::string local_host() override { return "192.0.2.1"; }
  void refused(const ApiSchema& /*api*/, std::string_view /*name*/, const Refusal& /*why*/) override {}
  void topic_changed(const ApiSchema& /*api*/, const Topic& /*topic*/) override {}

  WallTime wall_time() const override { return {}; }
  const Limits& limits() const override { return limits_; }
  const Authorities& authorities() const override { return authorities_; }
  ListenerOffer offer() const override { return {clusters, serving.may_fail_over}; }
  bool is_broker(std::string_view cluster_id, int32_t node_id) const override {
    return cluster_id.empty() && node_id == 1;
  }
  ServingCluster serving_cluster() const override { return serving; }
  std::optional<std::string> limit_login(std::string_view /*login*/, bool /*proved*/) override {
    return std::nullopt;
  }
  std::optional<std::string> admit(const Principal& /*principal*/, std::string_view /*login*/) override {
    return std::nullopt;
  }
  void login_failed(std::string_view /*login*/, std::string_view /*reason*/) override {}
  bool broker_ready() override { return true; }
  RuleEnvironment& environment() override { return *this; }
  std::shared_ptr<RuleEnvironment> detach() override { return {std::shared_ptr<void>(), this}; }
  HomeAccount& account() override { return *account_; }
  const QuotaAccounts& quota_accounts() override { return quota_accounts_; }
  TopicMeter* topic_meter() override { return &topic_bytes; }

  std::string advertised = "proxy";
  std::vector<std::shared_ptr<const ClusterView>> clusters{
      std::make_shared<ClusterView>(ClusterView{.features = new_response(Api::api_versions)})};
  ServingCluster serving;
  ProducerStates producer_states;  // on every partition
  Clock::time_point time{std::chrono::hours(1)};
  std::vector<std::string> more_topics;
  TransactionState transaction{.producer_id = 0};        // of every transactional id
  std::optional<BatchHeader> stored_batch;               // at every offset
  std::optional<GroupQuota::Ids> groups{std::in_place};  // absent while they cannot be listed
  StoredBytes stored;
  int lookups = 0;
  TopicMeter topic_bytes;

 private:
  Authorities authorities_;
  Limits limits_;
  TopicQuota topic_quota_;
  GroupQuota group_quota_;
  SharedListing shared_listing_;
  TopicHistory history_;
  ProducerRegistry producers_;
  MemoryTotals memory_;
  std::shared_ptr<HomeAccount> account_ = std::make_shared<HomeAccount>(memory_);
  QuotaAccounts quota_accounts_{
      {std::make_shared<QuotaAccount>(), std::make_shared<QuotaAccount>(), std::make_shared<QuotaAccount>()}};
  std::map<std::string, std::string, std::less<>> known_;
};

}  // namespace tenantry
