// Builds the replies to refused requests. Kafka's replies mirror their requests closely enough that one
// builder, led by field names, serves every API.
#include <algorithm>

#include "protocol/frame.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view topic_names[] = {"Name", "Topic", "TopicName", "User"};
constexpr std::string_view partition_names[] = {"Index", "Partition", "PartitionIndex", "PartitionId"};
constexpr std::string_view partition_arrays[] = {"Partitions",         "PartitionData",
                                                 "PartitionIndexes",   "PartitionResponses",
                                                 "ResultsByPartition", "PartitionResult"};
constexpr std::string_view echoed[] = {"TopicId", "GroupId",    "ResourceType", "ResourceName",
                                       "Feature", "EntityType", "EntityName"};
constexpr std::string_view unknown_when_refused[] = {"NodeId", "Port", "LeaderId", "LeaderEpoch",
                                                     "ProducerEpoch"};

bool among(Names names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

class ErrorReplyBuilder {
 public:
  ErrorReplyBuilder(Dialect dialect, const Refusal& refusal) : version_(dialect.version), refusal_(refusal) {}

  void fill(Value& answer, const Value& request) const {
    // Kafka gives an error once, at the highest level that has a place for it.
    bool has_error = false;
    for (Value& member : answer.edit_items()) {
      if (!present(member) || member.field().is_tagged()) continue;
      if (!member.field().is_array) fill_single(member, answer, request);
      has_error |= member.field().name == "ErrorCode";
    }
    if (request.field().type != Type::structure) return fill_from_bare(answer, request);
    if (Value* entity = answer.find("Entity")) fill_array(*entity, request["Entity"]);
    if (!has_error) fill_entries(answer, request);
  }

 private:
  bool present(const Value& member) const { return member.field().versions.has(version_); }

  const Value* find(const Value& request, Names names) const {
    if (request.field().type != Type::structure) return nullptr;
    const auto found = std::ranges::find_if(request.items(), [&](const Value& member) {
      return present(member) && among(names, member.field().name);
    });
    return found == request.items().end() ? nullptr : &*found;
  }

  void fill_single(Value& member, const Value& answer, const Value& request) const {
    const std::string_view name = member.field().name;
    const Value* source = nullptr;
    if (name == "ErrorCode" || name == "PartitionErrorCode") {
      member.set(refusal_.code);
    } else if (name == "AcknowledgeErrorCode") {
      if (!request["AcknowledgementBatches"].items().empty()) member.set(refusal_.code);
    } else if (name == "ErrorMessage") {
      if (refusal_.message.empty() || ++messages_ > max_error_messages) {
        member.set_null();
      } else {
        member.set(refusal_.message);
      }
    } else if (among(topic_names, name)) {
      source = refusal_.code == ErrorCode::unknown_topic_id ? nullptr : find(request, topic_names);
      if (source == nullptr) member.set_null();
    } else if (among(partition_names, name)) {
      source = find(request, partition_names);
    } else if (among(echoed, name) || (name == "ProducerId" && answer.field().name == "Markers")) {
      source = find(request, {&name, 1});
    } else if (member.field().type == Type::structure && !member.is_null()) {
      for (Value& inner : member.edit_items()) fill_single(inner, member, request);
    } else if (among(unknown_when_refused, name) || member.field().type == Type::int64) {
      member.set(int64_t{-1});
    }
    if (source != nullptr) member.set_content_of(*source);
  }

  /// An entry that is just a name or a partition's number goes in the answer's first field of that type.
  void fill_from_bare(Value& answer, const Value& request) const {
    for (Value& member : answer.edit_items()) {
      if (present(member) && member.field().type == request.field().type &&
          member.field().name != "ErrorMessage") {
        return member.set_content_of(request);
      }
    }
  }

  void fill_array(Value& answers, const Value& entries) const {
    for (const Value& entry : entries.items()) fill(answers.append(), entry);
  }

  void fill_entries(Value& answer, const Value& request) const {
    for (const Value& entries : request.items()) {
      if (!entries.field().is_array || !present(entries)) continue;
      const Field* answered_in = plan_of(entries.field()).answered_in;
      const bool partitions = among(partition_arrays, entries.field().name);
      const auto answers = std::ranges::find_if(answer.edit_items(), [&](const Value& member) {
        return &member.field() == answered_in || (partitions && among(partition_arrays, member.field().name));
      });
      if (answers != answer.edit_items().end()) {
        fill_array(*answers, entries);
      } else if (entries.field().type == Type::structure) {
        for (const Value& entry : entries.items()) fill_entries(answer, entry);
      }
    }
  }

  int16_t version_;
  const Refusal& refusal_;
  mutable size_t messages_ = 0;
};

}  // namespace

Value refusal_reply(Dialect dialect, const Value& request, const Refusal& refusal) {
  Value reply = new_response(dialect.key());
  ErrorReplyBuilder(dialect, refusal).fill(reply, request);
  return reply;
}

Value refusal_entry(Dialect dialect, const Field& answers, const Value& entry, const Refusal& refusal) {
  Value answer = Value::element_of(answers);
  ErrorReplyBuilder(dialect, refusal).fill(answer, entry);
  return answer;
}

}  // namespace tenantry
