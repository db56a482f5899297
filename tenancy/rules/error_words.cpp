#include "tenancy/rules/error_words.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <string>

namespace tenantry {
namespace {

// A word that is missing here only makes a message harder to read. Each ends in a space.
constexpr std::string_view message_words =
    "a able about above accept accepted access acknowledge acknowledged acknowledgement acquired active "
    "add added after again against all allow allowed alphanumerics already also alter altered an and "
    "another any api append are as ascii assign assigned assignment assignments assignor at attempt "
    "attempted authorization authorized automatically available be because been before being below "
    "between bigger boolean both broker brokers but by bytes can cannot change changed character "
    "characters check class classic client cluster collide collides collision comma-separated commit "
    "compact compacted compatible complete compression config configs configuration configurations "
    "configured conflict consecutive consumer consumers contain contains controller coordinator "
    "copartitioned corrupt could count create created createtime creating creation current currently data "
    "default delete deleted deletion denied described did different directory disabled disk do does doesn "
    "double due duplicate during each earliest either element elements empty enabled entries entry epoch "
    "epochs equal equals error errors exceed exceeded exceeds exception exist existing exists expected "
    "expired expression factor failed failure false fenced fetch find for format found from full "
    "generation given got greater group groups gzip had has have heartbeat higher host id identical ids "
    "if illegal in inconsistent incorrect increase index input instance insufficient int integer internal "
    "into invalid is isr it its join key known large larger latest leader least length less limit list "
    "listed loading log logappendtime long longer lower lz4 manual many marked match max maximum may "
    "member members message messages metadata min minimum mismatch missing more multiple must name named "
    "names negative new no node non-empty non-negative none not null number of offline offset offsets old "
    "older on once one only operation or order other out outside over own owned partition partitions per "
    "period permitted please policy positive present previous processing producer progress protocol "
    "provided quota range reached reassignment rebalance rebalancing received record records registered "
    "regular rejected rejoin released remote repartition replica replicas replication request requested "
    "requests required requires resource resources retry s same schema segment sequence server session "
    "set setting settings share short should size smaller snappy source specified stale start state "
    "static storage streams string subscribed subscription subtopology such support supported t target "
    "task tasks than that the their there these this throttling time timed timeout timestamp to too topic "
    "topics topology transaction transactional tried true try two type types unable uncompressed under "
    "underscore unexpected unknown unsupported up update updates use used user using uuid valid "
    "validation value values version versions was were when which while will with within without would "
    "write yet you your zero zstd ";
constexpr std::string_view setting_names =
    "cleanup.policy compression.gzip.level compression.lz4.level compression.type compression.zstd.level "
    "consumer.heartbeat.interval.ms consumer.session.timeout.ms delete.retention.ms "
    "errors.deadletterqueue.topic.name file.delete.delay.ms flush.messages flush.ms "
    "follower.replication.throttled.replicas index.interval.bytes leader.replication.throttled.replicas "
    "local.retention.bytes local.retention.ms max.compaction.lag.ms max.message.bytes "
    "message.timestamp.after.max.ms message.timestamp.before.max.ms message.timestamp.type "
    "min.cleanable.dirty.ratio min.compaction.lag.ms min.insync.replicas preallocate "
    "remote.log.copy.disable remote.log.delete.on.disable remote.storage.enable retention.bytes "
    "retention.ms segment.bytes segment.index.bytes segment.jitter.ms segment.ms share.auto.offset.reset "
    "share.heartbeat.interval.ms share.isolation.level share.record.lock.duration.ms "
    "share.session.timeout.ms streams.heartbeat.interval.ms streams.num.standby.replicas "
    "streams.session.timeout.ms unclean.leader.election.enable ";

std::set<std::string_view> index_words() {
  std::set<std::string_view> words;
  for (std::string_view list : {message_words, setting_names}) {
    for (; !list.empty(); list.remove_prefix(list.find(' ') + 1))
      words.insert(list.substr(0, list.find(' ')));
  }
  return words;
}

}  // namespace

bool is_kafka_word(std::string_view word) {
  static const std::set<std::string_view> words = index_words();
  if (word.substr(word.starts_with('-') ? 1 : 0).find_first_not_of("0123456789") == std::string_view::npos)
    return true;
  std::string lower(word);
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return words.contains(lower);
}

}  // namespace tenantry
