#include "proxy/session/api_versions.h"

#include <algorithm>
#include <span>

#include "protocol/frame.h"
#include "tenancy/name_syntax.h"
#include "tenancy/rules/rule.h"

namespace tenantry {
namespace {

void add_range(Value& reply, Api api, Versions versions) {
  Value& entry = reply["ApiKeys"].append();
  entry["ApiKey"].set(static_cast<int64_t>(api));
  entry["MinVersion"].set(int64_t{versions.min});
  entry["MaxVersion"].set(int64_t{versions.max});
}

/// As Kafka has it: letters and digits, with `-` and `.` between them.
bool is_valid_software_word(std::string_view word) {
  const auto is_inner = [](char c) { return is_topic_letter(c) && c != '_'; };
  const auto is_outer = [&](char c) { return is_inner(c) && c != '-' && c != '.'; };
  return !word.empty() && is_outer(word.front()) && is_outer(word.back()) &&
         std::ranges::all_of(word, is_inner);
}

/// From version 5 a client may say whom it expects, to find out that an address has changed hands.
ErrorCode check_expectation(const Value& request, const SessionHost& host) {
  const Value& cluster_id = request["ClusterId"];
  const auto node_id = static_cast<int32_t>(request["NodeId"].number());
  if (cluster_id.is_null() != (node_id == -1)) return ErrorCode::invalid_request;
  return cluster_id.is_null() || host.is_broker(cluster_id.text(), node_id) ? ErrorCode::none
                                                                            : ErrorCode::rebootstrap_required;
}

Versions versions_for(const ApiRule& rule, const ListenerOffer& offer) {
  Versions versions = offered_versions(rule);
  if (rule.handling == Handling::answered) return versions;
  if (rule.api == Api::produce && offer.may_fail_over) versions.max = last_produce_by_name;
  for (const std::shared_ptr<const ClusterView>& cluster : offer.clusters) {
    const auto theirs = cluster->versions.find(static_cast<int16_t>(rule.api));
    versions = theirs != cluster->versions.end() ? versions.overlap(theirs->second) : Versions{0, -1};
  }
  return versions;
}

/// Keeps the features that both lists have, at the lower of their levels.
void narrow_features(Value& ours, const Value& theirs, std::string_view min, std::string_view max) {
  Value::List kept;
  for (Value& feature : ours.edit_items()) {
    const auto other = std::ranges::find(theirs.items(), feature["Name"].text(),
                                         [](const Value& one) { return one["Name"].text(); });
    if (other == theirs.items().end()) continue;
    for (const std::string_view level : {min, max})
      feature[level].set(std::min(feature[level].number(), (*other)[level].number()));
    kept.push_back(std::move(feature));
  }
  ours.edit_items() = std::move(kept);
}

}  // namespace

Value answer_api_versions(const Value& request, int16_t version, const SessionHost& host) {
  Value reply = new_response(Api::api_versions);
  constexpr int16_t first_naming_software = 3;
  const bool valid =
      version < first_naming_software || (is_valid_software_word(request["ClientSoftwareName"].text()) &&
                                          is_valid_software_word(request["ClientSoftwareVersion"].text()));
  reply["ErrorCode"].set(valid ? check_expectation(request, host) : ErrorCode::invalid_request);
  if (reply["ErrorCode"].error() != ErrorCode::none) return reply;

  const ListenerOffer offer = host.offer();
  for (const ApiSchema& api : all_apis) {
    const ApiRule* rule = find_rule(static_cast<int16_t>(api.key));
    if (rule == nullptr) continue;
    if (const Versions versions = versions_for(*rule, offer); !versions.empty())
      add_range(reply, api.key, versions);
  }
  for (const std::string_view field : {"SupportedFeatures", "FinalizedFeaturesEpoch", "FinalizedFeatures"}) {
    reply[field].set_content_of(offer.clusters.front()->features[field]);
  }
  for (const std::shared_ptr<const ClusterView>& other : std::span(offer.clusters).subspan(1)) {
    narrow_features(reply["SupportedFeatures"], other->features["SupportedFeatures"], "MinVersion",
                    "MaxVersion");
    narrow_features(reply["FinalizedFeatures"], other->features["FinalizedFeatures"], "MinVersionLevel",
                    "MaxVersionLevel");
  }
  // Older clients fail to parse a feature whose minimum is zero.
  constexpr int16_t zero_minimum_version = 4;
  if (version < zero_minimum_version) {
    std::erase_if(reply["SupportedFeatures"].edit_items(),
                  [](const Value& feature) { return feature["MinVersion"].number() == 0; });
  }
  return reply;
}

Value refuse_api_versions() {
  Value reply = new_response(Api::api_versions);
  reply["ErrorCode"].set(ErrorCode::unsupported_version);
  add_range(reply, Api::api_versions, schema_of(Api::api_versions).versions);
  return reply;
}

}  // namespace tenantry
