// Routes for compatibility and mode. With no subject they are the home's, and never the registry's.
#include <boost/algorithm/string/case_conv.hpp>

#include "schemas/handlers.h"

namespace tenantry::schemas {
namespace {

std::optional<std::string> level_asked_in(const Call& call) {
  if (!call.body.contains("compatibility")) return std::nullopt;
  return call.body.at("compatibility").get<std::string>();
}

StoredSetting mode_at(Call& call) {
  return call.subject.empty() ? call.settings().mode() : call.settings().own_mode(call.subject);
}

}  // namespace

void require_writable(Call& call) {
  const std::string mode = call.subject.empty() ? get_home_mode(call).at("mode").get<std::string>()
                                                : call.settings().mode_for(call.subject);
  if (mode == writable_mode) return;
  throw Error(Code::not_permitted,
              (call.subject.empty() ? "The registry" : "Subject " + call.written) + " is in read-only mode");
}

Json get_home_level(Call& call) {
  const std::optional<std::string> level = call.settings().level();
  return {{"compatibilityLevel",
           level ? Json(*level) : call.calls.call("GET", {"config"}).at("compatibilityLevel")}};
}

Json set_home_level(Call& call) {
  const std::optional<std::string> level = level_asked_in(call);
  if (!level) throw Error(Code::invalid_level, R"(The body has no "compatibility".)");
  require_writable(call);
  call.settings().set_level(level);
  return call.body;
}

Json reset_home_level(Call& call) {
  require_writable(call);
  Json before = get_home_level(call);
  call.settings().set_level(std::nullopt);
  return before;
}

Json get_config(Call& call) {
  const std::optional<std::string> level = call.settings().level();
  if (!level) return forward(call);
  Json config = call.calls.try_call("GET", call.path).value_or(Json::object());
  if (!call.settings().is_inherited(call.subject, config) ||
      (config.empty() && !call.flag("defaultToGlobal")))
    return forward(call);
  config.erase("compatibilityLevel");
  if (call.flag("defaultToGlobal")) config["compatibilityLevel"] = *level;
  if (!config.empty()) return config;
  // Registries differ in what they say of a subject with no level, so this one is asked about such a subject.
  call.path.back() = call.settings().subject_with_no_level().text();
  call.stand_in(call.path.back());
  return forward(call);
}

Json set_config(Call& call) {
  require_writable(call);
  if (const std::optional<std::string> level = level_asked_in(call))
    call.settings().note_own_level(call.subject, level);
  return forward(call);
}

Json reset_config(Call& call) {
  require_writable(call);
  Json before = forward(call);
  call.settings().note_own_level(call.subject, std::nullopt);
  call.settings().apply_level(call.subject);
  return before;
}

Json get_home_mode(Call& call) {
  return {{"mode", call.settings().mode().get().value_or(std::string(writable_mode))}};
}

Json get_subject_mode(Call& call) {
  if (call.flag("defaultToGlobal")) return {{"mode", call.settings().mode_for(call.subject)}};
  if (const std::optional<std::string> mode = mode_at(call).get()) return {{"mode", *mode}};
  throw Error(Code::no_own_mode, "Subject '" + call.written + "' has no mode of its own");
}

Json set_mode(Call& call) {
  const Json asked = call.body.value("mode", Json());
  const std::string mode = asked.is_string() ? boost::to_upper_copy(asked.get<std::string>()) : "";
  if (mode == "IMPORT" || mode == "FORWARD")
    throw Error(Code::not_permitted, "Ids are shared, so the modes IMPORT and FORWARD are refused.");
  if (mode != writable_mode && mode != "READONLY" && mode != "READONLY_OVERRIDE")
    throw Error(Code::invalid_mode, "Invalid mode. The modes are READWRITE, READONLY and READONLY_OVERRIDE.");
  mode_at(call).put(mode);
  return {{"mode", mode}};
}

Json reset_mode(Call& call) {
  const std::optional<std::string> before = mode_at(call).get();
  if (!before && !call.subject.empty())
    throw Error(Code::no_subject, "Subject '" + call.written + "' has no mode of its own");
  mode_at(call).erase();
  return {{"mode", before.value_or(std::string(writable_mode))}};
}

}  // namespace tenantry::schemas
