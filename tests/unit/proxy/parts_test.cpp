// The small parts around a connection: routes, quotas, the PROXY header and pipes.
#include <gmock/gmock.h>
#include <unistd.h>

#include "net/pipe.h"
#include "net/proxy_header.h"
#include "protocol/frame.h"
#include "proxy/limits/quota_manager.h"
#include "proxy/services/routing.h"
#include "tests/unit/support/stand_in_host.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

ClusterView cluster_of(std::initializer_list<int32_t> brokers) {
  ClusterView cluster{.features = new_response(Api::api_versions)};
  for (const int32_t broker : brokers) cluster.brokers[broker] = {};
  return cluster;
}

ListenerConfig ten_ports() {
  return {.bind = {"0.0.0.0", 9092},
          .advertise = "proxy.example",
          .broker_ports = {9100, 10},
          .advertise_ports = {19100, 10}};
}

/// The broker's id, "any", or why there is no route.
std::string route(const ListenerConfig& listener, const ClusterView& cluster, uint16_t port,
                  std::string_view server_name = "") {
  const auto found = find_route(listener, cluster, port, server_name);
  if (const std::string* fault = std::get_if<std::string>(&found)) return *fault;
  const std::optional<int32_t> broker = std::get<Route>(found).broker;
  return broker ? std::to_string(*broker) : "any";
}

std::string advertised(const ListenerConfig& listener, const ClusterView& cluster, int32_t broker) {
  const std::optional<Address> address = advertised_address(listener, cluster, broker);
  return address ? address->host + ':' + std::to_string(address->port) : "none";
}

TEST(Routing, APortStandsForOneBroker) {
  const ClusterView cluster = cluster_of({1001, 1002});
  EXPECT_EQ(route(ten_ports(), cluster, 9092), "any");
  EXPECT_EQ(route(ten_ports(), cluster, 9102), "1002");
  EXPECT_EQ(route(ten_ports(), cluster, 9103), "no broker is on port 9103 now");
  EXPECT_EQ(advertised(ten_ports(), cluster, 1002), "proxy.example:19102");
  EXPECT_THAT(find_port_faults(ten_ports(), cluster), ElementsAre());
}

TEST(Routing, OfTwoBrokersOnOnePortTheLowestIsServed) {
  const ClusterView cluster = cluster_of({1, 2, 11});
  EXPECT_EQ(route(ten_ports(), cluster, 9101), "1");
  EXPECT_EQ(advertised(ten_ports(), cluster, 1), "proxy.example:19101");
  EXPECT_EQ(advertised(ten_ports(), cluster, 11), "none");
  EXPECT_THAT(find_port_faults(ten_ports(), cluster),
              ElementsAre(HasSubstr("brokers 1 and 11 would share port 9101, so broker 11 is not served")));
}

TEST(Routing, AnAgreedPortIsKeptWhoeverComesOrGoes) {
  Slots agreed = plan_slots(10, {1, 2, 11}, {});
  EXPECT_EQ(agreed, (Slots{{11, 9}}));
  EXPECT_EQ(plan_slots(10, {2, 11}, agreed), agreed);
  EXPECT_EQ(plan_slots(10, {1, 2}, agreed), agreed);
  agreed = plan_slots(10, {1, 2, 9, 11}, agreed);
  ClusterView cluster = cluster_of({1, 2, 9, 11});
  cluster.agreed_slots[10] = agreed;
  EXPECT_EQ(route(ten_ports(), cluster, 9109), "11");
  EXPECT_EQ(advertised(ten_ports(), cluster, 11), "proxy.example:19109");
  EXPECT_EQ(route(ten_ports(), cluster, 9108), "9");
  EXPECT_THAT(find_port_faults(ten_ports(), cluster), ElementsAre());
}

TEST(Routing, ThePortOfABrokerThatHasGoneIsTakenOnlyWhenNoOtherIsFree) {
  EXPECT_EQ(plan_slots(3, {0, 6}, {{3, 2}}), (Slots{{3, 2}, {6, 1}}));
  EXPECT_EQ(plan_slots(2, {0, 4}, {{2, 1}}), (Slots{{4, 1}}));
  EXPECT_EQ(plan_slots(2, {0, 2, 4}, {{2, 1}}), (Slots{{2, 1}}));
}

TEST(Routing, ABrokerThatATableLacksIsNotServed) {
  ListenerConfig listener = ten_ports();
  listener.broker_ports = listener.advertise_ports = {.table = {{1, 9200}}};
  const ClusterView cluster = cluster_of({1, 2});
  EXPECT_EQ(route(listener, cluster, 9200), "1");
  EXPECT_EQ(advertised(listener, cluster, 2), "none");
  EXPECT_THAT(find_port_faults(listener, cluster), ElementsAre(HasSubstr("broker 2 has no port")));
}

TEST(Routing, AServerNameChoosesTheBroker) {
  const ListenerConfig listener{.advertise_ports = {443, 1}, .broker_hosts = "b{id}.proxy.example"};
  const ClusterView cluster = cluster_of({7, 12});
  EXPECT_EQ(route(listener, cluster, 443, "B12.Proxy.Example"), "12");
  EXPECT_EQ(route(listener, cluster, 443, "b12.proxy.example."), "12");
  EXPECT_EQ(route({.broker_hosts = "b{id}.proxy.example."}, cluster, 443, "b12.proxy.example"), "12");
  EXPECT_EQ(route(listener, cluster, 443, "b8.proxy.example"), "the cluster has no broker 8 now");
  for (const char* other : {"", "proxy.example", "b07.proxy.example", "b7.other.example"}) {
    EXPECT_EQ(route(listener, cluster, 443, other), "any") << other;
  }
  EXPECT_EQ(advertised(listener, cluster, 7), "b7.proxy.example:443");
}

