#include "control/state/state_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace tenantry {
namespace {

constexpr int slice_ms = 1'000;
constexpr int most_slices = 8;

void check(rd_kafka_error_t* result) {
  const rdkafka::Error error(result);
  if (error) throw std::runtime_error(rd_kafka_error_string(error.get()));
}

void note_offset(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  if (message->_private != nullptr && message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    *static_cast<int64_t*>(message->_private) = message->offset;
  }
}

void send(rd_kafka_t* producer, const std::string& topic, const StateRecord& record,
          const std::string* change_id, int64_t* offset) {
  std::vector<rd_kafka_vu_t> more;
  if (change_id != nullptr) {
    more.emplace_back(rd_kafka_vu_t{.vtype = RD_KAFKA_VTYPE_HEADER}).u.header = {
        change_header, change_id->data(), std::ssize(*change_id)};
    more.emplace_back(rd_kafka_vu_t{.vtype = RD_KAFKA_VTYPE_OPAQUE}).u.ptr = offset;
  }
  rdkafka::produce(producer, topic, record.key, record.value, std::move(more));
}

}  // namespace

/// A call that has timed out goes on in the background, and calling it again resumes the wait.
void StateWriter::await(rd_kafka_error_t* (*call)(rd_kafka_t*, int), rd_kafka_t* producer) const {
  for (int slice = 1;; ++slice) {
    const rdkafka::Error error(call(producer, slice_ms));
    if (!error) return;
    if (rd_kafka_error_is_retriable(error.get()) == 0 || slice == most_slices || stopped_)
      throw std::runtime_error(rd_kafka_error_string(error.get()));
  }
}

void StateWriter::drop_unless_on(const std::shared_ptr<const Upstream>& upstream) {
  if (upstream != upstream_) producer_.reset();
}

void StateWriter::open(std::shared_ptr<const Upstream> upstream, const std::string& topic) {
  producer_.reset();
  upstream_ = std::move(upstream);
  topic_ = topic;
  const std::string id = topic == StateConfig{}.topic ? "_tenantry.writer" : "_tenantry.writer." + topic;
  rdkafka::Handle producer =
      rdkafka::make_client(RD_KAFKA_PRODUCER, upstream_->config,
                           {{"transactional.id", id},
                            {"transaction.timeout.ms", "20000"},
                            {"linger.ms", "1"},
                            {"retry.backoff.ms", "20"},
                            {"queue.buffering.max.messages", "10000000"}},
                           [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, note_offset); });
  // Left to itself, the library finds the coordinator and the topic's leader only as its timers come round.
  const std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> handle(
      rd_kafka_topic_new(producer.get(), topic.c_str(), nullptr), rd_kafka_topic_destroy);
  const rd_kafka_metadata_t* metadata = nullptr;
  if (rd_kafka_metadata(producer.get(), 0, handle.get(), &metadata, slice_ms) == RD_KAFKA_RESP_ERR_NO_ERROR)
    rd_kafka_metadata_destroy(metadata);
  await(rd_kafka_init_transactions, producer.get());
  producer_ = std::move(producer);
}

int64_t StateWriter::commit(const std::vector<StateRecord>& records, const std::string& change_id) {
  int64_t last_offset = -1;
  // A producer that has failed in any way is not used again. It goes before what its callback writes to.
  rdkafka::Handle producer = std::move(producer_);
  check(rd_kafka_begin_transaction(producer.get()));
  for (const StateRecord& record : records) {
    send(producer.get(), topic_, record, &record == &records.back() ? &change_id : nullptr, &last_offset);
  }
  await(rd_kafka_commit_transaction, producer.get());
  producer_ = std::move(producer);
  return last_offset + 2;  // past the commit's marker
}

}  // namespace tenantry
