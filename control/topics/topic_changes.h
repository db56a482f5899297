// Makes, grows, configures and forgets topics, on every cluster and in the registry. Each call blocks, and
// throws an ApiError or, if Kafka cannot answer, another std::runtime_error.
#pragma once

#include <string>
#include <vector>

#include "cluster/admin/admin_pool.h"
#include "control/state/state_store.h"

namespace tenantry {

struct TopicPath {
  std::string space;
  std::string name;

  std::string text() const { return printable(space + '/' + name); }
};

struct TopicChange {
  std::string cluster_name;
  TopicRecord record;
  std::vector<std::string> pending;  // clusters that could not be reached, and are seen to later
};

/// These two throw an ApiError if there is none.
const Namespace& namespace_in(const Policy& policy, const std::string& id);
std::string cluster_name_in(const Policy& policy, const TopicPath& path);

struct SettingChange {
  std::string cluster;
  std::string name;
  std::optional<std::string> from;
  std::optional<std::string> to;  // absent for the brokers' own
};

/// Throws an ApiError for a namespace that is inactive or suspended.
void require_open(const Namespace& space);

/// `wanted` needs no name. Unless `is_qualified`, the namespace's clients must be able to write the name as
/// it is.
TopicChange create_topic(StateStore& store, AdminPool& admins, const TopicPath& path, NewTopic wanted,
                         bool is_qualified);
/// On each of the namespace's clusters that has the topic, all of which must answer and agree.
std::vector<SettingChange> change_settings(AdminPool& admins, const Policy& policy, const TopicPath& path,
                                           const SettingChanges& changes, bool dry_run);
TopicChange grow_topic(StateStore& store, AdminPool& admins, const TopicPath& path, int32_t partitions);
/// Only an operator over every tenant may take a topic back that was released to nobody.
std::string forget_topic(StateStore& store, const TopicPath& path, bool by_platform);

}  // namespace tenantry
