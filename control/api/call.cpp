#include "control/api/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "base/json_object.h"
#include "config/document/report.h"

namespace tenantry::api {
namespace {

constexpr auto npos = std::string::npos;

}  // namespace

void bad_request(const std::string& message) {
  throw ApiError(Status::bad_request, message, no_tenant());
}

void Call::require_access_to(std::string_view path) const {
  if (!sees(path))
    throw ApiError(Status::forbidden,
                   fmt::format("an operator of tenant {} may not name another tenant", who.tenant),
                   {who.tenant});
}

void Call::require_platform_operator() const {
  if (is_tenant_scoped())
    throw ApiError(
        Status::forbidden,
        fmt::format("this concerns every tenant, and the operator belongs to tenant {}", who.tenant),
        {who.tenant});
}

std::string Call::space_id() const {
  std::string id = arguments.at(0) + '/' + arguments.at(1);
  require_access_to(id);
  return id;
}

const Client& Call::client_in(const Policy& in, const std::string& login) const {
  const Client* client = in.find_client_or_user(login);
  if (client != nullptr && sees_tenant(client->tenant)) return *client;
  // Only the login's form may decide between the two answers, or they would tell whether it exists.
  if (is_tenant_scoped() && !login.ends_with('-' + who.tenant)) require_access_to("");
  throw ApiError(Status::not_found, "no client has the login " + printable(login), {who.tenant});
}

const Client& Call::client_to_change(const Draft& draft, const std::string& login) const {
  const Client* declared = draft.before().declared->find_client(login);
  const Client& client =
      client_in(declared != nullptr ? *draft.before().declared : draft.before().policy(), login);
  if (client.is_team_user) {
    throw ApiError(
        Status::conflict,
        fmt::format("the admins of namespace {} made client {}, and change it with Kafka's own tools; "
                    "`client create` would take its login over",
                    client.home, client.login()),
        {client.tenant});
  }
  if (client.is_observer && is_tenant_scoped()) {
    throw ApiError(
        Status::forbidden,
        fmt::format("an operator of tenant {} may not change an observer, which sees other tenants",
                    who.tenant),
        {who.tenant});
  }
  if (!sees(client.home)) {
    throw ApiError(
        Status::forbidden,
        fmt::format("an operator of tenant {} may not change a client whose home is in another tenant",
                    who.tenant),
        {who.tenant});
  }
  return client;
}

std::optional<std::string> Call::parameter(std::string_view name) const {
  const auto found = target.query.find(name);
  return found == target.query.end() ? std::nullopt : std::optional(found->second);
}

std::string Call::required_parameter(std::string_view name) const {
  std::optional<std::string> value = parameter(name);
  if (!value) bad_request(fmt::format(R"(the parameter "{}" is missing)", name));
  return std::move(*value);
}

std::optional<int64_t> Call::number_parameter(std::string_view name, int64_t min, int64_t max) const {
  const std::optional<std::string> text = parameter(name);
  if (!text) return std::nullopt;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
  if (error != std::errc{} || end != text->data() + text->size() || number < min || number > max) {
    bad_request(fmt::format(R"("{}" must be a whole number from {} to {}, not {})", name, min, max,
                            printable(*text)));
  }
  return number;
}

bool Call::flag_parameter(std::string_view name) const {
  const std::string text = parameter(name).value_or("false");
  if (text != "true" && text != "false")
    bad_request(fmt::format(R"("{}" must be true or false, not {})", name, printable(text)));
  return text == "true";
}

std::optional<std::string> Call::space_parameter() const {
  std::optional<std::string> id = parameter("namespace");
  if (id) {
    require_access_to(*id);
    namespace_in(policy(), *id);
  }
  return id;
}

void Call::allow_only(std::initializer_list<std::string_view> keys,
                      std::vector<std::string_view> more) const {
  more.insert(more.begin(), keys);
  for (const auto& item : body.items()) {
    if (std::ranges::count(more, item.key()) > 0) continue;
    bad_request(fmt::format("unknown key {}; {}", printable(item.key()),
                            more.empty() ? "this request takes none"
                                         : fmt::format("the keys here are {}", fmt::join(more, ", "))));
  }
}

std::optional<std::string> Call::text_in_body(const char* key) const {
  const auto found = body.find(key);
  if (found == body.end() || found->is_null()) return std::nullopt;
  if (!found->is_string()) bad_request(fmt::format(R"("{}" must be text)", key));
  return found->get<std::string>();
}

std::string Call::required_text(const char* key) const {
  std::optional<std::string> text = text_in_body(key);
  if (!text) bad_request(fmt::format(R"("{}" is missing)", key));
  return std::move(*text);
}

std::optional<int32_t> Call::count_in_body(const char* key, int32_t max) const {
  const auto found = body.find(key);
  if (found == body.end() || found->is_null()) return std::nullopt;
  const int64_t count = found->is_number_integer() ? found->get<int64_t>() : 0;
  if (count < 1 || count > max)
    bad_request(fmt::format(R"("{}" must be a whole number from 1 to {})", key, max));
  return static_cast<int32_t>(count);
}

Json Call::page(std::vector<Row> rows) const {
  const auto limit = static_cast<size_t>(number_parameter("limit", 1, 1'000).value_or(200));
  const std::optional<std::string> after = from_hex(parameter("after").value_or(""));
  if (!after) bad_request(R"("after" must be the "next" of an earlier page)");
  if (const std::string wanted = lower_case(parameter("q").value_or("")); !wanted.empty()) {
    std::erase_if(rows, [&](const Row& row) {
      return lower_case(row.searched.empty() ? row.key : row.searched).find(wanted) == npos;
    });
  }
  const size_t total = rows.size();
  std::erase_if(rows, [&](const Row& row) { return row.key <= *after; });
  const std::span<Row> shown = std::span(rows).first(std::min(limit, rows.size()));
  std::ranges::partial_sort(rows, rows.begin() + std::ssize(shown), {}, &Row::key);
  Json items = Json::array();
  for (const Row& row : shown) items.push_back(row.render());
  return object_of({"items", "next", "total"}, std::move(items),
                   shown.size() == rows.size() ? Json() : Json(to_hex(shown.back().key)), total);
}

std::vector<std::string> Call::change_policy(const StateStore::Edit& edit) {
  return change_policy(edit, {who.tenant});
}

AcceptedChange Call::try_change(const StateStore::Edit& edit, const ChangeTerms& terms) const {
  Draft draft(store.latest());
  edit(draft);
  const std::shared_ptr<const Config>& files = draft.before().files;
  Verdict verdict = check_policy_change(draft, files, nullptr, terms);
  if (std::holds_alternative<SurveyNeeded>(verdict)) {
    const Survey survey = surveys_through(admins, files)(draft.before().state);
    verdict = check_policy_change(draft, files, &survey, terms);
  }
  if (const auto* refusal = std::get_if<ApiError>(&verdict)) throw ApiError(*refusal);
  return std::get<AcceptedChange>(std::move(verdict));
}

std::vector<std::string> Call::change_policy(const StateStore::Edit& edit, const ChangeTerms& terms) {
  AcceptedChange change = commit_checked(
      store, surveys_through(admins, effective->files), [&](Draft draft, const Survey* survey) {
        edit(draft);
        return check_policy_change(draft, draft.before().files, survey, terms);
      });
  effective = std::move(change.after);
  return std::move(change.released);
}

Json patched(const std::string& object, const Json& patch) {
  Json result = Json::parse(object);
  result.merge_patch(patch);
  return result;
}

void require_live(const std::string& declared_in, const std::string& what, const std::string& tenant) {
  if (!declared_in.empty())
    throw ApiError(Status::conflict, fmt::format("{} is declared in {}; edit that file", what, declared_in),
                   {tenant});
}

std::vector<std::string> clusters_of(const Namespace& space, const std::optional<std::string>& asked) {
  if (!asked) return space.clusters;
  if (std::ranges::count(space.clusters, *asked) == 0) {
    bad_request(fmt::format("{} is not among the clusters of namespace {}: {}", printable(*asked), space.id(),
                            some_of(space.clusters)));
  }
  return {*asked};
}

Json json_of_clusters(const Unreachable& unreachable) {
  Json clusters = Json::array();
  for (const auto& [cluster, reason] : unreachable)
    clusters.push_back({{"cluster", cluster}, {"reason", reason}});
  return clusters;
}

}  // namespace tenantry::api
