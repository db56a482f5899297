#include "tenancy/rules/records/stream_rules.h"

namespace tenantry {

TopicRules::TopicRules(const Field& array) : topics(array) {
  for (const Field& field : array.children()) {
    if (field.type == Type::string) name = plan_of(field).rule;
    if (field.type != Type::uuid) continue;
    id = plan_of(field).rule;
    id_versions = field.versions;
  }
}

const ProduceRules& produce_rules() {
  static const ProduceRules rules = [] {
    const ApiSchema& api = schema_of(Api::produce);
    const Field& transactional_id = *api.request.find("TransactionalId");
    const Field& topics = *api.request.find("TopicData");
    return ProduceRules{rule_of(Api::produce),
                        transactional_id,
                        *plan_of(transactional_id).rule,
                        TopicRules(topics),
                        *plan_of(*topics.find("PartitionData")->find("Records")).rule,
                        TopicRules(*api.response.find("Responses"))};
  }();
  return rules;
}

const TopicRules& fetch_reply_rules(Api api) {
  static const TopicRules fetch(*schema_of(Api::fetch).response.find("Responses"));
  static const TopicRules share_fetch(*schema_of(Api::share_fetch).response.find("Responses"));
  return api == Api::fetch ? fetch : share_fetch;
}

}  // namespace tenantry
