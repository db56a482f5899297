#include "schemas/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_limits.h"
#include "base/text.h"

namespace tenantry::schemas {
namespace {

std::string target_of(const Path& path, const Parameters& query) {
  return encode_path(path) + (query.empty() ? "" : '?' + encode_parameters(query));
}

}  // namespace

SubjectVersion subject_version_in(const Json& object) {
  return {ClusterName(object.at("subject").get<std::string>()), object.at("version").get<int64_t>()};
}

void RegistryCalls::ask_ahead(const Path& path, const Parameters& query) {
  const std::string target = target_of(path, query);
  try {
    asked_ahead_[target] = registry_->send("GET", target, "", deadline_);
  } catch (const std::runtime_error&) {
    asked_ahead_[target] = [fault = std::current_exception()]() -> HttpAnswer {
      std::rethrow_exception(fault);
    };
  }
}

HttpAnswer RegistryCalls::send(const std::string& method, const std::string& target,
                               const std::string& body) {
  ++count_;
  std::string cause = "it has not answered in time";
  try {
    if (const auto asked = asked_ahead_.find(target); asked != asked_ahead_.end() && method == "GET")
      return asked_ahead_.extract(asked).mapped()();
    if (Clock::now() < deadline_) return registry_->send(method, target, body, deadline_)();
  } catch (const std::runtime_error& error) {
    if (Clock::now() < deadline_) cause = error.what();
  }
  throw Error(Code::unavailable, "The schema registry cannot be reached. Try again.", cause);
}

Json RegistryCalls::interpret(const HttpAnswer& answer, bool may_lack_route) const {
  const bool is_small =
      find_json_excess(answer.body, {.depth = 16, .values = 500'000, .keys = 10'000}) == JsonExcess::none;
  Json body = is_small ? Json::parse(answer.body, nullptr, false) : Json(Json::value_t::discarded);
  if (answer.status == 200 && !body.is_discarded()) return body;

  const bool has_code = body.is_object() && body.value("error_code", Json()).is_number_integer();
  const int64_t code = has_code ? body.at("error_code").get<int64_t>() : 0;
  const Json message = has_code ? body.value("message", Json()) : Json();
  const Rejection rejection(static_cast<Status>(answer.status), code,
                            message.is_string() ? message.get<std::string>() : "");
  // A balancer with no registry behind it answers 404 too, which must not read as "no such schema".
  const bool lacks_route = answer.status == 405 || (answer.status == 404 && !rejection.is_not_found());
  if (lacks_route && has_code && may_lack_route)
    throw Error(Code::no_route, "The registry lacks this route.");
  const bool refuses_proxy = answer.status == 401 || answer.status == 403;
  if (has_code && answer.status >= 400 && answer.status < 500 && !lacks_route && !refuses_proxy)
    throw Rejection(rejection);
  if (answer.status == 400) throw Error(Code::bad_request, "The registry cannot read the request.");
  const std::string cause = refuses_proxy ? "it refuses the proxy's username and password"
                            : lacks_route ? "it lacks the route, or the path of its URL is wrong"
                            : has_code    ? printable(rejection.what())
                                          : "its reply is not that of a schema registry";
  throw Error(Code::bad_gateway, "The schema registry failed to answer. Try again.",
              fmt::format("HTTP status {}: {}", answer.status, cause));
}

Json RegistryCalls::call(const std::string& method, const Path& path, const Parameters& query,
                         const Json& body) {
  return interpret(send(method, target_of(path, query), body.is_null() ? "" : text_of(body)), false);
}

Json RegistryCalls::call_if_supported(const Path& path, const Parameters& query) {
  return interpret(send("GET", target_of(path, query), ""), true);
}

std::optional<Json> RegistryCalls::try_call(const std::string& method, const Path& path,
                                            const Parameters& query, const Json& body) {
  return try_reading(send(method, target_of(path, query), body.is_null() ? "" : text_of(body)));
}

std::optional<Json> RegistryCalls::try_reading(const HttpAnswer& answer) const {
  try {
    return interpret(answer, false);
  } catch (const Rejection& rejection) {
    if (!rejection.is_not_found()) throw;
    return std::nullopt;
  }
}

std::vector<ClusterName> RegistryCalls::subjects(const Parameters& query) {
  std::vector<ClusterName> names;
  for (std::string& name : call("GET", {"subjects"}, query).get<std::vector<std::string>>())
    names.emplace_back(std::move(name));
  std::ranges::sort(names);
  return names;
}

std::vector<int64_t> RegistryCalls::versions_of(ClusterNameView subject, const Parameters& query) {
  return try_call("GET", {"subjects", std::string(subject.text()), "versions"}, query)
      .value_or(Json::array())
      .get<std::vector<int64_t>>();
}

}  // namespace tenantry::schemas
