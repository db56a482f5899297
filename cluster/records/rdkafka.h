// librdkafka clients that reach a cluster as the proxy's service account.
#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/model/config.h"

namespace tenantry::rdkafka {

/// Frees what librdkafka hands out.
struct Free {
  void operator()(rd_kafka_t* client) const;
  void operator()(rd_kafka_message_t* message) const { rd_kafka_message_destroy(message); }
  void operator()(rd_kafka_error_t* error) const { rd_kafka_error_destroy(error); }
  void operator()(rd_kafka_topic_partition_list_t* list) const {
    rd_kafka_topic_partition_list_destroy(list);
  }
};

using Handle = std::unique_ptr<rd_kafka_t, Free>;
using Message = std::unique_ptr<rd_kafka_message_t, Free>;
using Error = std::unique_ptr<rd_kafka_error_t, Free>;
using Partitions = std::unique_ptr<rd_kafka_topic_partition_list_t, Free>;
using Settings = std::map<std::string, std::string>;

/// With the cluster's addresses, TLS and login; it creates no topic, and logs at debug level.
/// `prepare` may add callbacks, but the opaque pointer is taken. Freeing a consumer does not leave its group.
/// Throws std::runtime_error with the cause.
Handle make_client(rd_kafka_type_t type, const ClusterConfig& cluster, const Settings& settings,
                   void (*prepare)(rd_kafka_conf_t*) = nullptr);
/// A consumer of the topic's first partition, from `offset` on. It joins no group, and commits nothing.
Handle make_reader(const ClusterConfig& cluster, const std::string& topic, int64_t offset, Settings settings);

/// Queues a copy of a record for the topic's first partition, with no time. `more` may give it headers, or a
/// pointer for its delivery report. Throws std::runtime_error.
void produce(rd_kafka_t* producer, const std::string& topic, const std::string& key,
             const std::optional<std::string>& value, std::vector<rd_kafka_vu_t> more = {});

}  // namespace tenantry::rdkafka
