#include "ontology/transaction_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "ontology/checkpoints.h"

namespace tenantry::relay {
namespace {

constexpr const char* reason_header = "tenantry-error";
constexpr const char* source_header = "tenantry-source";
constexpr int offsets_timeout_ms = 3000;
constexpr int wait_slice_ms = 200;

/// Of the transaction that this thread is writing. An abort's own error hides the broker's.
thread_local rd_kafka_resp_err_t first_error = RD_KAFKA_RESP_ERR_NO_ERROR;
thread_local rd_kafka_resp_err_t checkpoint_error = RD_KAFKA_RESP_ERR_NO_ERROR;

void note_delivery(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const bool is_checkpoint = std::strcmp(rd_kafka_topic_name(message->rkt), checkpoint_topic) == 0;
  rd_kafka_resp_err_t& noted = is_checkpoint ? checkpoint_error : first_error;
  if (noted == RD_KAFKA_RESP_ERR_NO_ERROR) noted = message->err;
}

/// Records of one input partition stay together, and so in order.
int32_t follow_input_partition(const rd_kafka_topic_t* /*topic*/, const void* /*key*/, size_t /*key_size*/,
                               int32_t partitions, void* /*topic_opaque*/, void* input_partition) {
  return static_cast<int32_t>(reinterpret_cast<intptr_t>(input_partition) % partitions);
}

void add_callbacks(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_dr_msg_cb(conf, note_delivery);
  rd_kafka_topic_conf_set_partitioner_cb(rd_kafka_conf_get_default_topic_conf(conf), follow_input_partition);
}

using Headers = std::unique_ptr<rd_kafka_headers_t, decltype(&rd_kafka_headers_destroy)>;

Headers headers_for(const Outgoing& record, std::string_view source) {
  Headers headers(rd_kafka_headers_new(0), rd_kafka_headers_destroy);
  const auto add = [&](std::string_view name, const NullableBytes& value) {
    rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value ? value->data() : nullptr,
                        value ? std::ssize(*value) : 0);
  };
  const bool has_reason = record.form != Form::notification;
  for (const auto& [name, value] : record.input->headers(record.form < Form::note ? SIZE_MAX : 0)) {
    if (!has_reason || (name != reason_header && name != source_header)) add(name, value);
  }
  if (has_reason) {
    add(reason_header, record.reason);
    add(source_header, source);
  }
  return headers;
}

rd_kafka_vu_t part_of(rd_kafka_vtype_t type, const NullableBytes& bytes) {
  return {type, {.mem = {bytes ? const_cast<char*>(bytes->data()) : nullptr, bytes ? bytes->size() : 0}}};
}

rdkafka::Error produce(rd_kafka_t* producer, const Outgoing& record) {
  const FetchedRecord& input = *record.input;
  const bool is_note = record.form >= Form::note;
  const bool is_error = record.form != Form::notification;
  const std::string source =
      is_error ? source_of(record.route->input_topic, record.partition, input.offset) : "";
  const std::string& topic = is_error ? record.route->error_topic : record.route->notification_topic;
  Headers headers = headers_for(record, source);
  // A number, since the partitioner may run after the input has gone.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const input_partition = reinterpret_cast<void*>(intptr_t{record.partition});
  const rd_kafka_vu_t parts[] = {
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      part_of(RD_KAFKA_VTYPE_KEY, is_note ? NullableBytes(source) : input.key),
      part_of(RD_KAFKA_VTYPE_VALUE, is_note ? NullableBytes("") : input.value),
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.form == Form::note ? 0 : std::max<int64_t>(input.time, 0)}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = input_partition}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  };
  rdkafka::Error error(rd_kafka_produceva(producer, parts, std::size(parts)));
  if (!error) std::ignore = headers.release();  // the message owns them now
  return error;
}

/// The last of each input partition.
std::map<std::pair<const Route*, int32_t>, int64_t> offsets_after(const std::vector<Outgoing>& records) {
  std::map<std::pair<const Route*, int32_t>, int64_t> next;
  for (const Outgoing& record : records) next[{record.route, record.partition}] = record.input->next_offset;
  return next;
}

