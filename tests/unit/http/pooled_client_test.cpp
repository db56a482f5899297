#include "http/pooled_client.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>

#include <array>
#include <future>

namespace tenantry {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::string reply_of(const std::string& body) {
  return "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

/// The test is the server, so that it can break the protocol. A wait that is in vain ends after a minute.
class Pooled : public testing::Test {
 protected:
  Pooled() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 60};
    setsockopt(listener.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(listen(listener.get(), 8), 0);
    authority = local_address(listener.get()).text();
    client.emplace(PooledClient::Server{.url = "http://" + authority + "/secret"});
  }

  /// Gives the body, or the cause of the failure.
  std::future<std::string> call(std::string_view method = "GET", std::string_view body = "") {
    const auto abandoned = [this, deadline = Clock::now() + std::chrono::minutes(1)] {
      return gives_up || Clock::now() > deadline;
    };
    return std::async(std::launch::async, [pending = client->send(method, "/a", body, abandoned)] {
      try {
        return pending().body;
      } catch (const std::runtime_error& error) {
        return std::string(error.what());
      }
    });
  }

  static std::string request_on(const Descriptor& connection) {
    std::array<char, 4096> bytes{};
    const ssize_t size = recv(connection.get(), bytes.data(), bytes.size(), 0);
    return {bytes.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
  }

  /// Takes the next new connection, and its request.
  Descriptor accept_call() {
    Descriptor connection(accept(listener.get(), nullptr, nullptr));
    last_request = request_on(connection);
    return connection;
  }

  static void say(const Descriptor& connection, std::string_view bytes) {
    send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// Leaves the client with an idle connection.
  Descriptor answer_one_call(const std::string& reply = reply_of("first")) {
    auto answer = call();
    Descriptor connection = accept_call();
    say(connection, reply);
    EXPECT_EQ(answer.get(), "first");
    return connection;
  }

  void expect_a_new_connection(std::future<std::string> answer) {
    pollfd waiting{.fd = listener.get(), .events = POLLIN};
    while (poll(&waiting, 1, 1) == 0)
      ASSERT_NE(answer.wait_for(std::chrono::seconds(0)), std::future_status::ready) << answer.get();
    say(accept_call(), reply_of("own"));
    EXPECT_EQ(answer.get(), "own");
  }

  std::string answer_to(const std::string& reply) {
    auto answer = call();
    say(accept_call(), reply);
    return answer.get();
  }

  Descriptor listener{socket(AF_INET, SOCK_STREAM, 0)};
  std::string authority;
  std::string last_request;
  std::atomic<bool> gives_up = false;
  std::optional<PooledClient> client;
};

TEST_F(Pooled, ARequestGoesOutOnAKeptConnectionBeforeItsAnswerIsAskedFor) {
  const Descriptor connection = answer_one_call();
  const PendingAnswer pending = client->send("PUT", "/a/../b?c=%2F", "{}", [] { return false; });
  EXPECT_EQ(request_on(connection), "PUT /secret/a/../b?c=%2F HTTP/1.1\r\nHost: " + authority +
                                        "\r\nUser-Agent: tenantry\r\nAccept: */*\r\n"
                                        "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}");
  say(connection, "HTTP/1.1 302 Found\r\nLocation: /c\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(pending().status, 302);
}

TEST_F(Pooled, BytesAfterAReplyAreNoAnswerToTheNextCall) {
  const Descriptor connection = answer_one_call(reply_of("first") + reply_of("another's"));
  expect_a_new_connection(call());
}

TEST_F(Pooled, BytesOnAnIdleConnectionAreNoAnswerToTheNextCall) {
  const Descriptor connection = answer_one_call();
  say(connection, reply_of("another's"));
  expect_a_new_connection(call());
}

TEST_F(Pooled, AnAnswerThatWasNotWaitedForDoesNotReachTheNextCall) {
  for (const bool is_asked_for : {true, false}) {
    const Descriptor connection = answer_one_call();
    if (const PendingAnswer pending = client->send("GET", "/a", "", [] { return true; }); is_asked_for) {
      EXPECT_THROW(pending(), std::runtime_error);
    }
    auto next = call();
    say(connection, reply_of("another's"));
    expect_a_new_connection(std::move(next));
  }
}

TEST_F(Pooled, AConnectionIsNotKeptIfItsReplyCameBeforeTheEndOfItsRequest) {
  auto answer = call("POST", std::string(size_t{32} << 20U, 'x'));
  const Descriptor connection = accept_call();
  say(connection, reply_of("too large"));
  EXPECT_EQ(answer.get(), "too large");
  expect_a_new_connection(call());
}

TEST_F(Pooled, AConnectionIsNotKeptIfTheServerMeansToCloseIt) {
  const Descriptor connection =
      answer_one_call("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nfirst");
  expect_a_new_connection(call());
}

TEST_F(Pooled, ARequestIsRepeatedOnlyIfAKeptConnectionEndsWithoutAWord) {
  Descriptor connection = answer_one_call();
  auto answer = call();
  connection = {};
  expect_a_new_connection(std::move(answer));

  connection = answer_one_call();
  answer = call();
  request_on(connection);
  say(connection, "HTTP/1.1 200 OK\r\n");
  connection = {};
  EXPECT_THAT(answer.get(), EndsWith("the reply is truncated"));
  EXPECT_THAT(answer_to(""), EndsWith("it closed the connection"));
}

TEST_F(Pooled, AfterASilenceNoOtherIdleConnectionIsTried) {
  auto held = call();
  const Descriptor one = accept_call();
  const Descriptor other = answer_one_call();
  say(one, reply_of("held"));
  EXPECT_EQ(held.get(), "held");
  gives_up = true;
  EXPECT_THAT(call().get(), EndsWith("no longer wanted"));
  gives_up = false;
  expect_a_new_connection(call());
}

TEST_F(Pooled, ReadsEachFormOfReply) {
  EXPECT_EQ(answer_to("HTTP/1.0 200 OK\r\n\r\nto the end"), "to the end");
  EXPECT_EQ(answer_to("HTTP/1.1 100 Continue\r\n\r\n" + reply_of("after")), "after");
  EXPECT_EQ(answer_to("HTTP/1.1 204 \r\n\r\n"), "");
  EXPECT_EQ(answer_to(reply_of(std::string(1 << 20, 'x'))), std::string(1 << 20, 'x'));

  auto answer = call();
  const Descriptor connection = accept_call();
  tune(connection.get());
  for (const char byte : std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                     "3\r\nin \r\n6\r\npieces\r\n0\r\n\r\n")) {
    say(connection, {&byte, 1});
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  EXPECT_EQ(answer.get(), "in pieces");
}

TEST_F(Pooled, NamesTheCauseOfAFailure) {
  const std::string too_much((1 << 20) + 1, 'x');
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> faults{
      {"SSH-2.0-OpenSSH\r\n\r\n", "not HTTP"},
      {reply_of("whole").substr(0, 40), "truncated"},
      {chunked + "2\r\nab\r\n", "truncated"},
      {reply_of(too_much), "larger than 1 MiB"},
      {"HTTP/1.0 200 OK\r\n\r\n" + too_much, "larger than 1 MiB"},
      {chunked + "100001\r\n" + too_much, "larger than 1 MiB"},
      {chunked + "1;" + too_much, "not HTTP"},
      {"HTTP/1.1 200 OK\r\nA: " + too_much, "larger than 64 KiB"}};
  for (const auto& [reply, cause] : faults)
    EXPECT_THAT(answer_to(reply), EndsWith(cause)) << reply.substr(0, 60);

  client.emplace(PooledClient::Server{.url = "https://" + authority + "/secret"});
  EXPECT_THAT(answer_to(reply_of("")), EndsWith("expects TLS"));
  listener = {};
  EXPECT_EQ(call().get(), "cannot fetch from \"" + authority + "\": Connection refused");
}

TEST_F(Pooled, LogsInByBasicAndKeepsARequestToOneLine) {
  client.emplace(PooledClient::Server{.url = "http://" + authority, .username = "me", .password = "a\r\nb"});
  answer_one_call();
  EXPECT_THAT(last_request, StartsWith("GET /a HTTP/1.1\r\n"));
  EXPECT_THAT(last_request, HasSubstr("\r\nAuthorization: Basic bWU6YQ0KYg==\r\n"));
  for (const char* bad : {"/a b", "/a\r\nHost:b", "/\x7f"}) {
    EXPECT_THROW(client->send("GET", bad, "", {}), std::runtime_error);
    EXPECT_THROW(client->send(bad, "/a", "", {}), std::runtime_error);
  }
}

}  // namespace
}  // namespace tenantry
