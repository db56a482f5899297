// Calls to the real schema registry, in its own names.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"
#include "http/api_error.h"
#include "http/client.h"
#include "tenancy/names.h"

namespace tenantry::schemas {

/// The `error_code`s of Confluent's API. Each starts with its HTTP status.
enum class Code : uint16_t {
  bad_request = 400,
  no_route = 404,
  wrong_method = 405,
  wrong_content_type = 415,
  unknown_field = 422,
  too_many = 429,
  bad_gateway = 502,
  unavailable = 503,
  unauthorized = 40101,
  denied = 40301,
  no_subject = 40401,
  no_schema = 40403,
  no_own_mode = 40409,
  invalid_schema = 42201,
  invalid_version = 42202,
  invalid_level = 42203,
  invalid_mode = 42204,
  not_permitted = 42205,
  is_referred_to = 42206,
  invalid_subject = 42208,
};

constexpr Status status_of(Code code) {
  const auto number = static_cast<uint16_t>(code);
  return static_cast<Status>(number < 1000 ? number : number / 100);
}

/// An answer of the proxy's own. Any client may read its message.
struct Error : std::runtime_error {
  Error(Code number, const std::string& message, std::string for_operator = {})
      : std::runtime_error(message), code(number), reason(std::move(for_operator)) {}

  Code code;
  std::string reason;
};

/// An error that the registry gave in its own form. Its message holds the registry's names.
struct Rejection : std::runtime_error {
  Rejection(Status http_status, int64_t number, const std::string& message)
      : std::runtime_error(message), status(http_status), code(number) {}

  /// A plain 404 says only that the URL is wrong.
  bool is_not_found() const { return code / 100 == 404; }

  Status status;
  int64_t code;
};

/// Thread-safe.
class Registry {
 public:
  virtual ~Registry() = default;
  /// Does not block. It or its result throws std::runtime_error if there is no answer by the deadline.
  virtual PendingAnswer send(const std::string& method, const std::string& target, const std::string& body,
                             Clock::time_point deadline) = 0;
};

using Path = std::vector<std::string>;

struct SubjectVersion {
  ClusterName subject;
  int64_t version = 0;

  Path path() const { return {"subjects", subject.text(), "versions", std::to_string(version)}; }
  auto operator<=>(const SubjectVersion&) const = default;
};

/// From an object with `subject` and `version`, as a reference is. Throws Json::exception.
SubjectVersion subject_version_in(const Json& object);

/// The calls for one request, which share its time. Each throws a `Rejection`, or an `Error` that clients
/// retry. A reply of the wrong shape throws Json::exception.
class RegistryCalls {
 public:
  static constexpr std::chrono::seconds time_limit{10};

  explicit RegistryCalls(Registry& registry, Clock::time_point started = Clock::now())
      : registry_(&registry), deadline_(started + time_limit) {}

  void extend_by(Clock::duration time) { deadline_ += time; }
  size_t count() const { return count_; }

  /// Sends a GET now, without blocking or throwing the registry's fault. The first such call takes its
  /// answer.
  void ask_ahead(const Path& path, const Parameters& query = {});
  Json call(const std::string& method, const Path& path, const Parameters& query = {}, const Json& body = {});
  /// The same, with nothing for what does not exist.
  std::optional<Json> try_call(const std::string& method, const Path& path, const Parameters& query = {},
                               const Json& body = {});
  /// What `try_call` makes of an answer.
  std::optional<Json> try_reading(const HttpAnswer& answer) const;
  /// For a route that not every registry has.
  Json call_if_supported(const Path& path, const Parameters& query);
  /// With nothing made of the answer.
  HttpAnswer send(const std::string& method, const std::string& target, const std::string& body);

  /// Sorted.
  std::vector<ClusterName> subjects(const Parameters& query = {});
  /// None for a subject that does not exist.
  std::vector<int64_t> versions_of(ClusterNameView subject, const Parameters& query = {});

 private:
  Json interpret(const HttpAnswer& answer, bool may_lack_route) const;

  Registry* registry_;
  Clock::time_point deadline_;
  size_t count_ = 0;
  std::map<std::string, PendingAnswer> asked_ahead_;  // by target
};

/// The query that also finds what is deleted, but not yet permanently.
inline Parameters with_deleted() {
  return {{"deleted", "true"}};
}

}  // namespace tenantry::schemas
