#include "cluster/admin/group_members.h"

#include <algorithm>

#include "protocol/wire.h"

namespace tenantry {
namespace {

using Topics = decltype(GroupMember::topics);

void assign(Topics& topics, std::string_view topic, const Value& partitions) {
  std::vector<int32_t>& assigned = topics[std::string(topic)];
  for (const Value& partition : partitions.items())
    assigned.push_back(static_cast<int32_t>(partition.number()));
}

/// A subscription and an assignment both start with a version and a list of topics. Members write these
/// bytes, so they may be anything.
void read_topics(std::string_view bytes, bool with_partitions, Topics& topics) {
  Reader reader(bytes);
  reader.number<int16_t>();
  for (size_t count = reader.count(false); count > 0; --count) {
    const std::string_view name = reader.string(false);
    Reader partitions(reader.take(with_partitions ? reader.count(false) * sizeof(int32_t) : 0));
    if (!reader.ok()) return;
    std::vector<int32_t>& assigned = topics[std::string(name)];
    while (partitions.left() > 0) assigned.push_back(partitions.number<int32_t>());
  }
}

void read_classic(const Value& group, const Value& member, Membership& membership) {
  if (group["ProtocolType"].text() != "consumer") return;
  membership.is_hidden = member["MemberMetadata"].text().empty();
  read_topics(member["MemberMetadata"].text(), false, membership.member.topics);
  read_topics(member["MemberAssignment"].text(), true, membership.member.topics);
}

void read_consumer_or_share(const Value& member, Membership& membership) {
  Topics& topics = membership.member.topics;
  for (const Value& name : member["SubscribedTopicNames"].items())
    topics.try_emplace(std::string(name.text()));
  for (const Value& topic : member["Assignment"]["TopicPartitions"].items())
    assign(topics, topic["TopicName"].text(), topic["Partitions"]);
  if (const Value* pattern = member.find("SubscribedTopicRegex")) membership.pattern = pattern->text();
}

void read_streams(const Value& group, const Value& member, Topics& topics) {
  if (group["Topology"].is_null()) return;
  for (const Value& part : group["Topology"]["Subtopologies"].items()) {
    std::vector<std::string_view> sources;
    for (const Value& name : part["SourceTopics"].items()) sources.push_back(name.text());
    for (const Value& topic : part["RepartitionSourceTopics"].items())
      sources.push_back(topic["Name"].text());
    for (const std::string_view source : sources) {
      topics.try_emplace(std::string(source));
      for (const Value& tasks : member["Assignment"]["ActiveTasks"].items()) {
        if (tasks["SubtopologyId"].text() == part["SubtopologyId"].text())
          assign(topics, source, tasks["Partitions"]);
      }
    }
  }
}

}  // namespace

Api describing_api(const std::string& type) {
  if (type == "consumer") return Api::consumer_group_describe;
  if (type == "share") return Api::share_group_describe;
  if (type == "streams") return Api::streams_group_describe;
  return Api::describe_groups;
}

std::vector<Membership> members_in(Api api, const Value& group) {
  std::vector<Membership> members;
  for (const Value& member : group["Members"].items()) {
    Membership& membership = members.emplace_back();
    membership.member.id = member["MemberId"].text();
    membership.member.client_id = member["ClientId"].text();
    if (api == Api::describe_groups) {
      read_classic(group, member, membership);
    } else if (api == Api::streams_group_describe) {
      read_streams(group, member, membership.member.topics);
    } else {
      read_consumer_or_share(member, membership);
    }
    for (auto& [topic, partitions] : membership.member.topics) std::ranges::sort(partitions);
  }
  std::ranges::sort(members, {}, [](const Membership& membership) { return membership.member.id; });
  return members;
}

}  // namespace tenantry
