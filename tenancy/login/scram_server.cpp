#include "tenancy/login/scram_server.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tenancy/login/sasl_text.h"
#include "tenancy/login/token_check.h"
#include "tenancy/name_syntax.h"
#include "tenancy/scram_keys.h"

namespace tenantry {
namespace {

// Anyone can work out a salt, so an unknown login gets the one that it would have if it existed.
std::string salt_of(const Policy& policy, const std::string& login) {
  if (const Client* client = policy.find_client(login)) return scram::salt_for(client->login());
  const bool is_bare_name = is_valid_part(login) && std::count(login.begin(), login.end(), '-') < 2;
  if (!is_bare_name) return scram::salt_for(login);
  const SharedSpec& spec = policy.spec();
  return scram::salt_for(fmt::format("{}-{}-{}", login, spec.default_vertical, spec.default_tenant));
}

bool is_nonce(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; });
}

class ScramServer final : public SaslServer {
 public:
  ScramServer(Hash hash, std::shared_ptr<const Policy> policy, std::string nonce)
      : hash_(hash), policy_(std::move(policy)), server_nonce_(std::move(nonce)) {}

  SaslStep step(std::string_view message, WallTime now) override {
    switch (std::exchange(awaiting_, Awaiting::nothing)) {
      case Awaiting::first: return on_first(message);
      case Awaiting::proof: return on_proof(message, now);
      case Awaiting::nothing: break;
    }
    return failed_login(login_, "a SCRAM message after the login ended");
  }

  bool is_slow(std::string_view /*message*/) const override { return true; }

 private:
  enum class Awaiting : uint8_t { first, proof, nothing };

  SaslStep on_first(std::string_view message) {
    std::string_view rest = message;
    const auto authzid = sasl::take_gs2_header(rest);
    if (!authzid) {
      return failed_login(
          {}, message.starts_with("p=") ? "SCRAM channel binding is not offered" : "malformed SCRAM header");
    }
    const std::string_view bare = rest;
    const auto name = sasl::take_attribute(rest, 'n');
    const auto nonce = sasl::take_attribute(rest, 'r');  // extensions follow; Kafka too ignores unknown ones
    const auto login = name ? sasl::unescape_name(*name) : std::nullopt;
    if (!login || !nonce || !is_nonce(*nonce)) return failed_login({}, "malformed first SCRAM message");
    login_ = *login;
    if (!authzid->empty() && *authzid != login_) {
      return failed_login(login_, "the authorization id is not the login");
    }

    password_ = find_password(*policy_, login_, hash_);
    SaslStep step;
    step.state = SaslStep::State::more;
    step.reply =
        fmt::format("r={}{},s={},i={}", *nonce, server_nonce_,
                    crypto::to_base64(password_ != nullptr ? password_->salt : salt_of(*policy_, login_)),
                    password_ != nullptr ? password_->iterations : scram::iterations);
    binding_ = crypto::to_base64(message.substr(0, message.size() - bare.size()));
    client_nonce_ = *nonce;
    exchange_ = fmt::format("{},{},", bare, step.reply);
    awaiting_ = Awaiting::proof;
    return step;
  }

  SaslStep on_proof(std::string_view message, WallTime now) {
    const size_t proof_at = message.rfind(",p=");
    if (proof_at == std::string_view::npos) return failed_login(login_, "the SCRAM proof is missing");
    const auto proof = crypto::from_base64(message.substr(proof_at + 3));
    if (!proof || proof->size() != crypto::size_of(hash_))
      return failed_login(login_, "malformed SCRAM proof");

    std::string_view rest = message.substr(0, proof_at);
    exchange_ += rest;
    if (sasl::take_attribute(rest, 'c') != binding_) return failed_login(login_, "the SCRAM header changed");
    // librdkafka before 2.6.1 puts its own nonce once more in front.
    const auto nonce = sasl::take_attribute(rest, 'r');
    const std::string expected = client_nonce_ + server_nonce_;
    if (nonce != expected && nonce != client_nonce_ + expected)
      return failed_login(login_, "wrong SCRAM nonce");

    const auto claimed_key = [&](const ScramKeys& keys) {
      return crypto::digest(hash_, scram::mask(hash_, keys, exchange_, *proof));
    };
    ScramKeys proven;
    SaslStep step;
    if (password_ != nullptr) {
      proven = {password_->stored_key, password_->server_key};
      step = check_password(login_, *password_, claimed_key(proven));
    } else {
      step = check_tokens(*policy_, login_, now, [&](const Token& token) {
        const ScramKeys& keys = token.scram_keys(hash_);
        const bool matches = crypto::same_secret(claimed_key(keys), keys.stored_key);
        if (matches) proven = keys;
        return matches;
      });
    }
    if (step.state == SaslStep::State::done) {
      step.reply = "v=" + crypto::to_base64(scram::server_signature(hash_, proven, exchange_));
    }
    return step;
  }

  Hash hash_;
  std::shared_ptr<const Policy> policy_;
  std::string server_nonce_;
  Awaiting awaiting_ = Awaiting::first;
  std::string login_;
  const ScramCredential* password_ = nullptr;  // for a team's user
  std::string binding_;
  std::string client_nonce_;
  std::string exchange_;  // the RFC's AuthMessage, so far
};

}  // namespace

std::unique_ptr<SaslServer> make_scram_server(Hash hash, std::shared_ptr<const Policy> policy,
                                              std::string nonce) {
  return std::make_unique<ScramServer>(hash, std::move(policy), std::move(nonce));
}

}  // namespace tenantry
