// Routes that list. The registry's own filters and pages would count other tenants' subjects.
#include <algorithm>

#include "schemas/handlers.h"

namespace tenantry::schemas {
namespace {

/// From the client's names to the registry's.
std::map<std::string, ClusterName> listed_subjects(Call& call) {
  const auto asked = call.given.find("subjectPrefix");
  std::string_view prefix = asked != call.given.end() ? std::string_view(asked->second) : "";
  if (prefix.starts_with(":*:") || prefix.starts_with(":.:")) prefix.remove_prefix(3);
  std::map<std::string, ClusterName> listed;
  for (ClusterName& subject : call.calls.subjects(call.query)) {
    if (!call.principal.lists_subject(subject)) continue;
    const ClientName name = call.principal.subject_name_of(subject);
    if (name.text().starts_with(prefix)) listed.emplace(name.text(), std::move(subject));
  }
  return listed;
}

}  // namespace

Json answer_root(Call& /*call*/) {
  return Json::object();
}

Json list_contexts(Call& call) {
  return call.page(Json::array({"."}));
}

Json list_nothing(Call& /*call*/) {
  return Json::array();
}

Json list_types(Call& call) {
  return call.calls.call("GET", call.path).get<std::vector<std::string>>();
}

Json list_subjects(Call& call) {
  Json names = Json::array();
  for (const auto& [name, subject] : listed_subjects(call)) names.push_back(name);
  return call.page(names);
}

Json list_schemas(Call& call) {
  constexpr size_t most_schemas = 1'000;  // as in Confluent's
  constexpr size_t most_bytes = size_t{16} << 20U;
  call.calls.extend_by(std::chrono::seconds(40));
  const auto [offset, wanted_end] = call.window(SIZE_MAX);
  const size_t end = std::min(wanted_end, offset + most_schemas);
  Json schemas = Json::array();
  size_t index = 0;
  size_t bytes = 0;
  for (const auto& [name, subject] : listed_subjects(call)) {
    std::vector<int64_t> versions = call.calls.versions_of(subject, call.query);
    if (call.flag("latestOnly") && !versions.empty()) versions = {std::ranges::max(versions)};
    for (const int64_t version : versions) {
      if (index >= end) return schemas;
      if (index++ < offset) continue;
      std::optional<Json> schema =
          call.calls.try_call("GET", SubjectVersion{subject, version}.path(), call.query);
      if (!schema) continue;
      bytes += text_of(*schema).size();
      if (bytes > most_bytes)
        throw Error(Code::bad_request,
                    "The schemas are over 16 MiB together. Ask for fewer, with limit and offset.");
      schemas.push_back(std::move(*schema));
    }
  }
  return schemas;
}

Json list_versions(Call& call) {
  return call.page(call.calls.call("GET", call.path, call.query).get<std::vector<int64_t>>());
}

}  // namespace tenantry::schemas
