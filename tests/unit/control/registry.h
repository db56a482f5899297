// A fixture with a policy file, a state to change, and short ways to ask who owns what.
#pragma once

#include "control/topics/topic_inventory.h"
#include "http/api_error.h"
#include "tenancy/principal.h"
#include "tests/unit/config/policy_files.h"

namespace tenantry {

class Registry : public PolicyFiles {
 protected:
  /// `more` goes before a policy with two clusters and one client, at home in acme/prod.
  void start(const std::string& more = "") {
    const auto files = std::make_shared<const Config>(config_of(
        more +
        "\n[cluster.near]\nbootstrap = 'a:1'\n[cluster.far]\nbootstrap = 'b:1'\n[state]\ncluster = 'near'\n"
        "[defaults]\nclusters = ['near']\n" +
        listener + "cluster = 'near'\n"));
    effective = std::make_shared<const EffectiveConfig>(make_effective_config(
        files, effective ? effective->state : std::make_shared<const State>(), nullptr));
  }

  void commit(const Draft& draft) {
    effective = std::make_shared<const EffectiveConfig>(draft.outcome(effective->files, *effective));
  }

  void put(const std::string& key, const std::string& object) {
    Draft draft(effective);
    draft.put(key, object);
    commit(draft);
  }

  void erase(const std::string& key) {
    Draft draft(effective);
    draft.erase(key);
    commit(draft);
  }

  /// Both clusters answer, and near has these topics.
  TopicInventory seeing(const std::vector<std::string>& topics, char id = 'n') const {
    TopicInventory inventory{.known = effective->state, .topics = {{"near", {}}, {"far", {}}}};
    for (const std::string& topic : topics) inventory.topics["near"][topic] = {std::string(16, id), 1, 1};
    return inventory;
  }

  RescanSummary record(const TopicInventory& inventory) {
    Draft draft(effective);
    RescanSummary summary = record_inventory(draft, inventory);
    commit(draft);
    return summary;
  }

  std::string owner(const std::string& cluster_name, Kind kind = Kind::topic) const {
    const Namespace* space = effective->policy().owner_of(kind, ClusterNameView(cluster_name)).space;
    return space == nullptr ? "nobody" : space->id();
  }

  /// The cluster name that a client reaches, or the error that it gets.
  std::string reach(const std::string& login, const std::string& written,
                    Operation need = Operation::describe) const {
    const Principal principal(effective->config->policy, *effective->policy().find_client(login));
    const OrRefusal<Topic> result = principal.resolve_topic(ClientNameView(written), need);
    const Topic* topic = std::get_if<Topic>(&result);
    return topic != nullptr ? topic->cluster_name.text() : name_of(std::get<Refusal>(result).code);
  }

  std::shared_ptr<const EffectiveConfig> effective;
};

}  // namespace tenantry
