#include "tenancy/rules/context.h"

#include <stdexcept>

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view refused_prefix = "_tenantry.refused.";
constexpr size_t max_ids_per_lookup = 1000;
// A connection may cause five look-ups that find nothing, then one a second.
constexpr Clock::duration failed_lookup_cost = 1s;
constexpr Clock::duration failed_lookup_burst = 5s;

Refusal unknown_id(std::string reason) {
  return {ErrorCode::unknown_topic_id, "This server does not host this topic ID.", std::move(reason)};
}

std::optional<ClusterName> name_of_id(Context& context, std::string_view id) {
  const ClusterName* name = context.session.topic_ids.name_of(id);
  return name != nullptr ? *name : context.environment.topic_name(id);
}

void ask_for_id(Context& context, std::string_view id) {
  std::vector<std::string>& ids = context.look_up<TopicLookup>()->ids;
  if (ids.size() < max_ids_per_lookup) ids.emplace_back(id);
}

}  // namespace

OrRefusal<Topic> Context::resolve_topic_id(std::string_view id, Operation operation) {
  const std::optional<ClusterName> name = name_of_id(*this, id);
  if (!name) {
    const Clock::time_point now = environment.now();
    if (!is_zero_id(id) && session.failed_lookups.covers(failed_lookup_cost, now)) {
      if (answers.topic_ids.contains(id)) {
        session.failed_lookups.spend(failed_lookup_cost, failed_lookup_burst, now);
      } else {
        ask_for_id(*this, id);
      }
    }
    return unknown_id("no topic has this id");
  }
  std::optional<Topic> topic = principal().find_topic(*name);
  if (!topic && principal().home().is_open() &&
      principal().policy().owner_of(Kind::topic, *name).space == &principal().home())
    return Refusal{ErrorCode::topic_authorization_failed, "Topic authorization failed.",
                   "the client has no right on " + printable(name->text()), principal().home().tenant};
  if (!topic)
    return unknown_id("the id is that of " + printable(name->text()) + ", on which the client has no right");
  if (std::optional<Refusal> refusal = principal().check(*topic, operation)) return std::move(*refusal);
  session.topic_ids.add(id, *name, environment);
  return std::move(*topic);
}

std::optional<Topic> Context::find_topic_id(std::string_view id) {
  if (const std::optional<ClusterName> name = name_of_id(*this, id)) return principal().find_topic(*name);
  if (!answers.topic_ids.contains(id)) ask_for_id(*this, id);
  return std::nullopt;
}

std::shared_ptr<const TopicList> Context::topic_list(Clock::duration max_age) {
  if (answers.topic_list) return answers.topic_list;
  std::shared_ptr<const TopicList> list =
      max_age > 0s ? environment.topic_list(environment.now() - max_age) : nullptr;
  if (list == nullptr) look_up<TopicLookup>()->whole_list = true;
  return list;
}

void Context::for_each_listed(const TopicList& topics, const std::function<void(const Topic&)>& visit) const {
  for (const std::string_view stem : principal().listed_stems()) {
    for (auto named = topics.partitions.lower_bound(stem);
         named != topics.partitions.end() && named->first.starts_with(stem); ++named) {
      const std::optional<Topic> topic = principal().find_topic(ClusterNameView(named->first));
      if (topic && principal().lists(*topic) && !session.cluster.hides(*topic->space)) visit(*topic);
    }
  }
}

void Context::take_memory(size_t bytes) {
  if (bytes > memory_left) throw std::length_error("its request takes too much memory to map");
  memory_left -= bytes;
}

ClusterName Context::to_cluster_name(ClientNameView written, bool to_read) {
  OrRefusal<Topic> resolved = principal().resolve_topic(written);
  Topic* topic = std::get_if<Topic>(&resolved);
  // Longer than any spelling of a topic, and short enough that its hex fits in a string.
  constexpr size_t longest = 16'000;
  take_memory(topic != nullptr ? topic->cluster_name.size() : refused_prefix.size() + 2 * written.size());
  if (topic == nullptr)
    return ClusterName(std::string(refused_prefix) + to_hex(written.text().substr(0, longest)));
  session.client_names.note(principal(), *topic, written, to_read);
  return std::move(topic->cluster_name);
}

std::optional<ClientName> Context::to_client_name(ClusterNameView cluster_name) const {
  if (cluster_name.text().starts_with(refused_prefix)) {
    std::optional<std::string> written = from_hex(cluster_name.text().substr(refused_prefix.size()));
    return written ? std::optional(ClientName(std::move(*written))) : std::nullopt;
  }
  const std::optional<Topic> topic = principal().find_topic(cluster_name);
  return topic ? std::optional(session.client_names.of(principal(), *topic)) : std::nullopt;
}

}  // namespace tenantry
