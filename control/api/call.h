// One operator's request, as a handler sees it. What does not fit throws an ApiError.
#pragma once

#include <functional>
#include <initializer_list>

#include "base/json.h"
#include "control/api/api_services.h"
#include "control/policy/survey.h"
#include "control/topics/topic_changes.h"
#include "http/message.h"

namespace tenantry::api {

/// An item of a list. Only those on the page are rendered.
struct Row {
  std::string key;  // unique; lists come in its order
  std::function<Json()> render;
  std::string searched{};  // what `q` looks in, if not the key
};

struct Call : ApiServices {
  std::shared_ptr<const EffectiveConfig> effective;
  const Operator& who;
  std::vector<std::string> arguments;  // the parts of the path that the route leaves open
  Target target;
  Json body;

  const Policy& policy() const { return effective->policy(); }

  bool is_tenant_scoped() const { return !who.tenant.empty(); }
  bool sees_tenant(std::string_view tenant) const { return !is_tenant_scoped() || tenant == who.tenant; }
  /// Takes a namespace's id, or any path that starts with one.
  bool sees(std::string_view path) const { return sees_tenant(tenant_in(path)); }
  void require_access_to(std::string_view path) const;
  void require_platform_operator() const;

  /// From the path's first two arguments, and its third.
  std::string space_id() const;
  TopicPath topic_path() const { return {space_id(), arguments.at(2)}; }
  const Client& client_in(const Policy& in, const std::string& login) const;
  /// Refuses one whose home is in another tenant, since that is a way into it, and a team's user.
  const Client& client_to_change(const Draft& draft, const std::string& login) const;

  std::optional<std::string> parameter(std::string_view name) const;
  std::string required_parameter(std::string_view name) const;
  std::optional<int64_t> number_parameter(std::string_view name, int64_t min, int64_t max) const;
  bool flag_parameter(std::string_view name) const;
  bool is_dry_run() const { return flag_parameter("dry_run"); }
  /// `namespace`, if it is given and exists.
  std::optional<std::string> space_parameter() const;

  /// The body may have no keys but these and `more`.
  void allow_only(std::initializer_list<std::string_view> keys,
                  std::vector<std::string_view> more = {}) const;
  std::optional<std::string> text_in_body(const char* key) const;
  std::string required_text(const char* key) const;
  std::optional<int32_t> count_in_body(const char* key, int32_t max) const;

  Json page(std::vector<Row> rows) const;

  /// Runs `edit`, checks what it did to the policy, and commits it. `effective` is then the outcome.
  std::vector<std::string> change_policy(const StateStore::Edit& edit);
  std::vector<std::string> change_policy(const StateStore::Edit& edit, const ChangeTerms& terms);
  /// The same checks, with nothing committed.
  AcceptedChange try_change(const StateStore::Edit& edit, const ChangeTerms& terms) const;
};

/// The message must tell of nothing but the request.
[[noreturn]] void bad_request(const std::string& message);

/// The object of an overlay, with a merge patch applied.
Json patched(const std::string& object, const Json& patch);
/// Throws if a file declares the thing, and says which file to edit.
void require_live(const std::string& declared_in, const std::string& what, const std::string& tenant);

/// Those of a namespace, or only the one that is asked for.
std::vector<std::string> clusters_of(const Namespace& space, const std::optional<std::string>& asked);
Json json_of_clusters(const Unreachable& unreachable);

}  // namespace tenantry::api
