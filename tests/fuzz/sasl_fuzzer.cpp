// PLAIN and SCRAM messages from a client, and SCRAM messages from a broker. Only the secret completes a
// login.
#include "tenancy/login/sasl_text.h"
#include "tenancy/login/scram_client.h"
#include "tenancy/login/scram_server.h"
#include "tests/fuzz/fuzzer.h"

namespace tenantry::fuzz {
namespace {

using namespace std::string_literals;

enum Target : uint8_t { plain_server, scram_server, scram_client, verifier, targets };

const std::string token = "the-token";

std::shared_ptr<const Policy> policy() {
  static const auto made = [] {
    Client client{.name = "app",
                  .vertical = "default",
                  .tenant = "public",
                  .aliases = {"cn=a,b"},
                  .home = "public/default"};
    client.tokens = {Token::from_secret(client.login(), token)};
    return std::make_shared<const Policy>(PolicySpec{{.namespaces = {{"public", "default"}}}, {client}});
  }();
  return made;
}

/// Fixed nonces make one whole exchange valid every time.
struct Scram {
  explicit Scram(Hash which)
      : hash(which), account(make_scram_account(which, "cn=a,b", token, [] { return "client-nonce"; })) {
    const auto client = account->start_login();
    const auto server = new_server();
    for (std::optional message = client->first_message(); message;
         message = client->next_message(from_server.back())) {
      from_client.push_back(*message);
      from_server.push_back(server->step(*message, {}).reply);
    }
  }

  std::unique_ptr<SaslServer> new_server() const { return make_scram_server(hash, policy(), "server-nonce"); }

  Hash hash;
  std::shared_ptr<const SaslAccount> account;
  std::vector<std::string> from_client;
  std::vector<std::string> from_server;
};

const Scram& scram_for(unsigned choice) {
  static const std::array both{Scram(Hash::sha256), Scram(Hash::sha512)};
  return both.at(choice / targets % both.size());
}

void run_scram_server(const Scram& scram, const std::vector<std::string_view>& messages) {
  const auto server = scram.new_server();
  for (const std::string_view message : messages) {
    if (server->step(message, {}).state != SaslStep::State::done) continue;
    require(messages[0] == scram.from_client[0] && message == scram.from_client[1],
            "a forged SCRAM proof passed");
  }
}

void run_scram_client(const Scram& scram, const std::vector<std::string_view>& messages) {
  const auto client = scram.account->start_login();
  try {
    for (const std::string_view message : messages) {
      if (client->next_message(message)) continue;
      return require(messages[0] == scram.from_server[0] && message.starts_with(scram.from_server[1]),
                     "a forged SCRAM signature passed");
    }
  } catch (const SaslError& error) {
    require(!contains(error.what(), "\n"), "a broker's text broke a log line");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs{input_of(plain_server, {"\0app\0"s + token}),
                                  input_of(plain_server, {"cn=a,b\0cn=a,b\0"s + token}),
                                  input_of(scram_server, {"y,a=app,n=app,r=abc,tokenauth=true"}),
                                  input_of(scram_client, {"e=invalid-proof"}),
                                  input_of(verifier, {make_verifier("app-default-public", token)})};
  for (const unsigned hash : {0U, unsigned{targets}}) {
    inputs.push_back(input_of(hash + scram_server, scram_for(hash).from_client));
    inputs.push_back(input_of(hash + scram_client, scram_for(hash).from_server));
  }
  return inputs;
}

void run(std::string_view input) {
  const unsigned choice = take_choice(input);
  switch (choice % targets) {
    case scram_server: return run_scram_server(scram_for(choice), parts_of(input));
    case scram_client: return run_scram_client(scram_for(choice), parts_of(input));
    case verifier:
      if (const auto read = Token::from_verifier(input)) {
        require(Token::from_verifier(read->verifier()).value().digest() == read->digest(),
                "a verifier changed when written", input);
      }
      return;
    default: {
      const SaslStep step = make_sasl_server(sasl::plain, {policy()})->step(input, {});
      require(step.state == SaslStep::State::failed || input.ends_with('\0' + token),
              "PLAIN passed without the token");
    }
  }
}

}  // namespace tenantry::fuzz
