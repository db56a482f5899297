// What a rule may need from the cluster before it can decide. A rule never waits: the connection fetches what
// it asks for, and runs it again with the answers.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "protocol/record_batch.h"
#include "protocol/value.h"
#include "tenancy/names.h"
#include "tenancy/topics/producer_sequences.h"
#include "tenancy/topics/topic_list.h"

namespace tenantry {

/// Where the broker says that a batch lies.
struct BatchPlace {
  PartitionKey partition;
  ClusterName cluster_name;
  int64_t offset;
  int64_t likely_size;
};

struct TopicLookup {
  std::vector<std::string> ids;
  bool whole_list = false;
  bool may_fail = false;  // and then the list is empty
};
/// For its producer id.
struct TransactionLookup {
  ClusterName cluster_name;
};
struct BatchLookup {
  std::vector<BatchPlace> places;
};
/// For what the connection's broker knows of a producer's generations.
struct ProducerLookup {
  SequenceKey key;
  ClusterName cluster_name;
};
/// A new list for the environment's `group_quota`.
struct GroupLookup {};
/// Topics that must go from other clusters too. Asking starts their deletion, so this kind comes last.
struct DeletionLookup {
  std::vector<ClusterName> cluster_names;
};
/// An admin's change to its home's ACLs, users or quotas. Asking makes it.
struct TeamCall {
  Dialect dialect;
  std::shared_ptr<const Value> request;
  std::string login;
  std::string home;
};
/// A message that needs several kinds gets them one at a time, in this order.
using Lookup = std::variant<TopicLookup, TransactionLookup, BatchLookup, ProducerLookup, GroupLookup,
                            DeletionLookup, TeamCall>;

struct TransactionState {
  int64_t producer_id = -1;
  std::string fault;  // empty if its coordinator answered
};

/// What stands in the way of deleting a topic. Both are empty if nothing does.
struct DeletionBlocker {
  std::vector<std::string> groups;  // the cluster names of those with live members on it
  std::string fault;
};
using DeletionBlockers = std::map<std::string, DeletionBlocker, std::less<>>;

/// What has been fetched for one message, so that a rule never asks twice.
struct Answers {
  void add(Answers more) {
    topic_ids.merge(more.topic_ids);
    if (more.topic_list) topic_list = std::move(more.topic_list);
    if (more.team_reply) team_reply = std::move(more.team_reply);
    has_listed_groups = has_listed_groups || more.has_listed_groups;
    deletions.merge(more.deletions);
    transactions.merge(more.transactions);
    stored_batches.merge(more.stored_batches);
    producers.merge(more.producers);
  }

  std::set<std::string, std::less<>> topic_ids;
  std::shared_ptr<const TopicList> topic_list;
  DeletionBlockers deletions;
  std::map<ClusterName, TransactionState, std::less<>> transactions;
  std::map<PartitionKey, std::optional<BatchHeader>> stored_batches;  // nothing for one that has gone
  std::map<SequenceKey, ProducerStates> producers;
  std::shared_ptr<const Value> team_reply;
  bool has_listed_groups = false;
};

}  // namespace tenantry
