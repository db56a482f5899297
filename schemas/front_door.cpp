#include "schemas/front_door.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "schemas/http_registry.h"
#include "tenancy/limit_layers.h"

namespace tenantry::schemas {
namespace {

using namespace std::chrono_literals;
using Result = Answer::Result;

/// A request that its quota would hold for longer is refused, and costs nothing.
constexpr auto longest_hold = 2s;
constexpr size_t most_under_way = 64;
/// A body counts as one more request for each of these.
constexpr size_t bytes_per_place = size_t{128} << 10U;

constexpr HttpServer::Shape shape{.name = "schema-port",
                                  .jobs = {.name = "schema-request",
                                           .threads = 16,
                                           .running_per_key = 4,
                                           .queued_per_key = most_under_way,
                                           .queued = 512},
                                  .urgent_jobs = {.name = "unused", .threads = 0},
                                  .idle_connections = 1024,
                                  .error = [](Status status, std::string_view message) {
                                    return error_in_form(static_cast<Code>(status), message);
                                  }};

}  // namespace

FrontDoor::FrontDoor(DataPlane& data_plane, const std::shared_ptr<const Config>& config)
    : data_plane_(data_plane), logins_(data_plane) {
  if (counts_clients(*config)) usage_ = &data_plane.traffic_counters().add_worker();
  follow(config);
  const SchemaRegistryConfig& settings = *config->schema_registry;
  server_ = std::make_unique<HttpServer>(
      shape, settings.bind, backend()->tls,
      HttpServer::Handlers{.api = [this](const HttpRequest& request) { return serve(request); }});
  spdlog::info("schema registry on {}://{}", settings.tls ? "https" : "http", settings.bind.text());
}

void FrontDoor::stop() {
  stopping_ = true;
  std::unique_lock lock(mutex_);
  std::unique_ptr<HttpServer> server = std::move(server_);
  lock.unlock();
  server.reset();
  logins_.stop();
}

std::shared_ptr<const FrontDoor::Backend> FrontDoor::backend() const {
  const std::lock_guard lock(mutex_);
  return backend_;
}

void FrontDoor::follow(const std::shared_ptr<const Config>& config) {
  const std::shared_ptr<const Backend> before = backend();
  const SchemaRegistryConfig& settings = *config->schema_registry;
  auto next = std::make_shared<Backend>(before ? *before : Backend{});
  next->config = config;
  if (!before || before->config->schema_registry != settings) {
    next->tls = settings.tls ? std::optional(TlsContext(*settings.tls, TlsSide::listener)) : std::nullopt;
    next->registry = std::make_shared<HttpRegistry>(settings, [this] { return stopping_.load(); });
    next->sources = std::make_shared<SourceCache>();
  }
  const std::lock_guard lock(mutex_);
  if (server_) server_->set_tls(next->tls);
  backend_ = std::move(next);
  std::erase_if(traffic_.requests, [&](const auto& entry) {
    return config->policy->find_namespace(entry.first.first) == nullptr;
  });
}

SchemaTraffic FrontDoor::traffic() const {
  const std::lock_guard lock(mutex_);
  SchemaTraffic counted = traffic_;
  counted.failed_logins = logins_.failures();
  return counted;
}

HttpOutcome FrontDoor::serve(const HttpRequest& request) {
  // Until then, live changes that take access away may be unread.
  if (!data_plane_.is_listening())
    return error_in_form(Code::unavailable, "The proxy is starting. Try again.");
  const std::shared_ptr<const Backend> now = backend();
  return logins_.identify(request, *now->config, now->tls,
                          [this, address = request.address, size = request.body.size(),
                           id = id_looked_up(request)](Credential credential) {
                            credential.address = parse_network(address).value_or(Network{});
                            return admit(credential, address, size, id);
                          });
}

std::variant<Principal, HttpReply> FrontDoor::find_principal(const Credential& credential,
                                                             const std::string& address) {
  const auto fail = [&](const std::string& reason) {
    return logins_.fail(credential.login, address, reason, credential.jwt || credential.is_assumed);
  };
  AuthenticatedOrReason result = authenticate(credential, data_plane_.authorities());
  if (const std::string* reason = std::get_if<std::string>(&result)) return fail(*reason);
  auto& [principal, expires] = std::get<Authenticated>(result);
  if (expires && *expires <= std::chrono::system_clock::now()) return fail("its login has expired");
  const Restriction* suspension = principal.suspension();
  if (suspension == nullptr) {
    if (credential.token && !credential.is_team_user && counts_clients(*backend()->config))
      data_plane_.token_activity().hold({principal.client().login(), *credential.token});
    return std::move(principal);
  }
  const std::string told = describe_suspension(*suspension);
  const Answer refusal{
      .reply = error_in_form(Code::denied, told),
      .result = Result::refused,
      .api = "schema registry",
      .cause = {.message = "its home is suspended", .reason = told, .tenant = suspension->tenant}};
  record(principal, address, refusal);
  return refusal.reply;
}

FrontDoor::Ticket FrontDoor::enter(const std::string& home, size_t body_size) {
  const size_t places = 1 + body_size / bytes_per_place;
  std::unique_lock lock(mutex_);
  auto& entry = *under_way_.try_emplace(home).first;
  if (entry.second + places > most_under_way) return nullptr;
  entry.second += places;
  all_under_way_ += places;
  lock.unlock();  // the deleter runs at once if the ticket cannot be allocated
  return {&entry, [this, places](auto* counted) {
            const std::lock_guard relock(mutex_);
            counted->second -= places;
            all_under_way_ -= places;
            if (counted->second == 0) under_way_.erase(under_way_.find(counted->first));
          }};
}

bool FrontDoor::has_threads_for(const std::string& home) const {
  const std::lock_guard lock(mutex_);
  return all_under_way_ <= shape.jobs.threads && under_way_.at(home) <= shape.jobs.running_per_key;
}

std::variant<HttpReply, HttpJob> FrontDoor::admit(const Credential& credential, const std::string& address,
                                                  size_t body_size, std::optional<int64_t> id) {
  std::variant<Principal, HttpReply> found = find_principal(credential, address);
  if (HttpReply* refusal = std::get_if<HttpReply>(&found)) return std::move(*refusal);
  const Principal& principal = std::get<Principal>(found);
  const Clock::time_point now = Clock::now();
  const QuotaAccounts accounts = data_plane_.quotas().quota_accounts_of(principal, now);
  const Clock::duration hold = accounts.delay(principal, QuotaType::request, now);
  const std::string home = principal.home().id();
  const Ticket ticket = hold <= longest_hold ? enter(home, body_size) : nullptr;
  if (!ticket) {
    const Answer refusal{
        error_in_form(Code::too_many,
                      hold > longest_hold
                          ? "The quota requests_per_second is used up."
                          : fmt::format("A namespace may have {} requests under way.", most_under_way)),
        Result::throttled};
    record(principal, address, refusal);
    return refusal.reply;
  }
  accounts.spend(principal, QuotaType::request, 1, now);
  if (usage_ != nullptr) {
    const std::lock_guard lock(mutex_);
    usage_->of_client(accounts.by_scope.front()->key)->requests.add();
  }
  const std::shared_ptr<const Backend> chosen = backend();
  const auto job = std::make_shared<Job>(Job{ticket, chosen, RegistryCalls(*chosen->registry, now + hold)});
  // The registry then works while a thread wakes, and on both calls at once.
  if (id && hold <= Clock::duration::zero() && !chosen->config->schema_registry->is_gateway &&
      has_threads_for(home))
    start_look_up(*id, home, job->calls, *chosen->sources);
  return HttpJob{
      .queue = home,
      .run = [this, credential, job](const HttpRequest& request) { return run(credential, request, *job); },
      .not_before = now + hold};
}

HttpReply FrontDoor::run(const Credential& credential, const HttpRequest& request, Job& job) {
  // It may have lost a right while it waited.
  std::variant<Principal, HttpReply> found = find_principal(credential, request.address);
  if (HttpReply* refusal = std::get_if<HttpReply>(&found)) return std::move(*refusal);
  const Principal& principal = std::get<Principal>(found);
  Answer made = job.backend->config->schema_registry->is_gateway
                    ? pass_to_gateway(request, job.calls)
                    : answer(principal, request, job.calls, *job.backend->sources);
  record(principal, request.address, made);
  if (job.calls.count() > 0) {
    const std::lock_guard lock(mutex_);
    traffic_.is_up = made.result != Result::failed;
  }
  return std::move(made.reply);
}

void FrontDoor::record(const Principal& principal, const std::string& address, const Answer& made) {
  const std::string home = principal.home().id();
  const std::string login = principal.client().login();
  AuditLog& log = data_plane_.audit_log();
  AuditEvent event{"schema_change", login, address, home, made.api, made.name};
  if (made.has_changed) log.audit(event);
  if (made.result == Result::refused) {
    const std::string status = std::to_string(static_cast<int>(made.reply.status));
    event.event = "refusal";
    event.error = status;
    event.reason = made.cause.reason;
    event.tenant_reason = made.cause.reason_for(principal.client().tenant);
    log.audit(event);
  }
  if (made.result == Result::failed && log.may_log("schema registry", home))
    spdlog::warn("the schema registry failed a request of {}: {}", home, made.cause.reason);
  const std::lock_guard lock(mutex_);
  ++traffic_.requests[{home, result_names.at(static_cast<size_t>(made.result))}];
}

}  // namespace tenantry::schemas
