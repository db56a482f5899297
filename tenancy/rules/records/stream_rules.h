// The rows that the paths which skip decoding follow, found once so that no request searches by field name.
#pragma once

#include "tenancy/rules/rule.h"

namespace tenantry {

/// The rules for the topics of one message.
struct TopicRules {
  explicit TopicRules(const Field& array);

  bool by_id(int16_t version) const { return id_versions.has(version); }
  const FieldRule& of(int16_t version) const { return by_id(version) ? *id : *name; }

  const Field& topics;
  const FieldRule* name = nullptr;  // null if no version has one
  const FieldRule* id = nullptr;
  Versions id_versions;
};

struct ProduceRules {
  const ApiRule& row;
  const Field& transactional_id;
  const FieldRule& transaction;
  TopicRules request;
  const FieldRule& records;
  TopicRules response;
};

const ProduceRules& produce_rules();
/// For Fetch or ShareFetch.
const TopicRules& fetch_reply_rules(Api api);

}  // namespace tenantry
