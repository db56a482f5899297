#include "control/api/api.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/json_limits.h"
#include "config/document/report.h"
#include "control/api/handlers.h"
#include "control/api/revocation.h"

namespace tenantry {
namespace {

using namespace api;
using enum OperatorRole;

struct Route {
  std::string_view method;
  std::string_view path;  // after /api/v1/; a * takes any one part
  OperatorRole role;
  Json (*handler)(Call&);
  std::string_view parameters{};  // with a space after each
  Status success = Status::ok;
};

constexpr std::string_view paged = "limit after q ";

// clang-format off
constexpr Route routes[] = {
  {"GET",    "whoami",                viewer,          who_am_i},
  {"GET",    "clusters",              viewer,          list_clusters, paged},
  {"GET",    "failover",              viewer,          list_failovers, paged},
  {"PUT",    "failover",              admin,           pin_failover},
  {"DELETE", "failover",              admin,           unpin_failover},
  {"GET",    "explain",               viewer,          explain_name, "login name subject "},
  {"GET",    "refusals",              viewer,          list_refusals, paged},
  {"GET",    "policy",                admin,           export_all},
  {"POST",   "policy/plan",           viewer,          plan_policy},
  {"GET",    "policy/drift",          viewer,          list_drift, paged},
  {"GET",    "namespaces",            viewer,          list_namespaces, paged},
  {"GET",    "namespace-ids",         viewer,          list_namespace_ids},
  {"POST",   "namespaces",            namespace_admin, create_namespace, "", Status::created},
  {"GET",    "namespaces/*/*",        viewer,          show_namespace},
  {"PATCH",  "namespaces/*/*",        namespace_admin, change_namespace},
  {"DELETE", "namespaces/*/*",        namespace_admin, delete_namespace, "release dry_run "},
  {"GET",    "namespaces/*/*/traffic", viewer,         show_traffic},
  {"GET",    "defaults",              viewer,          show_defaults},
  {"PATCH",  "defaults",              admin,           change_defaults},
  {"DELETE", "defaults",              admin,           reset_defaults},
  {"GET",    "tenants",               viewer,          list_tenants, paged},
  {"GET",    "tenants/*",             viewer,          show_tenant},
  {"PATCH",  "tenants/*",             namespace_admin, change_tenant},
  {"DELETE", "tenants/*",             admin,           delete_tenant, "purge dry_run "},
  {"GET",    "top",                   viewer,          show_top, "by limit "},
  {"GET",    "quotas",                viewer,          list_quotas, paged},
  {"GET",    "usage",                 viewer,          show_usage, "by from to tenant namespace "},
  {"GET",    "restrictions",          viewer,          list_restrictions, paged},
  {"POST",   "suspend",               namespace_admin, suspend_target},
  {"POST",   "throttle",              namespace_admin, throttle_target},
  {"POST",   "resume",                namespace_admin, resume_target},
  {"GET",    "listing",               viewer,          show_listing},
  {"PUT",    "listing",               admin,           set_listing},
  {"DELETE", "listing",               admin,           reset_listing},
  {"GET",    "ontologies",            viewer,          list_ontologies, paged},
  {"POST",   "ontologies",            namespace_admin, create_ontology, "", Status::created},
  {"DELETE", "ontologies/*/*/*",      namespace_admin, delete_ontology},
  {"GET",    "clients",               viewer,          list_clients, paged},
  {"POST",   "clients",               admin,           create_client, "", Status::created},
  {"GET",    "clients/*",             viewer,          show_client},
  {"PATCH",  "clients/*",             admin,           change_client},
  {"DELETE", "clients/*",             admin,           delete_client},
  {"GET",    "clients/*/config",      viewer,          show_connection_settings},
  {"GET",    "clients/*/rights",      viewer,          show_rights, "target "},
  {"GET",    "clients/*/tokens",      viewer,          list_tokens, paged},
  {"POST",   "clients/*/tokens",      admin,           issue_token, "", Status::created},
  {"DELETE", "clients/*/tokens/*",    admin,           revoke_token},
  {"GET",    "grants",                viewer,          list_grants, "limit after q login "},
  {"POST",   "grants",                admin,           add_grant, "", Status::created},
  {"PUT",    "grants",                admin,           set_grant},
  {"DELETE", "grants",                admin,           remove_grant, "login target "},
  {"GET",    "acls",                  viewer,          list_acls, "limit after q namespace "},
  {"DELETE", "acls",                  admin,           delete_allows, "namespace principal "},
  {"GET",    "topics",                viewer,          list_topics, "limit after q namespace "},
  {"POST",   "topics",                topic_admin,     post_topic, "", Status::created},
  {"GET",    "topics/*/*/*",          viewer,          show_topic},
  {"PATCH",  "topics/*/*/*",          topic_admin,     patch_topic},
  {"DELETE", "topics/*/*/*",          topic_admin,     remove_topic},
  {"GET",    "topics/*/*/*/settings", viewer,          show_topic_settings},
  {"PATCH",  "topics/*/*/*/settings", topic_admin,     change_topic_settings, "dry_run "},
  {"POST",   "topics/*/*/*/forget",   topic_admin,     forget_record},
  {"POST",   "rescan",                topic_admin,     rescan_topics},
  {"GET",    "topics/*/*/*/access",   viewer,          list_access, paged},
  {"GET",    "topics/*/*/*/inspect",  viewer,          inspect_topic},
  {"GET",    "topics/*/*/*/schemas",  viewer,          list_topic_schemas, "version "},
  {"GET",    "topics/*/*/*/messages", namespace_admin, read_messages,
             "cluster partition from_offset to_offset from_time to_time text pattern newest limit encoding decode "},
  {"GET",    "groups",                viewer,          list_all_groups, "limit after q namespace "},
  {"GET",    "groups/*/*/*",          viewer,          inspect_group},
  {"DELETE", "groups/*/*/*",          topic_admin,     remove_group, "cluster dry_run "},
  {"POST",   "groups/*/*/*/reset",    topic_admin,     reset_group, "dry_run "},
};
// clang-format on

/// The arguments, if the path is the route's.
std::optional<std::vector<std::string>> match(const Route& route, const std::vector<std::string>& path) {
  const std::vector<std::string> pattern = parse_target(fmt::format("/api/v1/{}", route.path)).path;
  if (pattern.size() != path.size()) return std::nullopt;
  std::vector<std::string> arguments;
  for (size_t index = 0; index < path.size(); ++index) {
    if (pattern[index] == "*") {
      arguments.push_back(path[index]);
    } else if (pattern[index] != path[index]) {
      return std::nullopt;
    }
  }
  return arguments;
}

std::string_view path_of(const HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

const Route& find_route(const HttpRequest& request, Call& call) {
  std::vector<std::string_view> methods;
  for (const Route& route : routes) {
    std::optional<std::vector<std::string>> arguments = match(route, call.target.path);
    if (!arguments) continue;
    call.arguments = std::move(*arguments);
    if (route.method == request.method) return route;
    methods.push_back(route.method);
  }
  if (methods.empty()) throw ApiError(Status::not_found, "there is no route " + printable(path_of(request)));
  throw ApiError(Status::method_not_allowed, fmt::format("this route takes {}", fmt::join(methods, ", ")));
}

void read_input(const Route& route, const HttpRequest& request, Call& call) {
  for (const auto& [name, value] : call.target.query) {
    if (name.find(' ') != std::string::npos ||
        fmt::format(" {}", route.parameters).find(' ' + name + ' ') == std::string::npos) {
      bad_request("unknown parameter " + printable(name));
    }
  }
  // A value of two bytes takes fifty times that once it is parsed.
  constexpr size_t most_values = 50'000;
  if (find_json_excess(request.body, {.values = most_values}) != JsonExcess::none)
    bad_request(fmt::format("the body is not a JSON object of at most {} values", most_values));
  std::optional<Json> body = parse_object(request.body.empty() ? "{}" : request.body);
  if (!body) bad_request("the body is not a JSON object in UTF-8, of at most 16 levels and 10,000 keys");
  call.body = std::move(*body);
  if (route.method == "GET" || route.method == "DELETE") call.allow_only({});
}

/// The thing that a request names in its body, or else its path.
std::string subject_of(const HttpRequest& request, const Json& reply) {
  for (const char* key : {"cluster_name", "login", "id", "target"}) {
    if (reply.contains(key) && reply.at(key).is_string()) return reply.at(key).get<std::string>();
  }
  return std::string(path_of(request));
}

std::string_view token_in(const HttpRequest& request) {
  constexpr std::string_view scheme = "bearer ";
  if (lower_case(std::string_view(request.authorization).substr(0, scheme.size())) != scheme) {
    throw ApiError(Status::unauthorized, "give an operator's token, as `Authorization: Bearer TOKEN`");
  }
  return std::string_view(request.authorization).substr(scheme.size());
}

TokenDigest digest_in(const HttpRequest& request) {
  return Token::from_secret("", token_in(request)).digest();
}

const Operator* find_operator(const Config& config, const TokenDigest& digest) {
  const Operator* found = nullptr;
  for (const Operator& candidate : config.operators) {
    for (const Token& token : candidate.tokens) {
      const bool matches = CRYPTO_memcmp(token.digest().data(), digest.data(), digest.size()) == 0;
      if (matches && token.expires.value_or(WallTime::max()) > std::chrono::system_clock::now())
        found = &candidate;
    }
  }
  return found;
}

[[noreturn]] void refuse_token() {
  throw ApiError(Status::unauthorized, "the token is wrong, or has expired");
}

/// A reload that is refused still replaces the operators and the issuers, so such a port can come to have
/// some.
void refuse_if_exposed(const Config& config) {
  if (config.admin && config.admin->is_exposed && config.has_operators()) {
    throw ApiError(
        Status::unauthorized,
        R"(this port takes no token in the clear; give [admin] "tls", or set trust_network = true)");
  }
}

/// It runs on the port's own thread, so it parses only a small body.
bool is_urgent(const ApiServices& context, const std::shared_ptr<const EffectiveConfig>& effective,
               const Operator& who, const HttpRequest& request) {
  constexpr size_t largest_body = size_t{16} << 10U;
  if (request.method == "GET" || request.body.size() > largest_body) return false;
  try {
    Call call{context, effective, who, {}, parse_target(request.target)};
    const Route& route = find_route(request, call);
    read_input(route, request, call);
    return who.role >= route.role && is_revocation(route.handler, call);
  } catch (const ApiError&) {
    return false;  // its job says what is wrong
  }
}

bool is_peek(const HttpRequest& request) {
  const Route& peek = *std::ranges::find(routes, &read_messages, &Route::handler);
  return request.method == peek.method && match(peek, parse_target(request.target).path);
}

bool is_plan(const HttpRequest& request) {
  return request.method == "POST" && path_of(request) == "/api/v1/policy/plan";
}

bool is_change(const Route& route, const Call& call) {
  return route.method != "GET" && route.handler != plan_policy && call.parameter("dry_run") != "true";
}

bool needs_state(const Route& route) {
  return route.method != "GET" && route.handler != plan_policy && route.path != "failover";
}

/// Nothing but a revocation is done unless it can be recorded.
void require_audit(AuditLog& audit_log, const Route& route, const Call& call) {
  if (!is_change(route, call)) {
    if (!audit_log.has_room())
      throw ApiError(Status::unavailable, "the audit log cannot be written, and its queue is full",
                     no_tenant());
    return;
  }
  if (is_revocation(route.handler, call)) return;
  const std::string fault = audit_log.check();
  if (fault.empty()) return;
  throw ApiError(
      Status::unavailable,
      fmt::format("the audit log cannot be written{}, so only changes that take access away are made",
                  call.is_tenant_scoped() ? "" : " (" + fault + ')'),
      no_tenant());
}

/// What a tenant's operator is told of an error that is about anybody else. Neither the words nor the status
/// depend on what was in the way.
ApiError hidden_from(const std::string& tenant, const ApiError& error) {
  if (error.status == Status::unavailable) {
    return {error.status,
            "a cluster or the proxy's state cannot answer now; try again, or ask the platform's operators"};
  }
  return {Status::forbidden,
          fmt::format("this clashes with names beyond tenant {}; choose another name, or ask "
                      "the platform's operators, whose audit log has the cause",
                      tenant)};
}

}  // namespace

/// Operators may share an address with anybody, and with scripts whose token is stale. So a wrong token
/// that comes again has a count of its own, and one that no guess could hit is not held up by the address's.
const Operator& AdminApi::authenticate(const Config& config, const HttpRequest& request) {
  constexpr size_t unguessable_length = 32;
  constexpr size_t wrong_tokens_kept = 256;
  const TokenDigest digest = digest_in(request);
  const Operator* found = find_operator(config, digest);
  if (found != nullptr && proven_tokens_.contains(digest)) return *found;

  LoginLimiter& limiter = context_.data_plane.quotas().logins;
  const bool is_repeated = std::ranges::find(wrong_tokens_, digest) != wrong_tokens_.end();
  // Apart from the clients' count, so that a broken client cannot lock operators out.
  const std::string source =
      (is_repeated && found == nullptr ? "stale operator at " : "operator at ") + request.address;
  if (!limiter.may_guess(source, config.limits.failed_logins_per_minute, Clock::now())) {
    throw ApiError(Status::too_many,
                   fmt::format("this address is over the limit of {} (failed_logins_per_minute)",
                               config.limits.failed_logins_per_minute));
  }
  if (found != nullptr) {
    if (token_in(request).size() >= unguessable_length) proven_tokens_.insert(digest);
    return *found;
  }
  if (!is_repeated) wrong_tokens_.push_back(digest);
  if (wrong_tokens_.size() > wrong_tokens_kept) wrong_tokens_.pop_front();
  limiter.count_guess(source, config.limits.failed_logins_per_minute, Clock::now());
  context_.data_plane.audit_log().audit(
      {.event = "admin_login_failed", .address = request.address, .reason = "wrong or expired token"});
  refuse_token();
}

bool AdminApi::takes_upload(const HttpRequest& head) {
  return is_plan(head) && !head.authorization.empty();
}

std::shared_ptr<void> AdminApi::enter(const Operator& who, bool plans) {
  // Half of the handlers' threads, so that no tenant can keep the others waiting.
  constexpr int most_of_a_tenant = 8;
  // Each holds a whole policy several times over.
  constexpr int most_plans = 2;
  const bool is_tenants = !who.tenant.empty();
  if (!is_tenants && !plans) return nullptr;
  const std::lock_guard lock(mutex_);
  int& count = under_way_[who.tenant];
  if (count >= (is_tenants ? most_of_a_tenant : most_plans)) {
    throw ApiError(Status::too_many,
                   is_tenants ? fmt::format("a tenant's operators may have {} requests under way at once",
                                            most_of_a_tenant)
                              : fmt::format("{} plans may be under way at once; try again", most_plans));
  }
  ++count;
  return {&count, [this](int* held) {
            const std::lock_guard relock(mutex_);
            --*held;
          }};
}

HttpReply AdminApi::dispatch(const std::shared_ptr<const EffectiveConfig>& effective, const Operator& who,
                             const HttpRequest& request) {
  Call call{context_, effective, who, {}, parse_target(request.target)};
  const Route& route = find_route(request, call);
  const bool changes = is_change(route, call);
  const bool is_audited = route.method != "GET" || route.role > viewer;
  // A token's id may be the token itself, given by mistake.
  const std::string line = route.handler == revoke_token
                               ? fmt::format("DELETE /api/v1/clients/{}/tokens/ID", call.arguments[0])
                               : fmt::format("{} {}", request.method, path_of(request));
  AuditEvent event{.event = changes ? "admin_change" : "admin_read",
                   .login = who.name,
                   .address = request.address,
                   .api = line};
  AuditLog& audit_log = context_.data_plane.audit_log();
  std::optional<ApiError> refusal;
  try {
    if (who.role < route.role) {
      throw ApiError(Status::forbidden,
                     fmt::format("this needs the role {}, and operator {} has {}",
                                 role_names.at(static_cast<size_t>(route.role)), printable(who.name),
                                 role_names.at(static_cast<size_t>(who.role))),
                     no_tenant());
    }
    read_input(route, request, call);
    if (needs_state(route)) context_.store.require_state();
    if (!context_.store.has_published() && route.handler != who_am_i && route.handler != list_clusters) {
      const std::string fault = context_.store.fault();
      throw std::runtime_error(fault.empty() ? "the proxy is starting" : fault);
    }
    if (is_audited) require_audit(audit_log, route, call);
    const Json reply = route.handler(call);
    const std::string subject = subject_of(request, reply);
    // A search's text may be as private as what it finds, and a plan's files are nobody else's business.
    const std::string details = !changes            ? (call.parameter("dry_run") ? "dry run" : "")
                                : call.body.empty() ? request.target.substr(path_of(request).size())
                                                    : text_of(call.body);
    event.name = subject;
    event.reason = details;
    if (is_audited) audit_log.audit_operator(event);
    return {route.success, "application/json", text_of(reply) + '\n'};
  } catch (const ApiError& error) {
    refusal = error;
  } catch (const std::runtime_error& error) {
    refusal.emplace(Status::unavailable, error.what());
  }
  const ApiError told = may_read(who.tenant, refusal->about) ? *refusal : hidden_from(who.tenant, *refusal);
  const std::string code = std::to_string(static_cast<int>(told.status));
  event = {"admin_refusal", who.name, request.address, "", line, "", code, refusal->what()};
  if ((is_audited || told.status == Status::forbidden) && audit_log.may_log("admin_refusal", who.tenant))
    audit_log.audit_operator(event);
  return error_reply(told.status, told.what());
}

HttpOutcome AdminApi::serve(const HttpRequest& request) {
  try {
    const std::shared_ptr<const EffectiveConfig> effective = context_.store.effective();
    const Config& files = *effective->files;
    refuse_if_exposed(files);
    if (std::optional<HttpOutcome> outcome = sign_in_.serve(files, request)) return std::move(*outcome);
    std::shared_ptr<const JwtClaims> jwt;
    if (jwts_.takes(token_in(request)) && find_operator(files, digest_in(request)) == nullptr) {
      jwt = jwts_.find(token_in(request));
      if (!jwt) return jwts_.wait_for_check(token_in(request), request.address);
    }
    const Operator who = jwt ? jwts_.operator_for(*jwt) : authenticate(files, request);
    const bool urgent = is_urgent(context_, effective, who, request);
    HttpJob job{who.tenant.empty() ? "operator " + who.name : "tenant " + who.tenant, urgent,
                [this, jwt, entered = urgent ? nullptr : enter(who, is_plan(request))](
                    const HttpRequest& admitted) { return answer(admitted, jwt.get()); }};
    if (is_peek(request)) return wait_to_peek(peeks_, who.tenant, std::move(job));
    return job;
  } catch (const ApiError& error) {
    return error_reply(error.status, error.what());
  }
}

HttpReply AdminApi::answer(const HttpRequest& request, const JwtClaims* jwt) {
  try {
    // The operator may have been removed while the request waited.
    const std::shared_ptr<const EffectiveConfig> effective = context_.store.effective();
    if (jwt != nullptr) return dispatch(effective, jwts_.operator_for(*jwt), request);
    const Operator* who = find_operator(*effective->files, digest_in(request));
    if (who == nullptr) refuse_token();
    return dispatch(effective, *who, request);
  } catch (const ApiError& error) {
    return error_reply(error.status, error.what());
  } catch (const std::exception& error) {
    spdlog::error("cannot answer {} on the admin port: {}", printable(path_of(request)), error.what());
    return error_reply(Status::internal_error, "the proxy failed to answer; its log has the cause");
  }
}

}  // namespace tenantry
