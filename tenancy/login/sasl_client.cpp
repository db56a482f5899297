#include "tenancy/login/sasl_client.h"

#include "base/text.h"
#include "tenancy/login/sasl_text.h"
#include "tenancy/login/scram_client.h"

namespace tenantry {
namespace {

// PLAIN and OAUTHBEARER: one message, to which an empty reply means yes.
class OneMessageClient final : public SaslClient {
 public:
  explicit OneMessageClient(std::string message) : message_(std::move(message)) {}

  std::string first_message() override { return message_; }

  std::optional<std::string> next_message(std::string_view from_broker) override {
    if (!from_broker.empty()) throw SaslError("the broker refused the login: " + printable(from_broker));
    return std::nullopt;
  }

 private:
  std::string message_;
};

class OneMessageAccount final : public SaslAccount {
 public:
  explicit OneMessageAccount(std::string message) : message_(std::move(message)) {}

  std::unique_ptr<SaslClient> start_login() const override {
    return std::make_unique<OneMessageClient>(message_);
  }

 private:
  std::string message_;
};

/// It has no authorization id: the broker takes the principal from the token.
std::string bearer_message(std::string_view token, const SaslExtensions& extensions) {
  std::string message = "n,,\1auth=Bearer " + std::string(token) + '\1';
  for (const auto& [key, value] : extensions) message.append(key).append("=").append(value).append("\1");
  return message + '\1';
}

}  // namespace

std::unique_ptr<SaslClient> start_bearer_login(std::string_view token, const SaslExtensions& extensions) {
  return std::make_unique<OneMessageClient>(bearer_message(token, extensions));
}

std::shared_ptr<const SaslAccount> make_sasl_account(std::string_view mechanism, std::string username,
                                                     std::string secret, const SaslExtensions& extensions) {
  if (const auto hash = sasl::scram_hash_of(mechanism)) {
    return make_scram_account(*hash, std::move(username), std::move(secret), sasl::random_nonce);
  }
  if (mechanism == sasl::plain) return std::make_shared<OneMessageAccount>('\0' + username + '\0' + secret);
  if (mechanism == sasl::oauthbearer)
    return std::make_shared<OneMessageAccount>(bearer_message(secret, extensions));
  return nullptr;
}

}  // namespace tenantry
