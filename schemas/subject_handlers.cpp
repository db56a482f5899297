// Routes that read, register, check and delete the versions of one subject.
#include "schemas/handlers.h"
#include "schemas/references.h"

namespace tenantry::schemas {
namespace {

Json delete_at_path(Call& call) {
  require_writable(call);
  Json deleted = forward(call);
  call.sources.forget(call.subject);
  return deleted;
}

}  // namespace

Json forward(Call& call) {
  return call.calls.call(std::string(call.route->method), call.path, call.query, call.body);
}

Json get_text_by_version(Call& call) {
  call.path.pop_back();
  return forward(call).at("schema").get<std::string>();
}

Json get_by_metadata(Call& call) {
  return call.calls.call_if_supported(call.path, call.query);
}

Json register_schema(Call& call) {
  if (call.settings().mode_for(call.subject) != writable_mode) {
    // Serializers register at every start, so a schema that is there still gets its id.
    if (const auto known =
            call.calls.try_call("POST", {"subjects", call.subject.text()}, call.query, call.body))
      return {{"id", known->at("id")}};
    require_writable(call);
  }
  collect_references(call.calls, call.body);
  call.settings().apply_level(call.subject);
  return forward(call);
}

Json check_compatibility(Call& call) {
  // A reader must not leave settings behind for names that it makes up.
  if (!call.calls.versions_of(call.subject).empty()) call.settings().apply_level(call.subject);
  return forward(call);
}

Json delete_subject(Call& call) {
  Json versions = delete_at_path(call).get<std::vector<int64_t>>();
  call.settings().own_mode(call.subject).erase();
  if (call.flag("permanent")) call.settings().note_own_level(call.subject, std::nullopt);
  return versions;
}

Json delete_version(Call& call) {
  return delete_at_path(call).get<int64_t>();
}

}  // namespace tenantry::schemas
