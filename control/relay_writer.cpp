#include "control/relay_writer.h"

#include <fmt/core.h>

#include <chrono>

namespace tenantry::relay {
namespace {

constexpr const char* reason_header = "tenantry-error";
constexpr const char* source_header = "tenantry-source";
constexpr int offsets_timeout_ms = 3000;
constexpr int wait_slice_ms = 200;

/// Of the transaction that this thread is writing. An abort's own error hides the broker's.
thread_local std::optional<Failure> first_failure;

void note_delivery(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !first_failure)
    first_failure = {message->err, rd_kafka_err2str(message->err)};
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

void replace_header(rd_kafka_headers_t* headers, const char* name, std::string_view value) {
  rd_kafka_header_remove(headers, name);
  rd_kafka_header_add(headers, name, -1, value.data(), std::ssize(value));
}

rd_kafka_headers_t* headers_for(const Outgoing& record) {
  rd_kafka_headers_t* given = nullptr;
  if (record.form != Form::note) rd_kafka_message_headers(record.input, &given);
  rd_kafka_headers_t* headers = given != nullptr ? rd_kafka_headers_copy(given) : rd_kafka_headers_new(0);
  if (record.form != Form::notification) {
    replace_header(headers, reason_header, record.reason);
    replace_header(headers, source_header, source_of(*record.input));
  }
  return headers;
}

rdkafka::Error produce(rd_kafka_t* producer, const Outgoing& record) {
  const rd_kafka_message_t& input = *record.input;
  const bool is_note = record.form == Form::note;
  std::string source = is_note ? source_of(input) : "";
  const std::string& topic =
      record.form == Form::notification ? record.route->notification_topic : record.route->error_topic;
  rd_kafka_headers_t* headers = headers_for(record);
  // A number, since the partitioner may run after the input has gone.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const input_partition = reinterpret_cast<void*>(intptr_t{input.partition});
  const rd_kafka_vu_t parts[] = {
      {RD_KAFKA_VTYPE_TOPIC, {.cstr = topic.c_str()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY,
       {.mem = {is_note ? source.data() : input.key, is_note ? source.size() : input.key_len}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {is_note ? source.data() : input.payload, is_note ? 0 : input.len}}},
      {RD_KAFKA_VTYPE_TIMESTAMP,
       {.i64 = is_note ? 0 : std::max<int64_t>(rd_kafka_message_timestamp(&input, nullptr), 0)}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = input_partition}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}},
  };
  rdkafka::Error error(rd_kafka_produceva(producer, parts, std::size(parts)));
  if (error) rd_kafka_headers_destroy(headers);
  return error;
}

rdkafka::Partitions offsets_after(const std::vector<Outgoing>& records) {
  std::map<std::pair<const rd_kafka_topic_t*, int32_t>, int64_t> next;
  for (const Outgoing& record : records)
    next[{record.input->rkt, record.input->partition}] = record.input->offset + 1;
  rdkafka::Partitions offsets(rd_kafka_topic_partition_list_new(0));
  for (const auto& [place, offset] : next)
    rd_kafka_topic_partition_list_add(offsets.get(), rd_kafka_topic_name(place.first), place.second)->offset =
        offset;
  return offsets;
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

std::string source_of(const rd_kafka_message_t& message) {
  return fmt::format("{}/{}/{}", rd_kafka_topic_name(message.rkt), message.partition, message.offset);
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
  rdkafka::Error error(rd_kafka_send_offsets_to_transaction(producer_.get(), offsets_after(records).get(),
                                                            &member, offsets_timeout_ms));
  if (!error) error = finish(rd_kafka_commit_transaction);
  if (!error) return std::nullopt;
  if (rd_kafka_error_txn_requires_abort(error.get()) == 0) require(error, "commit a transaction");
  return failure_in(error);
}

std::optional<Failure> Writer::write(const std::vector<Outgoing>& records,
                                     const rd_kafka_consumer_group_metadata_t& member) {
  first_failure.reset();
  require(rdkafka::Error(rd_kafka_begin_transaction(producer_.get())), "begin a transaction");
  std::optional<Failure> failure = send(records, member);
  if (!failure) return std::nullopt;
  require(finish(rd_kafka_abort_transaction), "abort a transaction");
  return first_failure && first_failure->is_refusal() ? first_failure : failure;
}

}  // namespace tenantry::relay
