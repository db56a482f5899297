#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "base/descriptor.h"
#include "http/client.h"
#include "http/server.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

HttpReply text_reply(std::string body) {
  return {Status::ok, "text/plain", std::move(body)};
}

ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

class Http : public testing::Test {
 protected:
  HttpOutcome handle(const HttpRequest& request) {
    if (request.target == "/moved") return HttpReply{Status{302}, "text/plain", "", {{"Location", "/echo"}}};
    if (request.target == "/large") return text_reply(std::string((1 << 20) + 1, 'x'));
    if (!request.target.starts_with("/wait")) {
      return HttpJob{"all", false, [](const HttpRequest& admitted) {
                       return text_reply(admitted.method + ' ' + admitted.target + ' ' +
                                         admitted.authorization + ' ' + admitted.body);
                     }};
    }
    const auto keep = [this](Respond respond) {
      const std::lock_guard lock(mutex);
      waiting.push_back(std::move(respond));
      arrived.notify_one();
    };
    return HttpWait{keep, request.target == "/wait-briefly" ? 10ms : 60'000ms, text_reply("late")};
  }

  bool await_waiting(size_t count) {
    std::unique_lock lock(mutex);
    return arrived.wait_for(lock, 60s, [&] { return waiting.size() >= count; });
  }

  std::string url(const std::string& path) const {
    return "http://127.0.0.1:" + std::to_string(server->port()) + path;
  }

  Descriptor send_raw(std::string_view bytes) const {
    Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(server->port()), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return client;
  }

  static std::string read_to_end(const Descriptor& client) {
    std::string text;
    std::array<char, 4096> chunk{};
    for (ssize_t size = 0; (size = recv(client.get(), chunk.data(), chunk.size(), 0)) > 0;)
      text.append(chunk.data(), static_cast<size_t>(size));
    return text;
  }

  static std::string failure_of(const HttpCall& call) {
    try {
      return "status " + std::to_string(call_http(call).status);
    } catch (const HttpError& error) {
      return std::string(error.cause) + ": " + error.what();
    }
  }

  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<Respond> waiting;
  std::optional<HttpServer> server{
      std::in_place, HttpServer::Shape{"port", {"jobs", 16, 8, 64, 80}, {"urgent", 4, 2}},
      HostPort{"127.0.0.1", 0}, std::nullopt,
      HttpServer::Handlers{[](const HttpRequest&) { return std::nullopt; },
                           [this](const HttpRequest& request) { return handle(request); }}};
};

TEST_F(Http, ManyHandlersWaitAndHoldNoThread) {
  constexpr size_t count = 200;  // ten times the server's threads
  const ptrdiff_t threads = thread_count();
  std::vector<Descriptor> clients;
  while (clients.size() < count) {
    clients.push_back(send_raw("GET /wait HTTP/1.0\r\n\r\n"));
    ASSERT_TRUE(await_waiting(clients.size()));
  }
  EXPECT_EQ(thread_count(), threads);
  EXPECT_EQ(call_http({.url = url("/job")}).body, "GET /job  ");
  for (size_t index = count; index-- > 0;) {
    waiting[index](text_reply(std::to_string(index)));
    waiting[index](text_reply("again"));
    EXPECT_THAT(read_to_end(clients[index]), EndsWith("\r\n\r\n" + std::to_string(index)));
  }
}

TEST_F(Http, AnAnswerThatIsLateDoesNotReachTheNextRequest) {
  const Descriptor client = send_raw("GET /wait-briefly HTTP/1.1\r\n\r\nGET /wait HTTP/1.0\r\n\r\n");
  ASSERT_TRUE(await_waiting(2));
  waiting[0](text_reply("stale"));
  waiting[1](HttpJob{"all", false, [](const HttpRequest& request) { return text_reply(request.target); }});
  const std::string replies = read_to_end(client);
  EXPECT_THAT(replies, HasSubstr("\r\n\r\nlateHTTP/1.1 200"));
  EXPECT_THAT(replies, EndsWith("\r\n\r\n/wait"));
}

TEST_F(Http, AHandlerMayAnswerAfterTheServerHasGone) {
  const Descriptor client = send_raw("GET /wait HTTP/1.0\r\n\r\n");
  ASSERT_TRUE(await_waiting(1));
  server.reset();
  waiting[0](text_reply("too late"));
  EXPECT_EQ(read_to_end(client), "");
}

TEST_F(Http, TheServerKeepsToItsLimitsAndToTheProtocol) {
  const auto reply_to = [&](const std::string& request) { return read_to_end(send_raw(request)); };
  EXPECT_THAT(reply_to("HEAD /a HTTP/1.0\r\n\r\n"),
              testing::AllOf(HasSubstr("Length: 8"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(
      reply_to("PUT /a HTTP/1.1\r\nConnection: close\r\nExpect: 100-continue\r\n"
               "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"),
      testing::AllOf(StartsWith("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200"), EndsWith("PUT /a  ab")));
  EXPECT_THAT(reply_to("PUT /a HTTP/1.1\r\nContent-Length: 1048577\r\n\r\nab"), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(reply_to("GET /a HTTP/1.1\r\nA: " + std::string(20'000, 'a')), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(reply_to("PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(40'000, 'a')),
              StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(reply_to("\x16\x03\x01 a TLS greeting"), StartsWith("HTTP/1.1 400"));
}

TEST_F(Http, TheClientSendsWhatItIsGivenAndIgnoresProxyVariables) {
  setenv("http_proxy", url("").c_str(), 1);  // a request to a proxy would have the whole URL as its target
  const HttpAnswer answer =
      call_http({.url = url("/a/../b?c=%2F"), .method = "PATCH", .bearer_token = "secret", .body = "{}"});
  unsetenv("http_proxy");
  EXPECT_EQ(answer.body, "PATCH /a/../b?c=%2F Bearer secret {}");
}

TEST_F(Http, TheClientNamesTheCauseOfAFailure) {
  EXPECT_EQ(failure_of({.url = url("/moved")}), "status 302");
  EXPECT_THAT(failure_of({.url = url("/moved"), .needs_status_200 = true}), EndsWith("HTTP status 302"));
  EXPECT_THAT(failure_of({.url = url("/large")}), EndsWith("larger than 1 MiB"));
  EXPECT_THAT(failure_of({.url = url("/wait"), .time_limit = 1s}), EndsWith("within 1 s"));
  EXPECT_THAT(failure_of({.url = url("/wait"), .abandoned = [] { return true; }}), StartsWith("timeout"));
  EXPECT_THAT(failure_of({.url = "https" + url("/").substr(4)}), StartsWith("tls"));
  const std::string address = url("/secret");
  server.reset();
  EXPECT_THAT(failure_of({.url = address}), testing::MatchesRegex("connect: [^/]*Connection refused"));
}

TEST(Url, GivesTheServerOrSaysWhatIsWrong) {
  const HttpUrl url = parse_url("https://[::1]:8443/keys?a=b#c");
  EXPECT_EQ(std::tie(url.authority, url.host, url.port), std::tuple("[::1]:8443", "::1", 8443));
  EXPECT_EQ(parse_url("https://login.test.").host, "login.test.");
  EXPECT_EQ(parse_url("https://10.0.0.1.login.test/keys").host, "10.0.0.1.login.test");
  EXPECT_EQ(parse_url("http://login.test?a").port, 80);
  for (const auto& [text, cause] : {std::pair{"ftp://a", "not http"},
                                    {"http://a/b c", "percent-encoded"},
                                    {"http://me:secret@a", "user name"},
                                    {"http://:80/", "no host"},
                                    {"http://a:0", "bad port"},
                                    {"http://a:80x/", "bad port"},
                                    {"http://[::1/", "malformed"},
                                    {"http://a:65536", "bad port"},
                                    {"http://a:99999", "bad port"}})
    EXPECT_THAT(find_url_fault(text).value_or(""), HasSubstr(cause)) << text;
}

TEST(Url, DecodesATarget) {
  const Target target = parse_target("/a%2Fb//c+d/..%ff/^/?x=1+2%2b&&flag&p=^[a|b]{2}=?&empty=");
  EXPECT_THAT(target.path, ElementsAre("a/b", "", "c+d", "..\xff", "^"));
  EXPECT_THAT(target.query,
              ElementsAre(Pair("empty", ""), Pair("flag", ""), Pair("p", "^[a|b]{2}=?"), Pair("x", "1 2+")));
  EXPECT_THAT(parse_target("/?").path, testing::IsEmpty());
  EXPECT_THAT(parse_target("/?q=\xc3\xa9#").query, ElementsAre(Pair("q", "\xc3\xa9#")));
  for (const char* bad : {"a", "/%", "/%2", "/?a=%zz", "/?a&%61"})
    EXPECT_THROW(parse_target(bad), ApiError) << bad;
}

}  // namespace
}  // namespace tenantry
