#include "control/state/own_topic.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

#include "http/api_error.h"

namespace tenantry {
namespace {

bool may_be_about_settings(ErrorCode error) {
  constexpr ErrorCode invalid_config{40};
  return error == ErrorCode::policy_violation || error == invalid_config ||
         error == ErrorCode::invalid_request;
}

}  // namespace

int32_t wanted_replicas(ClusterAdmin& cluster) {
  return static_cast<int32_t>(std::min<size_t>(cluster.broker_ids().size(), 3));
}

/// Managed clusters refuse some settings, and do not say which in a form that can be relied on. So the sets
/// of them are tried in turn, those with the weightier settings first.
void create_own_topic(ClusterAdmin& cluster, std::string_view what, const NewTopic& topic,
                      const std::vector<std::pair<std::string, std::string>>& wanted) {
  std::string refusal;
  for (unsigned omitted = 0; omitted < 1U << wanted.size(); ++omitted) {
    NewTopic attempt = topic;
    std::vector<std::string> left_out;
    for (size_t index = 0; index < wanted.size(); ++index) {
      if ((omitted & 1U << index) == 0) {
        attempt.settings.insert(wanted[index]);
      } else {
        left_out.push_back(wanted[index].first + '=' + wanted[index].second);
      }
    }
    const TopicOutcome outcome = cluster.create_topics({attempt}).front();
    if (outcome.error == ErrorCode::none && !left_out.empty()) {
      spdlog::warn("the cluster refuses {} on {} {}, so its own defaults apply", some_of(left_out), what,
                   topic.name);
    }
    if (outcome.error == ErrorCode::none || outcome.error == ErrorCode::topic_already_exists) return;
    refusal = outcome.message;
    if (!may_be_about_settings(outcome.error)) break;
  }
  throw std::runtime_error("Kafka refuses to create it: " + refusal);
}

}  // namespace tenantry