void add_offset(rd_kafka_topic_partition_list_t& list, const Route& route, int32_t partition,
                int64_t offset) {
  const std::string metadata = commit_metadata(route.input_id);
  rd_kafka_topic_partition_t& entry =
      *rd_kafka_topic_partition_list_add(&list, route.input_topic.c_str(), partition);
  entry.offset = offset;
  entry.metadata = rd_kafka_mem_malloc(nullptr, metadata.size());  // the list frees it
  entry.metadata_size = metadata.copy(static_cast<char*>(entry.metadata), metadata.size());
}

Failure failure_of(rd_kafka_resp_err_t code) {
  return {code, rd_kafka_err2str(code)};
}

Failure failure_in(const rdkafka::Error& error) {
  return {rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get())};
}

void require(const rdkafka::Error& error, std::string_view step) {
  if (error) throw std::runtime_error(fmt::format("cannot {}: {}", step, rd_kafka_error_string(error.get())));
}

}  // namespace

bool Failure::is_refusal() const {
  return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
         code == RD_KAFKA_RESP_ERR_INVALID_RECORD || code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

std::string source_of(std::string_view topic, int32_t partition, int64_t offset) {
  return fmt::format("{}/{}/{}", topic, partition, offset);
}

Writer::Writer(const ClusterConfig& cluster, const std::string& transactional_id,
               std::function<bool()> abandoned)
    : abandoned_(std::move(abandoned)),
      producer_(rdkafka::make_client(RD_KAFKA_PRODUCER, cluster,
                                     {{"transactional.id", transactional_id},
                                      {"transaction.timeout.ms", std::to_string(transaction_timeout_ms)},
                                      {"message.timeout.ms", "5000"},
                                      {"message.max.bytes", "1000000000"},  // the topic's own limit decides
                                      {"sticky.partitioning.linger.ms", "0"},
                                      {"retry.backoff.ms", "20"}},
                                     add_callbacks)) {
  require(finish(rd_kafka_init_transactions), "start transactions");
}

/// librdkafka carries on with a step that timed out, so a long wait can be made of short ones.
rdkafka::Error Writer::finish(rd_kafka_error_t* (*step)(rd_kafka_t*, int)) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(transaction_timeout_ms);
  while (true) {
    rdkafka::Error error(step(producer_.get(), wait_slice_ms));
    if (!error || rd_kafka_error_is_retriable(error.get()) == 0 || abandoned_() ||
        std::chrono::steady_clock::now() >= deadline)
      return error;
  }
}

std::optional<Failure> Writer::send(const std::vector<Outgoing>& records,
                                    const rd_kafka_consumer_group_metadata_t& member) {
  for (const Outgoing& record : records) {
    if (record.form == Form::nothing) continue;
    if (const rdkafka::Error error = produce(producer_.get(), record)) return failure_in(error);
  }
  const rdkafka::Partitions offsets(rd_kafka_topic_partition_list_new(0));
  for (const auto& [place, offset] : offsets_after(records)) {
    const auto& [route, partition] = place;
    add_offset(*offsets, *route, partition, offset);
    const std::string key = checkpoint_key({route->input_topic, partition}, route->input_id);
    if (const rdkafka::Error error = produce_checkpoint(producer_.get(), key, offset))
      return failure_in(error);
  }
  rdkafka::Error error(
      rd_kafka_send_offsets_to_transaction(producer_.get(), offsets.get(), &member, offsets_timeout_ms));
  if (!error) error = finish(rd_kafka_commit_transaction);
  if (!error) return std::nullopt;
  if (rd_kafka_error_txn_requires_abort(error.get()) == 0) require(error, "commit a transaction");
  return failure_in(error);
}

std::optional<Failure> Writer::write(const std::vector<Outgoing>& records,
                                     const rd_kafka_consumer_group_metadata_t& member) {
  first_error = checkpoint_error = RD_KAFKA_RESP_ERR_NO_ERROR;
  require(rdkafka::Error(rd_kafka_begin_transaction(producer_.get())), "begin a transaction");
  std::optional<Failure> failure = send(records, member);
  if (!failure) return std::nullopt;
  require(finish(rd_kafka_abort_transaction), "abort a transaction");
  // No record may be blamed for this, or it would be passed over.
  if (const Failure refusal = failure_of(checkpoint_error); refusal.is_refusal())
    return Failure{RD_KAFKA_RESP_ERR__FAIL,
                   fmt::format("{} refuses its place: {}", checkpoint_topic, refusal.text)};
  const Failure first = failure_of(first_error);
  return first.is_refusal() ? first : failure;
}

}  // namespace tenantry::relay
