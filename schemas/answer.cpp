#include "schemas/answer.h"

#include <fmt/core.h>

#include "schemas/call.h"

namespace tenantry::schemas {
namespace {

using Result = Answer::Result;

constexpr const char* content_type = "application/vnd.schemaregistry.v1+json";

HttpReply error_of(Status status, int64_t code, std::string_view message) {
  return {status, content_type, text_of({{"error_code", code}, {"message", message}})};
}

/// The registry's words are kept where they are known to tell only of the request's own subject and schema.
std::string message_for(const Call& call, const Rejection& rejection) {
  constexpr int64_t incompatible = 409;
  constexpr int64_t last_known = 42210;
  const int64_t code = rejection.code;
  if (code == static_cast<int64_t>(Code::is_referred_to)) return "Another schema refers to this one.";
  const bool is_known = rejection.is_not_found() || code == incompatible || code == incompatible * 100 + 1 ||
                        (code >= static_cast<int64_t>(Code::invalid_schema) && code <= last_known);
  constexpr size_t longest = size_t{64} << 10U;
  return is_known && !call.subject.empty()
             ? call.reword(std::string_view(rejection.what()).substr(0, longest))
             : "The registry rejected the request.";
}

Answer answer_for(const Error& error) {
  const bool has_failed = status_of(error.code) >= Status::internal_error;
  return {.reply = error_in_form(error.code, error.what()),
          .result = has_failed ? Result::failed : Result::rejected,
          .cause = {.reason = error.reason}};
}

Answer run(Call& call, const HttpRequest& request) {
  try {
    call.read(request);
    const Json result = call.route->handler(call);
    return {.reply = {Status::ok, content_type,
                      result.is_string() ? result.get<std::string>() : text_of(call.map_reply(result))},
            .has_changed = call.route->changes()};
  } catch (const Denial& denial) {
    const bool is_invalid = denial.refusal.code == ErrorCode::invalid_topic_exception;
    return {.reply = error_in_form(is_invalid ? Code::invalid_subject : Code::denied, denial.what()),
            .result = Result::refused,
            .name = denial.name,
            .cause = denial.refusal};
  } catch (const Error& error) {
    return answer_for(error);
  } catch (const Rejection& rejection) {
    return {error_of(rejection.status, rejection.code, message_for(call, rejection)), Result::rejected};
  } catch (const Json::exception&) {
    return answer_for(Error(Code::bad_gateway, "The schema registry failed to answer. Try again.",
                            "a field of its reply is missing, or of the wrong type"));
  }
}

}  // namespace

HttpReply error_in_form(Code code, std::string_view message) {
  HttpReply reply = error_of(status_of(code), static_cast<int64_t>(code), message);
  if (reply.status == Status::unauthorized)
    reply.more_headers["WWW-Authenticate"] = R"(Basic realm="tenantry")";
  if (reply.status == Status::too_many) reply.more_headers["Retry-After"] = "1";
  return reply;
}

Answer answer(const Principal& principal, const HttpRequest& request, RegistryCalls& calls,
              SourceCache& sources) {
  Call call(principal, calls, sources);
  Answer made = run(call, request);
  if (call.route != nullptr) made.api = fmt::format("{} /{}", call.route->method, call.route->path);
  if (made.name.empty()) made.name = call.written;
  return made;
}

Answer pass_to_gateway(const HttpRequest& request, RegistryCalls& calls) {
  try {
    if (!request.target.starts_with('/')) throw Error(Code::bad_request, "The path must start with /.");
    if (!request.body.empty()) require_json(request);
    calls.extend_by(std::chrono::seconds(45));
    HttpAnswer given = calls.send(request.method, request.target, request.body);
    const auto status = static_cast<Status>(given.status);
    if (status != Status::ok && !parse_object(given.body).value_or(Json::object()).contains("error_code")) {
      throw Error(Code::bad_gateway, "The gateway failed to answer. Try again.",
                  fmt::format("HTTP status {}: its reply is not that of a front door", given.status));
    }
    return {{status, content_type, std::move(given.body)},
            status == Status::ok ? Result::ok : Result::rejected};
  } catch (const Error& error) {
    return answer_for(error);
  }
}

}  // namespace tenantry::schemas
