// A stranger sends anything. Without the token, nothing reaches the broker.
#include "tests/fuzz/script.h"

namespace tenantry::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::string_view token = "the-token";

std::shared_ptr<const Policy> policy_with_token() {
  static const std::shared_ptr<const Policy> policy = [] {
    PolicySpec spec = two_tenants();
    spec.clients[0].tokens = {Token::from_secret(spec.clients[0].login(), token)};
    return policy_of(spec);
  }();
  return policy;
}

std::string request_with(Dialect dialect, std::string_view field, std::string_view text) {
  Value request = new_request(dialect.key());
  request[field].set(text);
  return frame_of(request, dialect).substr(frame_length_size);
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string plain = "\0app-prod-acme\0"s.append(token);
  const std::string heartbeat = request_with(Dialect(Api::heartbeat, 4), "GroupId", "readers");
  const auto handshake = [](int16_t version, std::string_view mechanism) {
    return request_with(Dialect(Api::sasl_handshake, version), "Mechanism", mechanism);
  };
  std::vector<std::string> inputs{input_of(0, {handshake(0, "PLAIN"), plain, heartbeat}),
                                  input_of(1, {"\x16\x03\x01\x02\x00"s})};
  for (const Dialect dialect : dialects_of(schema_of(Api::api_versions))) {
    inputs.push_back(input_of(0, {request_with(dialect, "ClientSoftwareName", "kcat")}));
  }
  for (const Dialect dialect : dialects_of(schema_of(Api::sasl_authenticate))) {
    const auto authenticate = [&](const std::string& bytes) {
      return request_with(dialect, "AuthBytes", bytes);
    };
    inputs.push_back(input_of(0, {handshake(1, "PLAIN"), authenticate(plain), heartbeat}));
    inputs.push_back(input_of(0, {handshake(1, "SCRAM-SHA-256"), authenticate("n,,n=app-prod-acme,r=abc"),
                                  authenticate("c=biws,r=abc,p=" + std::string(43, 'A') + '='), heartbeat}));
  }
  return inputs;
}

void run(std::string_view input) {
  const unsigned choice = take_choice(input);
  const bool has_own_lengths = choice % 2 == 1;
  std::string bytes;
  for (const std::string_view part : parts_of(input))
    bytes += has_own_lengths ? std::string(part) : framed(part);

  StandInHost host(policy_with_token());
  ClientSession client_session(host);
  Output to_client;
  Output to_broker;
  const size_t piece_size = choice / 2 % 2 == 1 ? 3 : bytes.size();
  for (size_t used = 0, arrived = 0;;) {
    std::string_view unread = std::string_view(bytes).substr(used, arrived - used);
    const Step next = client_session.feed(Peer::client, unread, {to_client, to_broker});
    used = arrived - unread.size();
    if (const auto* work = std::get_if<step::Work>(&next)) {
      work->run();
    } else if (std::holds_alternative<step::NeedBytes>(next) && arrived < bytes.size()) {
      arrived = std::min(bytes.size(), arrived + piece_size);
    } else if (!std::holds_alternative<step::Again>(next)) {
      break;
    }
  }
  const bool logged_in = client_session.authenticator().session() != nullptr;
  require(!logged_in || contains(bytes, token), "a login succeeded without the token");
  require(logged_in || to_broker.empty(), "a request reached the broker before any login");
}

}  // namespace tenantry::fuzz
