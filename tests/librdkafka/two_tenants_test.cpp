// Two tenants use the same names at once through librdkafka. tests/e2e/acceptance starts the cluster and the
// proxy, and runs each suite with new tenants, whose settings it passes in the environment.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "tests/librdkafka/client.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::string from_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) throw std::runtime_error(name + " is not set; run this program through ./dev test");
  return value;
}

/// Brokers learn of a new or deleted topic a moment after the controller has acknowledged it.
void wait_for_topics(Client& client, const Strings& expected, const std::string& prefix = "") {
  for (int attempt = 0; attempt < 300; ++attempt) {
    if (client.topics(prefix) == expected) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_EQ(client.topics(prefix), expected);
}

struct Tenant {
  explicit Tenant(const std::string& name)
      : prefix(from_environment(name + "_PREFIX")),
        settings{{"bootstrap.servers", from_environment("PROXY_BOOTSTRAP")},
                 {"security.protocol", "SASL_PLAINTEXT"},
                 {"sasl.mechanism", "PLAIN"},
                 {"sasl.username", from_environment(name + "_LOGIN")},
                 {"sasl.password", from_environment(name + "_TOKEN")}},
        client(settings) {}

  Consumer subscribe(const std::string& topic, const std::string& group) const {
    Consumer consumer(settings, group);
    consumer.subscribe(topic);
    return consumer;
  }

  Producer transactional_producer(const std::string& id) const {
    Settings with_id = settings;
    with_id["transactional.id"] = id;
    Producer producer(with_id);
    producer.init_transactions();
    return producer;
  }

  std::string prefix;
  Settings settings;
  Producer client;
};

struct TwoTenants : testing::Test {
  void create_orders(int partitions) {
    for (Tenant* tenant : {&acme, &beta}) tenant->client.create_topic("orders", partitions);
    for (Tenant* tenant : {&acme, &beta}) wait_for_topics(tenant->client, {"orders"});
  }

  Tenant acme{"ACME"};
  Tenant beta{"BETA"};
  Settings direct{{"bootstrap.servers", from_environment("CLUSTER_BOOTSTRAP")}};
  Producer cluster{direct};
};

using Topics = TwoTenants;
using Groups = TwoTenants;
using Transactions = TwoTenants;

TEST_F(Topics, AreCreatedListedAndDeletedApart) {
  create_orders(3);
  wait_for_topics(cluster, {acme.prefix + "orders"}, acme.prefix);
  wait_for_topics(cluster, {beta.prefix + "orders"}, beta.prefix);
  EXPECT_THAT([&] { acme.client.create_topic("orders", 1); },
              ThrowsMessage<std::runtime_error>(HasSubstr("already exists")));
  EXPECT_THAT([&] { acme.client.delete_topic(beta.prefix + "orders"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("Topic authorization failed")));

  acme.client.delete_topic("orders");
  wait_for_topics(acme.client, {});
  EXPECT_THAT(beta.client.topics(), ElementsAre("orders"));
  beta.client.delete_topic("orders");
  wait_for_topics(cluster, {}, acme.prefix);
  wait_for_topics(cluster, {}, beta.prefix);
}

TEST_F(Groups, ConsumeCommitResumeAndAreDeletedApart) {
  create_orders(3);
  acme.client.write("orders", {"a1", "a2"});
  beta.client.write("orders", {"b1", "b2", "b3"});
  {
    Consumer acme_member = acme.subscribe("orders", "billing");
    Consumer beta_member = beta.subscribe("orders", "billing");
    EXPECT_THAT(acme_member.read(2), ElementsAre("a1", "a2"));
    EXPECT_THAT(beta_member.read(3), ElementsAre("b1", "b2", "b3"));
    acme_member.commit();
    beta_member.commit();
  }
  acme.client.write("orders", {"a3", "a4", "a5"});
  beta.client.write("orders", {"b4", "b5"});
  EXPECT_THAT(acme.subscribe("orders", "billing").read(3), ElementsAre("a3", "a4", "a5"));
  EXPECT_THAT(beta.subscribe("orders", "billing").read(2), ElementsAre("b4", "b5"));

  EXPECT_THAT(acme.client.groups(), ElementsAre("billing"));
  EXPECT_THAT(cluster.groups(acme.prefix), ElementsAre(acme.prefix + "billing"));
  acme.client.delete_group("billing");
  EXPECT_THAT(acme.client.groups(), IsEmpty());
  EXPECT_THAT(beta.client.groups(), ElementsAre("billing"));
}

TEST_F(Transactions, WithOneIdFenceOnlyWithinATenant) {
  create_orders(1);
  acme.client.write("orders", {"a1"});
  beta.client.write("orders", {"b1", "b2"});
  Consumer acme_member = acme.subscribe("orders", "billing");
  Consumer beta_member = beta.subscribe("orders", "billing");
  EXPECT_THAT(acme_member.read(1), ElementsAre("a1"));
  EXPECT_THAT(beta_member.read(2), ElementsAre("b1", "b2"));

  // beta takes the id while acme's transaction is open, which on a shared cluster would abort it.
  Producer acme_writer = acme.transactional_producer("writer");
  acme_writer.begin();
  acme_writer.write("orders", {"a-committed"});
  acme_writer.send_offsets(acme_member);
  Producer beta_writer = beta.transactional_producer("writer");
  beta_writer.begin();
  beta_writer.write("orders", {"b-aborted"});
  beta_writer.abort();
  beta_writer.begin();
  beta_writer.write("orders", {"b-committed"});
  beta_writer.send_offsets(beta_member);
  acme_writer.commit();
  beta_writer.commit();

  EXPECT_THAT(acme_member.read(1), ElementsAre("a-committed"));
  EXPECT_THAT(beta_member.read(1), ElementsAre("b-committed"));
  EXPECT_EQ(acme_member.committed("orders"), 1);
  EXPECT_EQ(beta_member.committed("orders"), 2);
  EXPECT_EQ(Consumer(direct, beta.prefix + "billing").committed(beta.prefix + "orders"), 2);

  acme_writer.begin();
  acme_writer.write("orders", {"a-fenced"});
  const Producer successor = acme.transactional_producer("writer");
  EXPECT_THAT([&] { acme_writer.commit(); }, ThrowsMessage<std::runtime_error>(HasSubstr("fenced")));
}

}  // namespace
}  // namespace tenantry
