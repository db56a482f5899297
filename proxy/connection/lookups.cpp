#include "proxy/connection/lookups.h"

namespace tenantry {
namespace {

using Finish = std::function<void(LookupResult)>;

void start(LookupSource& source, const TopicLookup& lookup, Finish finish) {
  source.find_topics(lookup, [ids = lookup.ids, may_fail = lookup.may_fail, finish = std::move(finish)](
                                 std::shared_ptr<const TopicList> topics, const std::string& fault) {
    if (!fault.empty() && may_fail) return finish({{.topic_list = std::make_shared<const TopicList>()}});
    if (!fault.empty()) return finish({.fault = "cannot look topics up: " + fault});
    finish({{.topic_ids = {ids.begin(), ids.end()}, .topic_list = std::move(topics)}});
  });
}

/// Some requests have an error for a coordinator that does not answer, so the rule gets the fault.
void start(LookupSource& source, const TransactionLookup& lookup, Finish finish) {
  source.find_producer_id(
      lookup.cluster_name.text(), [transaction = lookup.cluster_name, finish = std::move(finish)](
                                      int64_t producer_id, const std::string& fault) {
        finish({{.transactions = {{transaction, {fault.empty() ? producer_id : -1, fault}}}}});
      });
}

void start(LookupSource& source, const BatchLookup& lookup, Finish finish) {
  source.read_batch_headers(
      lookup.places, [places = lookup.places, finish = std::move(finish)](
                         const std::vector<std::optional<BatchHeader>>& headers, const std::string& fault) {
        if (!fault.empty())
          return finish({.fault = "cannot check that the broker stored its write: " + fault});
        LookupResult result;
        for (size_t index = 0; index < places.size(); ++index)
          result.answers.stored_batches.emplace(places[index].partition, headers.at(index));
        finish(std::move(result));
      });
}

void start(LookupSource& source, const ProducerLookup& lookup, Finish finish) {
  source.describe_producers(lookup, [key = lookup.key, finish = std::move(finish)](ProducerStates states,
                                                                                   const std::string& fault) {
    if (!fault.empty()) return finish({.fault = "cannot look its producer up: " + fault});
    finish({{.producers = {{key, std::move(states)}}}});
  });
}

void start(LookupSource& source, const GroupLookup& /*lookup*/, Finish finish) {
  source.list_groups([finish = std::move(finish)](const std::string& fault) {
    if (!fault.empty()) return finish({.fault = "cannot list the groups: " + fault});
    finish({{.has_listed_groups = true}});
  });
}

void start(LookupSource& source, const DeletionLookup& lookup, Finish finish) {
  source.clear_deletions(lookup, [finish = std::move(finish)](const DeletionBlockers& blockers) {
    finish({{.deletions = blockers}});
  });
}

void start(LookupSource& source, const TeamCall& call, Finish finish) {
  source.change_team(call, [finish = std::move(finish)](std::shared_ptr<const Value> reply) {
    finish({{.team_reply = std::move(reply)}});
  });
}

}  // namespace

void start_lookup(LookupSource& source, const Lookup& lookup, Finish done) {
  std::visit([&](const auto& wanted) { start(source, wanted, std::move(done)); }, lookup);
}

}  // namespace tenantry
