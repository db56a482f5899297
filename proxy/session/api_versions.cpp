#include "proxy/session/api_versions.h"

#include <algorithm>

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
ErrorCode check_expectation(const Value& request, const ClusterView& cluster,
                            std::optional<int32_t> broker_id) {
  const Value& cluster_id = request["ClusterId"];
  const int64_t node_id = request["NodeId"].number();
  if (cluster_id.is_null() != (node_id == -1)) return ErrorCode::invalid_request;
  if (cluster_id.is_null()) return ErrorCode::none;
  const bool as_expected =
      cluster_id.text() == cluster.cluster_id &&
      (broker_id ? node_id == *broker_id : cluster.brokers.contains(static_cast<int32_t>(node_id)));
  return as_expected ? ErrorCode::none : ErrorCode::rebootstrap_required;
}

}  // namespace

Value answer_api_versions(const Value& request, int16_t version, const ClusterView& cluster,
                          std::optional<int32_t> broker_id) {
  Value reply = new_response(Api::api_versions);
  constexpr int16_t first_naming_software = 3;
  const bool valid =
      version < first_naming_software || (is_valid_software_word(request["ClientSoftwareName"].text()) &&
                                          is_valid_software_word(request["ClientSoftwareVersion"].text()));
  reply["ErrorCode"].set(valid ? check_expectation(request, cluster, broker_id) : ErrorCode::invalid_request);
  if (reply["ErrorCode"].error() != ErrorCode::none) return reply;

  for (const ApiSchema& api : all_apis) {
    const ApiRule* rule = find_rule(static_cast<int16_t>(api.key));
    if (rule == nullptr) continue;
    Versions versions = offered_versions(*rule);
    if (rule->handling != Handling::answered) {
      const auto theirs = cluster.versions.find(static_cast<int16_t>(api.key));
      if (theirs == cluster.versions.end()) continue;
      versions = versions.overlap(theirs->second);
    }
    if (!versions.empty()) add_range(reply, api.key, versions);
  }
  for (const std::string_view field : {"SupportedFeatures", "FinalizedFeaturesEpoch", "FinalizedFeatures"}) {
    reply[field].set_content_of(cluster.features[field]);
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
