// Fetches what a rule has asked for, and decides what a failure to get it means. No I/O of its own.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tenancy/rules/lookup.h"

namespace tenantry {

/// The cluster, as one connection may ask it. No call blocks, and `done` may run on any thread.
class LookupSource {
 public:
  /// `fault` is empty if all went well.
  template <typename T>
  using Done = std::function<void(T found, const std::string& fault)>;

  virtual ~LookupSource() = default;

  /// Makes the ids that exist known to the process. It finds a list only if one was asked for.
  virtual void find_topics(const TopicLookup& lookup, Done<std::shared_ptr<const TopicList>> done) = 0;
  virtual void find_producer_id(const std::string& transaction, Done<int64_t> done) = 0;
  /// One for each place; nothing where no batch begins any more.
  virtual void read_batch_headers(const std::vector<BatchPlace>& places,
                                  Done<std::vector<std::optional<BatchHeader>>> done) = 0;
  virtual void describe_producers(const ProducerLookup& lookup, Done<ProducerStates> done) = 0;
  /// Gives the outcome, good or bad, to the cluster's quota on groups.
  virtual void list_groups(std::function<void(const std::string& fault)> done) = 0;
  virtual void clear_deletions(const DeletionLookup& lookup,
                               std::function<void(const DeletionBlockers&)> done) = 0;
  virtual void change_team(const TeamCall& call,
                           std::function<void(std::shared_ptr<const Value> reply)> done) = 0;
};

struct LookupResult {
  Answers answers{};
  std::string fault{};  // if set, the connection cannot go on
};

/// `source` is needed only during the call.
void start_lookup(LookupSource& source, const Lookup& lookup, std::function<void(LookupResult)> done);

}  // namespace tenantry
