#include "cluster/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/broker_client.h"
#include "protocol/frame.h"

namespace tenantry {
namespace {

Value first_metadata(const std::shared_ptr<const Upstream>& upstream) {
  std::string faults;
  for (const HostPort& address : upstream->config.bootstrap) {
    try {
      return BrokerClient(upstream, address).call(Api::metadata, metadata_request(true));
    } catch (const std::runtime_error& error) {
      faults.append(faults.empty() ? "" : "; ").append(error.what());
    }
  }
  throw std::runtime_error(faults);
}

void list_ids(BrokerClient& broker, Api api, std::string_view array, std::string_view field,
              std::vector<std::string>& ids) {
  if (!broker.speaks(api)) return;
  const Value reply = broker.call(api, new_request(api));
  if (reply["ErrorCode"].error() != ErrorCode::none) {
    throw std::runtime_error(fmt::format("broker {} answers {} with {}", broker.address().text(),
                                         schema_of(api).name, name_of(reply["ErrorCode"].error())));
  }
  for (const Value& entry : reply[array].items()) ids.emplace_back(entry[field].text());
}

std::string_view noun_for(Kind kind) {
  return kind == Kind::topic ? "topic" : kind == Kind::group ? "group" : "transactional id";
}

}  // namespace

ClusterNames survey_cluster(const ClusterConfig& cluster) {
  const auto upstream = std::make_shared<const Upstream>(cluster);
  const Value metadata = first_metadata(upstream);
  ClusterNames found;
  auto& [topics, groups, transactions] = found.names;
  for (const Value& topic : metadata["Topics"].items()) topics.emplace_back(topic["Name"].text());
  for (const Value& entry : metadata["Brokers"].items()) {
    BrokerClient broker(upstream, address_in(entry));
    list_ids(broker, Api::list_groups, "Groups", "GroupId", groups);
    list_ids(broker, Api::list_transactions, "TransactionStates", "TransactionalId", transactions);
  }
  for (std::vector<std::string>& names : found.names) {
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
  }
  return found;
}

bool ownership_may_differ(const Policy& before, const Policy& after) {
  const std::vector<Namespace>& spaces = before.spec().namespaces;
  return before.spec().unowned != after.spec().unowned || spaces.size() != after.spec().namespaces.size() ||
         std::ranges::any_of(spaces, [&](const Namespace& old) {
           const Namespace* now = after.find_namespace(old.id());
           return now == nullptr || now->prefix != old.prefix || now->app_id != old.app_id ||
                  now->adopt != old.adopt || now->pins != old.pins;
         });
}

std::vector<std::string> find_handovers(const Policy& before, const Policy& after,
                                        const ClusterNames& existing) {
  std::vector<std::string> handovers;
  for (const Kind kind : all_kinds) {
    for (const std::string& name : existing.of(kind)) {
      const Namespace* from = before.owner_of(kind, name).space;
      const Namespace* to = after.owner_of(kind, name).space;
      if (from == nullptr || (to != nullptr && to->id() == from->id())) continue;
      // Ids cannot always be deleted, and they expire, so a namespace may leave them behind.
      if (to == nullptr && kind != Kind::topic) continue;
      handovers.push_back(fmt::format("{} {} would pass from namespace {} to {}", noun_for(kind),
                                      printable(name), from->id(),
                                      to == nullptr ? "nobody" : "namespace " + to->id()));
    }
  }
  return handovers;
}

}  // namespace tenantry
