// A thin owner of librdkafka handles. Any call that fails throws, which fails the test with librdkafka's
// reason.
#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tenantry {

using Settings = std::map<std::string, std::string>;
using Strings = std::vector<std::string>;

class Client {
 public:
  /// The names that start with `prefix`, sorted.
  Strings topics(const std::string& prefix = "");
  Strings groups(const std::string& prefix = "");

  void create_topic(const std::string& topic, int partitions);
  void delete_topic(const std::string& topic);
  void delete_group(const std::string& group);

 protected:
  Client(rd_kafka_type_t type, const Settings& settings);
  rd_kafka_t* handle() const { return handle_.get(); }

 private:
  std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)> handle_;
};

class Consumer : public Client {
 public:
  Consumer(Settings settings, const std::string& group);

  void subscribe(const std::string& topic);
  /// The next `count` values, sorted. Each must come from the topic as it was subscribed to.
  Strings read(std::size_t count);
  void commit();
  /// The group's committed offset in the topic's first partition.
  std::int64_t committed(const std::string& topic);

 private:
  friend class Producer;
  std::string topic_;
};

class Producer : public Client {
 public:
  explicit Producer(const Settings& settings);

  /// Returns once every value is acknowledged.
  void write(const std::string& topic, const Strings& values);

  void init_transactions();
  void begin();
  /// Makes the consumer's position part of the open transaction.
  void send_offsets(const Consumer& consumer);
  void commit();
  void abort();
};

}  // namespace tenantry
