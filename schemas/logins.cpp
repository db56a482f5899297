#include "schemas/logins.h"

#include <algorithm>

#include "base/crypto.h"
#include "config/document/report.h"
#include "schemas/answer.h"
#include "tenancy/login/sasl_text.h"

namespace tenantry::schemas {
namespace {

using namespace std::chrono_literals;

struct SaslMessage {
  std::string_view mechanism;
  std::string text;
};

/// The SASL message that says what the header does.
std::optional<SaslMessage> read_authorization(std::string_view header) {
  const std::string scheme = lower_case(sasl::take_field(header, ' '));
  header.remove_prefix(std::min(header.find_first_not_of(' '), header.size()));
  if (scheme == "bearer")
    return SaslMessage{sasl::oauthbearer, "n,,\1auth=Bearer " + std::string(header) + "\1\1"};
  std::optional<std::string> pair = scheme == "basic" ? crypto::from_base64(header) : std::nullopt;
  if (!pair || pair->find(':') == std::string::npos) return std::nullopt;
  (*pair)[pair->find(':')] = '\0';
  return SaslMessage{sasl::plain, '\0' + *pair};
}

template <typename Outcome>
Outcome widen(std::variant<HttpReply, HttpJob> made) {
  return std::visit([](auto& one) { return Outcome(std::move(one)); }, made);
}

HttpReply try_later() {
  return error_in_form(Code::unavailable, "The login cannot be checked now. Try again.");
}

}  // namespace

HttpReply Logins::fail(std::string_view login, const std::string& address, const std::string& reason,
                       bool is_subject) {
  ++failures_;
  // A login that is not known may be a token typed in the wrong place.
  if (!is_subject && data_plane_.authorities().policy->find_client_or_user(login) == nullptr) login = {};
  data_plane_.audit_log().audit({.event = "login_failed",
                                 .login = login,
                                 .address = address,
                                 .api = "schema registry",
                                 .reason = reason,
                                 .tenant_reason = reason});
  return error_in_form(Code::unauthorized, "Unauthorized");
}

std::variant<HttpReply, HttpJob> Logins::conclude(SaslStep step, const std::string& address,
                                                  int64_t failures_per_minute, const Admit& admit) {
  if (step.undecided) return try_later();
  const bool has_proved = step.state == SaslStep::State::done;
  const std::shared_ptr<const Policy> policy = data_plane_.authorities().policy;
  const Client* client = policy->find_client_or_user(step.credential.login);
  if (!data_plane_.quotas().logins.may_answer(address, client != nullptr ? client->login() : "", has_proved,
                                              failures_per_minute, Clock::now()))
    return error_in_form(Code::too_many, "This address is over its limit of failed logins.");
  if (has_proved) return admit(std::move(step.credential));
  HttpReply reply = fail(step.credential.login, address, step.reason, step.has_subject);
  return step.may_be_told ? error_in_form(Code::unauthorized, "Unauthorized: " + step.reason) : reply;
}

HttpOutcome Logins::by_certificate(const HttpRequest& request, const TlsConfig& settings,
                                   const Admit& admit) {
  const PeerCertificate certificate(request.tls);
  const std::vector<std::string> names = certificate.names(settings.login_from);
  if (names.empty())
    return fail("", request.address,
                "its certificate has no name of the kinds in login_from, or several common names");
  const std::shared_ptr<const Policy> policy = data_plane_.authorities().policy;
  const auto known = std::ranges::find_if(
      names, [&](const std::string& name) { return policy->find_client(name) != nullptr; });
  return widen<HttpOutcome>(admit({.login = known != names.end() ? *known : names.front(),
                                   .expires = certificate.expiry(),
                                   .is_assumed = true}));
}

HttpOutcome Logins::identify(const HttpRequest& request, const Config& config,
                             const std::optional<TlsContext>& tls, const Admit& admit) {
  const SchemaRegistryConfig& settings = *config.schema_registry;
  const bool needs_certificate = tls && !settings.tls->authorities.empty();
  // The connection may be older than a reload.
  const PeerCertificate certificate(request.tls);
  if ((tls && request.tls == nullptr) ||
      (needs_certificate && !certificate.was_checked_by(*tls) && !certificate.is_trusted_by(*tls)))
    return fail("", request.address, "its connection does not meet the port's new TLS settings");
  if (!settings.fixed_client.empty())
    return widen<HttpOutcome>(admit({.login = settings.fixed_client, .is_assumed = true}));
  if (request.authorization.empty()) {
    if (needs_certificate) return by_certificate(request, *settings.tls, admit);
    return error_in_form(Code::unauthorized, "Give the login and token by Basic, or a JWT by Bearer.");
  }

  std::optional<SaslMessage> message = read_authorization(request.authorization);
  const std::shared_ptr<SaslServer> server =
      message ? make_sasl_server(message->mechanism, data_plane_.authorities()) : nullptr;
  if (!server)
    return fail("", request.address, "its Authorization is malformed, or of a kind that is not offered");
  const auto check = [this, server, admit, text = message->text, address = request.address,
                      limit = config.limits.failed_logins_per_minute] {
    return conclude(server->step(text, std::chrono::system_clock::now()), address, limit, admit);
  };
  if (!server->is_slow(message->text)) return widen<HttpOutcome>(check());

  JobPool* pool = message->mechanism == sasl::plain ? &passwords_ : &jwts_;
  const auto start = [this, pool, check, address = request.address](const Respond& respond) {
    const auto work = [check, respond, fail_at = Clock::now() + 100ms] {
      std::variant<HttpReply, HttpJob> made = check();
      // The time that a password takes to check would show its login to exist.
      if (HttpReply* reply = std::get_if<HttpReply>(&made)) reply->not_before = fail_at;
      respond(widen<WaitOutcome>(std::move(made)));
    };
    if (!pool->submit(address, {work, alive_})) respond(try_later());
  };
  return HttpWait{start, 10s, try_later()};
}

void Logins::stop() {
  passwords_.stop();
  jwts_.stop();
}

}  // namespace tenantry::schemas
