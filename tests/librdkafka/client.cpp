#include "tests/librdkafka/client.h"

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

namespace tenantry {
namespace {

constexpr int timeout_ms = 60'000;
using ErrorText = std::array<char, 512>;

template <typename T, typename Destroy>
std::unique_ptr<T, Destroy> own(T* pointer, Destroy destroy) {
  return {pointer, destroy};
}

void check(rd_kafka_resp_err_t code) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(code));
}

void check(rd_kafka_error_t* result) {
  const auto error = own(result, rd_kafka_error_destroy);
  if (error) throw std::runtime_error(rd_kafka_error_string(error.get()));
}

void record_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
}

/// Starts an admin request with `send(queue)`, and waits for its result.
auto admin_call(rd_kafka_t* handle, const auto& send) {
  const auto queue = own(rd_kafka_queue_new(handle), rd_kafka_queue_destroy);
  send(queue.get());
  auto event = own(rd_kafka_queue_poll(queue.get(), timeout_ms), rd_kafka_event_destroy);
  check(event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT);
  return event;
}

/// The one entry of an admin result that was asked about one name.
const auto* only_entry(const auto& entries_of, const rd_kafka_event_t* event) {
  std::size_t count = 0;
  const auto* const* entries = entries_of(event, &count);
  if (count != 1) throw std::runtime_error("expected one result, got " + std::to_string(count));
  return entries[0];
}

Strings sorted_with_prefix(Strings names, const std::string& prefix) {
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  std::sort(names.begin(), names.end());
  return names;
}

auto first_partition(const std::string& topic) {
  auto list = own(rd_kafka_topic_partition_list_new(1), rd_kafka_topic_partition_list_destroy);
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), 0);
  return list;
}

Settings in_group(Settings settings, const std::string& group) {
  settings.insert({{"group.id", group},
                   {"auto.offset.reset", "earliest"},
                   {"enable.auto.commit", "false"},
                   {"fetch.wait.max.ms", "100"}});
  return settings;
}

}  // namespace

Client::Client(rd_kafka_type_t type, const Settings& settings) : handle_(nullptr, rd_kafka_destroy) {
  ErrorText error{};
  auto conf = own(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [key, value] : settings) {
    if (rd_kafka_conf_set(conf.get(), key.c_str(), value.c_str(), error.data(), error.size()) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error.data());
    }
  }
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf.get(), record_delivery);
  handle_.reset(rd_kafka_new(type, conf.release(), error.data(), error.size()));
  if (!handle_) throw std::runtime_error(error.data());
}

Strings Client::topics(const std::string& prefix) {
  const rd_kafka_metadata_t* reply = nullptr;
  check(rd_kafka_metadata(handle(), 1, nullptr, &reply, timeout_ms));
  const auto metadata = own(reply, rd_kafka_metadata_destroy);
  Strings names;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) names.emplace_back(topic.topic);
  return sorted_with_prefix(names, prefix);
}

Strings Client::groups(const std::string& prefix) {
  const auto event =
      admin_call(handle(), [&](auto* queue) { rd_kafka_ListConsumerGroups(handle(), nullptr, queue); });
  std::size_t count = 0;
  const auto* const* listings = rd_kafka_ListConsumerGroups_result_valid(event.get(), &count);
  Strings names;
  for (const auto* listing : std::span(listings, count)) {
    names.emplace_back(rd_kafka_ConsumerGroupListing_group_id(listing));
  }
  return sorted_with_prefix(names, prefix);
}

void Client::create_topic(const std::string& topic, int partitions) {
  ErrorText error{};
  auto* entry = rd_kafka_NewTopic_new(topic.c_str(), partitions, 3, error.data(), error.size());
  if (entry == nullptr) throw std::runtime_error(error.data());
  const auto owner = own(entry, rd_kafka_NewTopic_destroy);
  const auto event =
      admin_call(handle(), [&](auto* queue) { rd_kafka_CreateTopics(handle(), &entry, 1, nullptr, queue); });
  check(rd_kafka_topic_result_error(only_entry(rd_kafka_CreateTopics_result_topics, event.get())));
}

