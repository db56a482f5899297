#include "cluster/records/rdkafka.h"

#include <netdb.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "base/thread.h"
#include "cluster/records/rdkafka_bridge.h"

namespace tenantry::rdkafka {
namespace {

using Fault = std::array<char, 512>;
constexpr std::chrono::seconds destroying_time{2};

Settings common_settings(const ClusterConfig& cluster) {
  std::string addresses;
  for (const HostPort& address : cluster.bootstrap)
    addresses += (addresses.empty() ? "" : ",") + address.text();
  return {{"bootstrap.servers", addresses},      {"client.id", std::string(own_client_id)},
          {"allow.auto.create.topics", "false"}, {"socket.keepalive.enable", "true"},
          {"socket.nagle.disable", "true"},      {"socket.connection.setup.timeout.ms", "5000"},
          {"reconnect.backoff.max.ms", "1000"}};
}

// No exception may pass through librdkafka's threads, here or below.
void log_line(const rd_kafka_t* /*client*/, int /*level*/, const char* facility, const char* text) {
  try {
    if (spdlog::should_log(spdlog::level::debug))
      spdlog::debug("librdkafka {}: {}", facility, printable(text));
  } catch (const std::exception&) {
    return;
  }
}

int connect_by_bridge(int socket, const sockaddr* /*address*/, int /*size*/, const char* broker,
                      void* bridge) {
  try {
    return static_cast<Bridge*>(bridge)->connect(socket, broker);
  } catch (const std::exception&) {
    return ENOMEM;
  }
}

/// The bridge looks the name up, so librdkafka needs an address only to make its socket.
int resolve_nothing(const char* host, const char* port, const addrinfo* /*hints*/, addrinfo** found,
                    void* /*bridge*/) {
  if (host == nullptr) {
    freeaddrinfo(*found);
    return 0;
  }
  const addrinfo numeric{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  return getaddrinfo("127.0.0.1", port, &numeric, found);
}

void destroy_client(rd_kafka_t* client) {
  const std::unique_ptr<Bridge> bridge(static_cast<Bridge*>(rd_kafka_opaque(client)));
  // Leaving a group waits for its coordinator, so that is left to the owner, who can bound the wait.
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

}  // namespace

/// librdkafka 2.0.2 can wait for ever for a partition whose topic was deleted. Its idle threads are then left
/// behind, which is better than holding up the caller.
void Free::operator()(rd_kafka_t* client) const {
  try {
    std::packaged_task<void()> destroy([client] { destroy_client(client); });
    const std::future<void> destroyed = destroy.get_future();
    std::jthread destroyer = start_thread("rdkafka-close", std::move(destroy));
    if (destroyed.wait_for(destroying_time) == std::future_status::ready) return destroyer.join();
    destroyer.detach();
    spdlog::warn("a Kafka client of the proxy's own has not stopped in time, and is left to it");
  } catch (const std::exception&) {
    destroy_client(client);  // there is no thread to be had, and a destructor may not throw
  }
}

Handle make_client(rd_kafka_type_t type, const ClusterConfig& cluster, const Settings& settings,
                   void (*prepare)(rd_kafka_conf_t*)) {
  std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)> conf(rd_kafka_conf_new(),
                                                                          rd_kafka_conf_destroy);
  Fault fault{};
  Settings all = settings;
  all.merge(common_settings(cluster));
  for (const auto& [name, value] : all) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), fault.data(), fault.size()) !=
        RD_KAFKA_CONF_OK)
      throw std::runtime_error(std::string("librdkafka: ") + fault.data());
  }
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  if (prepare != nullptr) prepare(conf.get());

  auto bridge = std::make_unique<Bridge>(cluster);
  rd_kafka_conf_set_resolve_cb(conf.get(), resolve_nothing);
  rd_kafka_conf_set_connect_cb(conf.get(), connect_by_bridge);
  rd_kafka_conf_set_opaque(conf.get(), bridge.get());
  Handle client(rd_kafka_new(type, conf.get(), fault.data(), fault.size()));
  if (!client) throw std::runtime_error(std::string("librdkafka: ") + fault.data());
  // The client owns both from here on.
  std::ignore = conf.release();
  std::ignore = bridge.release();
  return client;
}

Handle make_reader(const ClusterConfig& cluster, const std::string& topic, int64_t offset,
                   Settings settings) {
  // The library wants a group's id to take an assignment, though it never joins the group.
  settings.insert({{"group.id", "_tenantry.reader"},
                   {"enable.auto.commit", "false"},
                   {"auto.offset.reset", "error"},
                   {"fetch.error.backoff.ms", "100"},
                   {"topic.metadata.refresh.interval.ms", "10000"}});
  Handle consumer = make_client(RD_KAFKA_CONSUMER, cluster, settings);
  rd_kafka_poll_set_consumer(consumer.get());
  const Partitions partitions(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(partitions.get(), topic.c_str(), 0)->offset = offset;
  if (const rd_kafka_resp_err_t error = rd_kafka_assign(consumer.get(), partitions.get()))
    throw std::runtime_error(rd_kafka_err2str(error));
  return consumer;
}

void produce(rd_kafka_t* producer, const std::string& topic, const std::string& key,
             const std::optional<std::string>& value, std::vector<rd_kafka_vu_t> more) {
  // Kafka refuses a record whose time is an hour ahead of its own, and a host's clock may be.
  constexpr int64_t no_timestamp = -1;
  const auto add = [&](rd_kafka_vtype_t type) -> auto& {
    return more.emplace_back(rd_kafka_vu_t{.vtype = type}).u;
  };
  add(RD_KAFKA_VTYPE_TOPIC).cstr = topic.c_str();
  add(RD_KAFKA_VTYPE_PARTITION).i32 = 0;
  add(RD_KAFKA_VTYPE_TIMESTAMP).i64 = no_timestamp;
  add(RD_KAFKA_VTYPE_MSGFLAGS).i = RD_KAFKA_MSG_F_COPY;
  add(RD_KAFKA_VTYPE_KEY).mem = {const_cast<char*>(key.data()), key.size()};
  if (value) add(RD_KAFKA_VTYPE_VALUE).mem = {const_cast<char*>(value->data()), value->size()};
  if (const Error error(rd_kafka_produceva(producer, more.data(), more.size())); error)
    throw std::runtime_error(rd_kafka_error_string(error.get()));
}

}  // namespace tenantry::rdkafka
