// Loads from a real client library, which follows the addresses that its target advertises.
#include <librdkafka/rdkafkacpp.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "bench/load.h"

namespace tenantry::bench {
namespace {

constexpr int patience_ms = 60'000;
constexpr size_t batch_bytes = 16'384;

void check(RdKafka::ErrorCode code, const std::string& action) {
  if (code != RdKafka::ERR_NO_ERROR) throw std::runtime_error(action + ": " + RdKafka::err2str(code));
}

std::unique_ptr<RdKafka::Conf> configure(const Options& options,
                                         std::map<std::string, std::string> settings) {
  if (options.keeps_defaults) settings.clear();
  settings["bootstrap.servers"] = options.host + ':' + std::to_string(options.port);
  if (!options.login.empty()) {
    settings.insert({{"security.protocol", "SASL_PLAINTEXT"},
                     {"sasl.mechanism", "PLAIN"},
                     {"sasl.username", options.login},
                     {"sasl.password", options.token}});
  }
  std::unique_ptr<RdKafka::Conf> conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
  std::string error;
  for (const auto& [key, value] : settings) {
    if (conf->set(key, value, error) != RdKafka::Conf::CONF_OK) throw std::runtime_error(error);
  }
  return conf;
}

template <typename Client>
std::unique_ptr<Client> create(const RdKafka::Conf& conf) {
  std::string error;
  std::unique_ptr<Client> client(Client::create(&conf, error));
  if (!client) throw std::runtime_error(error);
  return client;
}

/// Looks the topic up at once; left alone, librdkafka may wait a second to do so.
std::unique_ptr<RdKafka::Topic> open_topic(RdKafka::Handle& client, const std::string& name) {
  std::string error;
  std::unique_ptr<RdKafka::Topic> topic(RdKafka::Topic::create(&client, name, nullptr, error));
  if (!topic) throw std::runtime_error(error);
  RdKafka::Metadata* metadata = nullptr;
  check(client.metadata(false, topic.get(), &metadata, patience_ms), "cannot look up " + name);
  delete metadata;
  return topic;
}

struct FirstFailure : RdKafka::DeliveryReportCb {
  void dr_cb(RdKafka::Message& message) override {
    if (code == RdKafka::ERR_NO_ERROR) code = message.err();
  }
  RdKafka::ErrorCode code = RdKafka::ERR_NO_ERROR;
};

}  // namespace

Figures rdkafka_produce(const Options& options) {
  FirstFailure failure;
  const auto conf = configure(options, {{"batch.size", std::to_string(batch_bytes)},
                                        {"acks", "1"},
                                        {"queue.buffering.max.kbytes", "16384"},
                                        {"message.timeout.ms", std::to_string(patience_ms)}});
  std::string error;
  conf->set("dr_cb", &failure, error);
  const auto producer = create<RdKafka::Producer>(*conf);
  const auto topic = open_topic(*producer, options.topic);
  std::string value(options.record_bytes, 'x');
  const auto per_batch = options.keeps_defaults
                             ? 1
                             : static_cast<int64_t>(std::max<size_t>(1, batch_bytes / (value.size() + 20)));
  int64_t records = 0;
  const Stopwatch watch;
  while (records == 0 || (records < options.count && watch.seconds() < options.seconds)) {
    const auto partition = static_cast<int32_t>(records / per_batch % options.partitions);
    const auto code =
        producer->produce(topic.get(), partition, 0, value.data(), value.size(), nullptr, nullptr);
    if (code == RdKafka::ERR__QUEUE_FULL) {
      producer->poll(10);
    } else {
      check(code, "cannot queue a record");
      ++records;
    }
  }
  check(producer->flush(patience_ms), "cannot flush");
  check(failure.code, "a record was not delivered");
  return {{"seconds", watch.seconds()}, {"records", records}};
}

Figures rdkafka_consume(const Options& options) {
  // With its default queue, librdkafka 2.0 stops fetching for a second whenever the queue fills.
  const auto conf = configure(options, {{"queued.min.messages", "10000000"},
                                        {"queued.max.messages.kbytes", "2097151"},
                                        {"fetch.wait.max.ms", "10"},
                                        {"check.crcs", "true"}});
  const auto consumer = create<RdKafka::Consumer>(*conf);
  const auto topic = open_topic(*consumer, options.topic);
  const std::unique_ptr<RdKafka::Queue> queue(RdKafka::Queue::create(consumer.get()));
  const Stopwatch watch;
  for (int partition = 0; partition < options.partitions; ++partition) {
    check(consumer->start(topic.get(), partition, 0, queue.get()), "cannot start reading");
  }
  std::vector<int64_t> next_offsets(static_cast<size_t>(options.partitions));
  for (int64_t records = 0; records < options.stored; ++records) {
    const std::unique_ptr<RdKafka::Message> record(consumer->consume(queue.get(), patience_ms));
    if (record->err() != RdKafka::ERR_NO_ERROR) throw std::runtime_error("cannot read: " + record->errstr());
    if (record->offset() != next_offsets.at(static_cast<size_t>(record->partition()))++) {
      throw std::runtime_error("partition " + std::to_string(record->partition()) +
                               " skips or repeats a record");
    }
  }
  const double seconds = watch.seconds();
  for (int partition = 0; partition < options.partitions; ++partition) consumer->stop(topic.get(), partition);
  return {{"seconds", seconds}, {"records", options.stored}};
}

}  // namespace tenantry::bench