void Client::delete_topic(const std::string& topic) {
  auto* entry = rd_kafka_DeleteTopic_new(topic.c_str());
  const auto owner = own(entry, rd_kafka_DeleteTopic_destroy);
  const auto event =
      admin_call(handle(), [&](auto* queue) { rd_kafka_DeleteTopics(handle(), &entry, 1, nullptr, queue); });
  check(rd_kafka_topic_result_error(only_entry(rd_kafka_DeleteTopics_result_topics, event.get())));
}

void Client::delete_group(const std::string& group) {
  auto* entry = rd_kafka_DeleteGroup_new(group.c_str());
  const auto owner = own(entry, rd_kafka_DeleteGroup_destroy);
  const auto event =
      admin_call(handle(), [&](auto* queue) { rd_kafka_DeleteGroups(handle(), &entry, 1, nullptr, queue); });
  const auto* result = only_entry(rd_kafka_DeleteGroups_result_groups, event.get());
  check(rd_kafka_error_code(rd_kafka_group_result_error(result)));
}

Consumer::Consumer(Settings settings, const std::string& group)
    : Client(RD_KAFKA_CONSUMER, in_group(std::move(settings), group)) {
  check(rd_kafka_poll_set_consumer(handle()));
}

void Consumer::subscribe(const std::string& topic) {
  topic_ = topic;
  check(rd_kafka_subscribe(handle(), first_partition(topic).get()));
}

Strings Consumer::read(std::size_t count) {
  Strings values;
  while (values.size() < count) {
    const auto message = own(rd_kafka_consumer_poll(handle(), timeout_ms), rd_kafka_message_destroy);
    check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT);
    const std::string topic = rd_kafka_topic_name(message->rkt);
    if (topic != topic_) throw std::runtime_error("got a record of " + topic);
    values.emplace_back(static_cast<const char*>(message->payload), message->len);
  }
  std::sort(values.begin(), values.end());
  return values;
}

void Consumer::commit() {
  check(rd_kafka_commit(handle(), nullptr, 0));
}

std::int64_t Consumer::committed(const std::string& topic) {
  const auto list = first_partition(topic);
  check(rd_kafka_committed(handle(), list.get(), timeout_ms));
  check(list->elems[0].err);
  return list->elems[0].offset;
}

Producer::Producer(const Settings& settings) : Client(RD_KAFKA_PRODUCER, settings) {}

void Producer::write(const std::string& topic, const Strings& values) {
  const auto destination = own(rd_kafka_topic_new(handle(), topic.c_str(), nullptr), rd_kafka_topic_destroy);
  for (std::string value : values) {
    rd_kafka_resp_err_t outcome = RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (rd_kafka_produce(destination.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value.data(),
                         value.size(), nullptr, 0, &outcome) != 0) {
      check(rd_kafka_last_error());
    }
    check(rd_kafka_flush(handle(), timeout_ms));
    check(outcome);
  }
}

void Producer::init_transactions() {
  check(rd_kafka_init_transactions(handle(), timeout_ms));
}

void Producer::begin() {
  check(rd_kafka_begin_transaction(handle()));
}

void Producer::send_offsets(const Consumer& consumer) {
  const auto position = first_partition(consumer.topic_);
  check(rd_kafka_position(consumer.handle(), position.get()));
  const auto group =
      own(rd_kafka_consumer_group_metadata(consumer.handle()), rd_kafka_consumer_group_metadata_destroy);
  check(rd_kafka_send_offsets_to_transaction(handle(), position.get(), group.get(), timeout_ms));
}

void Producer::commit() {
  check(rd_kafka_commit_transaction(handle(), timeout_ms));
}

void Producer::abort() {
  check(rd_kafka_abort_transaction(handle(), timeout_ms));
}

}  // namespace tenantry
