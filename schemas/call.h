// One client's request, as a handler sees it: checked against the table, and in the registry's names.
#pragma once

#include "http/message.h"
#include "schemas/home_settings.h"
#include "schemas/reach.h"
#include "schemas/route.h"
#include "tenancy/principal.h"

namespace tenantry::schemas {

/// What the policy refuses.
struct Denial : std::runtime_error {
  Denial(Refusal cause, std::string_view written)
      : std::runtime_error(cause.message), refusal(std::move(cause)), name(written) {}

  Refusal refusal;
  std::string name;
};

/// Throws an `Error` for the types that a web page's form can send to a sidecar's port, which takes no login.
void require_json(const HttpRequest& request);

class Call {
 public:
  Call(const Principal& who, RegistryCalls& registry, SourceCache& cache);

  /// Finds the route, checks the rights and maps the body. Throws an `Error` or a `Denial`.
  void read(const HttpRequest& request);
  /// A handler's result, in the client's names.
  Json map_reply(Json reply) const;
  /// The registry's text, with the request's subjects as the client wrote them.
  std::string reword(std::string_view text) const;
  /// In what `reword` gives, this name reads as the request's subject.
  void stand_in(const std::string& name) { spellings_[name] = written; }

  bool may_read(ClusterNameView name) const { return !principal.check_subject(name, Operation::any); }
  bool flag(std::string_view name) const;
  /// The part of a list that `offset` and `limit` ask for.
  std::pair<size_t, size_t> window(size_t size) const;
  Json page(const Json& list) const;
  /// Those of the subject's namespace, or with no subject the home's.
  HomeSettings& settings();

  const Principal& principal;
  RegistryCalls& calls;
  SourceCache& sources;
  Reach reach;

  const Route* route = nullptr;
  Path path;         // for the registry
  Parameters given;  // those that the route takes
  Parameters query;  // those that the registry is to get
  Json body;
  std::string written;  // the subject, as the client wrote it
  ClusterName subject;  // empty if the route has none

 private:
  void find_route(const HttpRequest& request);
  void read_parameters();
  void read_subject();
  void read_body(const HttpRequest& request);
  ClusterName locate(const std::string& name);
  /// Throws unless the client may read the subject, or a schema that refers to this version of it.
  void require_readable(const ClusterName& name, std::optional<int64_t> version, std::string_view as_written);
  Json map_references(const Json& references);
  Json map_object(const Json& object) const;

  std::map<std::string, std::string, std::greater<>> spellings_;  // by the registry's name, longest first
  std::optional<HomeSettings> settings_;
};

}  // namespace tenantry::schemas
