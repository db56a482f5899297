#include "tenancy/access/team.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "base/crypto.h"
#include "base/json.h"
#include "base/text.h"

namespace tenantry {
namespace {

std::string login_suffix_of(std::string_view home) {
  const size_t slash = home.find('/');
  return fmt::format("-{}-{}", home.substr(slash + 1), home.substr(0, slash));
}

std::string bytes_member(const Json& object, const char* key) {
  std::optional<std::string> bytes = crypto::from_base64(text_member(object, key));
  if (!bytes) throw std::invalid_argument(fmt::format(R"("{}" is not Base64)", key));
  return std::move(*bytes);
}

template <typename Number>
Number number_member(const Json& object, const char* key) {
  const std::string text = text_member(object, key);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size())
    throw std::invalid_argument(fmt::format(R"("{}" is not a number)", key));
  return number;
}

}  // namespace

std::string user_name_in(std::string_view home, std::string_view user) {
  const std::string suffix = login_suffix_of(home);
  if (user.ends_with(suffix)) user.remove_suffix(suffix.size());
  return std::string(user);
}

std::string user_login_in(std::string_view home, std::string_view user) {
  return user_name_in(home, user) + login_suffix_of(home);
}

std::string find_credential_fault(const ScramCredential& credential) {
  // Kafka's bounds.
  constexpr int32_t fewest_iterations = 4096;
  constexpr int32_t most_iterations = 16384;
  constexpr size_t longest_salt = 128;
  if (credential.iterations < fewest_iterations || credential.iterations > most_iterations)
    return fmt::format("The iterations must be from {} to {}.", fewest_iterations, most_iterations);
  if (credential.salt.empty() || credential.salt.size() > longest_salt)
    return fmt::format("The salt must have 1 to {} bytes.", longest_salt);
  const size_t size = crypto::size_of(credential.hash);
  if (credential.stored_key.size() != size || credential.server_key.size() != size)
    return fmt::format("The keys must have {} bytes.", size);
  return find_text_fault("user", credential.user);
}

std::string find_quota_fault(const ClientQuota& quota) {
  const bool is_bytes = quota.key == "producer_byte_rate" || quota.key == "consumer_byte_rate";
  if (!is_bytes && quota.key != "request_percentage" && quota.key != "controller_mutation_rate")
    return fmt::format("There is no client quota {}.", printable(quota.key));
  if (!std::isfinite(quota.value) || quota.value <= 0) return fmt::format("{} must be above 0.", quota.key);
  if (is_bytes && (quota.value != std::floor(quota.value) || quota.value > static_cast<double>(INT64_MAX)))
    return fmt::format("{} must be a whole number of 64 bits.", quota.key);
  return quota.user.empty() ? "" : find_text_fault("user", quota.user);
}

std::string_view mechanism_of(Hash hash) {
  return hash == Hash::sha256 ? "SCRAM-SHA-256" : "SCRAM-SHA-512";
}

// Every member is text, so that a policy file can hold the same object.

Json json_of(const ScramCredential& credential) {
  return {{"user", credential.user},
          {"mechanism", mechanism_of(credential.hash)},
          {"iterations", std::to_string(credential.iterations)},
          {"salt", crypto::to_base64(credential.salt)},
          {"stored_key", crypto::to_base64(credential.stored_key)},
          {"server_key", crypto::to_base64(credential.server_key)}};
}

Json json_of(const ClientQuota& quota) {
  return {{"user", quota.user}, {"key", quota.key}, {"value", fmt::format("{}", quota.value)}};
}

ScramCredential credential_from(const Json& object) {
  const std::string mechanism = text_member(object, "mechanism");
  const Hash hash = mechanism == mechanism_of(Hash::sha256) ? Hash::sha256 : Hash::sha512;
  if (mechanism != mechanism_of(hash))
    throw std::invalid_argument("the mechanism is not SCRAM-SHA-256 or 512");
  ScramCredential credential{text_member(object, "user"),
                             hash,
                             number_member<int32_t>(object, "iterations"),
                             bytes_member(object, "salt"),
                             bytes_member(object, "stored_key"),
                             bytes_member(object, "server_key")};
  if (const std::string fault = find_credential_fault(credential); !fault.empty())
    throw std::invalid_argument(fault);
  return credential;
}

ClientQuota client_quota_from(const Json& object) {
  ClientQuota quota{text_member(object, "user"), text_member(object, "key"),
                    number_member<double>(object, "value")};
  if (const std::string fault = find_quota_fault(quota); !fault.empty()) throw std::invalid_argument(fault);
  return quota;
}

}  // namespace tenantry