std::string reason_in(const QuotaManager::TicketOrReason& result) {
  return std::holds_alternative<std::string>(result) ? std::get<std::string>(result) : "admitted";
}

TEST(QuotaManager, AConnectionCountsUntilItsTicketIsDropped) {
  QuotaManager quotas;
  const Limits limits{.connections = 1, .connections_per_address = 1};
  PolicySpec spec = two_tenants();
  spec.clients.front().quota.connections = 2;
  spec.namespaces.front().quota.connections = 1;
  const std::shared_ptr<const Policy> policy = policy_of(std::move(spec));
  const Principal app(policy, policy->clients().front());
  const QuotaAccounts accounts = quotas.quota_accounts_of(app, {});
  const auto enter = [&] {
    return std::vector{quotas.enter(limits), quotas.enter_from("192.0.2.1", limits),
                       quotas.enter_as(app, accounts)};
  };
  std::vector<QuotaManager::TicketOrReason> first = enter();
  const std::vector<QuotaManager::TicketOrReason> second = enter();
  EXPECT_THAT(reason_in(second[0]), HasSubstr("(connections)"));
  EXPECT_THAT(reason_in(second[1]), HasSubstr("(connections_per_address)"));
  EXPECT_THAT(reason_in(second[2]), HasSubstr("acme/prod is at its quota of 1"));
  EXPECT_EQ(reason_in(quotas.enter_from("192.0.2.2", limits)), "admitted");
  first.clear();
  for (const auto& account : accounts.by_scope) EXPECT_EQ(account->connections, 0);
  for (const QuotaManager::TicketOrReason& result : enter()) EXPECT_EQ(reason_in(result), "admitted");
}

TEST(RateLimiters, KeysAtRestAreForgottenAndDebtsAreNot) {
  RateLimiters allowances(1s);
  const Clock::time_point start{1h};
  allowances.spend("debtor", 5h, start);
  for (int second = 0; second < 10'000; ++second)
    allowances.spend(std::to_string(second), 1s, start + second * 1s);
  EXPECT_LT(allowances.size(), 100U);
  EXPECT_FALSE(allowances.covers("debtor", 1s, start + 10'000s));
}

std::string binary_header(const std::string& rest) {
  return "\r\n\r\n\0\r\nQUIT\n"s + rest;
}

TEST(ProxyHeader, BothVersionsGiveTheClientOnceTheyAreWhole) {
  const std::pair<std::string, std::string> cases[] = {
      {"PROXY TCP4 192.0.2.1 192.0.2.9 4000 9092\r\n", "192.0.2.1:4000"},
      {"PROXY TCP6 2001:db8::1 2001:db8::9 4000 9092\r\n", "[2001:db8::1]:4000"},
      {"PROXY UNKNOWN\r\n", "none"},
      {binary_header("\x21\x11\0\x0f\xc0\0\2\1\xc0\0\2\x09\x0f\xa0\x23\x84\4\0\0"s), "192.0.2.1:4000"},
      {binary_header("\x20\0\0\0"s), "none"}};
  for (const auto& [header, client] : cases) {
    for (size_t size = 0; size < header.size(); ++size) {
      EXPECT_EQ(parse_proxy_header(header.substr(0, size)).state, ProxyHeader::State::incomplete) << client;
    }
    const ProxyHeader parsed = parse_proxy_header(header + "the first request");
    EXPECT_EQ(parsed.state, ProxyHeader::State::complete);
    EXPECT_EQ(parsed.size, header.size());
    EXPECT_EQ(parsed.client ? parsed.client->text() : "none", client);
  }
}

TEST(ProxyHeader, AnythingElseIsInvalid) {
  for (const std::string& bytes : {"\0\0\0\x20"s, "PROXY TCP4 proxy.example 192.0.2.9 1 2\r\n"s,
                                   "PROXY TCP4 192.0.2.1 192.0.2.9 65536 2\r\n"s, "PROXY TCP4 192.0.2.1\r\n"s,
                                   "PROXY " + std::string(101, 'x'), binary_header("\x22\x11\0\0"s),
                                   binary_header("\x21\x11\0\2ab"s), binary_header("\x21\x11\xff\xff"s)}) {
    EXPECT_EQ(parse_proxy_header(bytes).state, ProxyHeader::State::invalid) << printable(bytes);
  }
}

TEST(Pipe, OnlyAnEmptyOneIsLentAgain) {
  // The pool goes by the count, so a byte that is left out of it shows whether the pipe is the same.
  for (const size_t counted : {0U, 1U}) {
    BorrowedPipe pipe = borrow_pipe();
    ASSERT_TRUE(pipe);
    ASSERT_EQ(write(pipe->write_end.get(), "x", 1), 1);
    pipe->bytes = counted;
    pipe.reset();
    pipe = borrow_pipe();
    ASSERT_TRUE(pipe);
    char byte = 0;
    EXPECT_EQ(read(pipe->read_end.get(), &byte, 1), counted == 0 ? 1 : -1);
  }
}

}  // namespace
}  // namespace tenantry
