#include "control/topics/offset_reset.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/admin/offsets.h"
#include "config/document/document.h"
#include "config/sections/address.h"

namespace tenantry {
namespace {

void aim(OffsetMove& move, int64_t wanted, int64_t first_offset, const ResetTarget& target) {
  if (!target.offset && wanted < 0) {
    move.to = move.end_offset;
    move.note = "no record is that late, so it goes to the end";
    return;
  }
  move.to = std::max(std::min(wanted, move.end_offset), first_offset);
  if (target.offset && move.to != wanted)
    move.note = fmt::format("the partition {} at {}", move.to < wanted ? "ends" : "starts", move.to);
}

}  // namespace

ResetTarget ResetTarget::parse(const std::string& text) {
  if (lower_case(text) == "earliest") return {.time = at_start};
  if (lower_case(text) == "latest") return {.time = at_end};
  if (const std::optional<int64_t> number = parse_number(text, 0, INT64_MAX)) return {.offset = number};
  if (const std::optional<MillisecondTime> moment = parse_precise_time(text))
    return {.time = std::max<int64_t>(moment->time_since_epoch().count(), 0)};
  throw std::invalid_argument(fmt::format(
      R"("to" is {}; give earliest, latest, an offset, or a time such as 2027-01-31 or 2027-01-31T12:00:00Z)",
      printable(text)));
}

std::vector<OffsetMove> plan_reset(ClusterAdmin& cluster, const GroupFacts& group,
                                   const std::vector<std::string>& topics, std::optional<int32_t> only,
                                   const ResetTarget& target) {
  const std::vector<Value> described = cluster.describe_topics(topics);
  const Offsets starts = list_offsets(cluster, described, at_start);
  const Offsets wanted = target.offset ? starts : list_offsets(cluster, described, target.time);
  const Offsets ends = list_offsets(cluster, described, at_end);
  std::map<TopicPartition, std::optional<int64_t>> commits;
  for (const GroupOffset& offset : group.offsets)
    commits[{offset.topic, offset.partition}] = offset.committed;

  std::vector<OffsetMove> moves;
  for (const Value& topic : described) {
    for (int32_t partition = 0; partition < std::ssize(topic["Partitions"].items()); ++partition) {
      if (only.value_or(partition) != partition) continue;
      const TopicPartition place{topic["Name"].text(), partition};
      if (!starts.contains(place) || !wanted.contains(place) || !ends.contains(place)) {
        throw std::runtime_error(
            fmt::format("partition {} of topic {} has no leader that answers, so nothing is reset", partition,
                        place.first));
      }
      OffsetMove& move =
          moves.emplace_back(OffsetMove{place.first, partition, commits[place], 0, ends.at(place)});
      aim(move, target.offset.value_or(wanted.at(place)), starts.at(place), target);
    }
  }
  if (target.offset && !moves.empty() && std::ranges::count(moves, *target.offset, &OffsetMove::to) == 0) {
    throw std::invalid_argument(fmt::format("no partition has offset {}: on {} of topic {}, {}",
                                            *target.offset, moves.front().partition, moves.front().topic,
                                            moves.front().note));
  }
  return moves;
}

}  // namespace tenantry
