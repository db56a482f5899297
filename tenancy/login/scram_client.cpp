#include "tenancy/login/scram_client.h"

#include <fmt/core.h>

#include <charconv>
#include <mutex>

#include "base/text.h"
#include "tenancy/login/sasl_text.h"
#include "tenancy/scram_keys.h"

namespace tenantry {
namespace {

// Kafka's own bounds. Fewer would make our proof cheap to attack, and more would let a peer hold a thread.
constexpr int min_iterations = 4096;
constexpr int max_iterations = 16384;

int parse_iterations(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < min_iterations ||
      count > max_iterations) {
    throw SaslError(fmt::format("the broker asks for {} SCRAM iterations, not {} to {}", printable(text),
                                min_iterations, max_iterations));
  }
  return count;
}

class ScramAccount final : public SaslAccount, public std::enable_shared_from_this<ScramAccount> {
 public:
  ScramAccount(Hash hash, std::string username, std::string password, std::function<std::string()> make_nonce)
      : hash_(hash),
        username_(std::move(username)),
        password_(std::move(password)),
        make_nonce_(std::move(make_nonce)) {}

  std::unique_ptr<SaslClient> start_login() const override;

  Hash hash() const { return hash_; }

  scram::PasswordKeys keys_for(const std::string& salt, int iterations) const {
    const std::scoped_lock lock(mutex_);
    if (salt != salt_ || iterations != iterations_) {
      keys_ = scram::derive_keys(hash_, password_, salt, iterations);
      salt_ = salt;
      iterations_ = iterations;
    }
    return keys_;
  }

 private:
  Hash hash_;
  std::string username_;
  std::string password_;
  std::function<std::string()> make_nonce_;

  // Every broker of a cluster sends the same salt, so the last keys are all that is worth keeping.
  mutable std::mutex mutex_;
  mutable std::string salt_;
  mutable int iterations_ = 0;
  mutable scram::PasswordKeys keys_;
};

class ScramClient final : public SaslClient {
 public:
  ScramClient(std::shared_ptr<const ScramAccount> account, std::string_view username, std::string nonce)
      : account_(std::move(account)),
        nonce_(std::move(nonce)),
        first_bare_(fmt::format("n={},r={}", sasl::escape_name(username), nonce_)) {}

  std::string first_message() override { return "n,," + first_bare_; }

  std::optional<std::string> next_message(std::string_view from_broker) override {
    if (from_broker.starts_with("e=")) {
      throw SaslError("the broker refused the SCRAM login: " + printable(from_broker.substr(2)));
    }
    if (!expected_signature_) return answer_challenge(from_broker);
    const auto signature = sasl::take_attribute(from_broker, 'v');
    if (!signature || !crypto::same_secret(*signature, *expected_signature_)) {
      throw SaslError("the broker's SCRAM signature does not prove that it knows the password");
    }
    return std::nullopt;
  }

 private:
  std::string answer_challenge(std::string_view challenge) {
    std::string_view rest = challenge;
    const auto nonce = sasl::take_attribute(rest, 'r');
    const auto salt_text = sasl::take_attribute(rest, 's');
    const auto iterations = sasl::take_attribute(rest, 'i');
    const auto salt = salt_text ? crypto::from_base64(*salt_text) : std::nullopt;
    if (!nonce || !salt || !iterations) throw SaslError("the broker's SCRAM challenge is malformed");
    if (!nonce->starts_with(nonce_) || *nonce == nonce_) {
      throw SaslError("the broker's SCRAM nonce does not extend ours");
    }

    const Hash hash = account_->hash();
    const scram::PasswordKeys keys = account_->keys_for(*salt, parse_iterations(*iterations));
    const std::string answer = fmt::format("c=biws,r={}", *nonce);  // biws is "n,," in Base64
    const std::string exchange = fmt::format("{},{},{}", first_bare_, challenge, answer);
    expected_signature_ = crypto::to_base64(scram::server_signature(hash, keys.kept, exchange));
    return answer + ",p=" + crypto::to_base64(scram::mask(hash, keys.kept, exchange, keys.client_key));
  }

  std::shared_ptr<const ScramAccount> account_;
  std::string nonce_;
  std::string first_bare_;
  std::optional<std::string> expected_signature_;
};

std::unique_ptr<SaslClient> ScramAccount::start_login() const {
  return std::make_unique<ScramClient>(shared_from_this(), username_, make_nonce_());
}

}  // namespace

std::shared_ptr<const SaslAccount> make_scram_account(Hash hash, std::string username, std::string password,
                                                      std::function<std::string()> make_nonce) {
  return std::make_shared<ScramAccount>(hash, std::move(username), std::move(password),
                                        std::move(make_nonce));
}

}  // namespace tenantry
