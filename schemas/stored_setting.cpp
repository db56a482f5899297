#include "schemas/stored_setting.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"

namespace tenantry::schemas {

StoredSetting::StoredSetting(RegistryCalls& calls, std::string_view kind, std::string_view owner)
    : calls_(&calls), subject_(fmt::format("_tenantry.{}.{}", kind, owner)) {}

std::optional<std::string> StoredSetting::value_at(const std::string& version) {
  const std::optional<Json> found =
      calls_->try_call("GET", {"subjects", subject_.text(), "versions", version});
  if (!found) return std::nullopt;
  const Json schema = parse_object(found->at("schema").get<std::string>()).value_or(Json::object());
  const auto name = schema.at("fields").at(0).at("name").get<std::string>();
  return name.substr(0, name.find("__"));
}

std::optional<std::string> StoredSetting::get() {
  return value_at("latest");
}

std::set<std::string> StoredSetting::history() {
  std::set<std::string> values;
  for (const int64_t version : calls_->versions_of(subject_)) {
    if (std::optional<std::string> value = value_at(std::to_string(version)))
      values.insert(std::move(*value));
  }
  return values;
}

void StoredSetting::put(const std::string& value) {
  // Without the nonce, a value that it has had before would not become the latest version.
  const Json field{
      {"name", value + "__" + to_hex(crypto::random_bytes(8))}, {"type", "null"}, {"default", nullptr}};
  const Json schema{
      {"type", "record"}, {"name", "Setting"}, {"namespace", "tenantry"}, {"fields", Json::array({field})}};
  calls_->call("POST", {"subjects", subject_.text(), "versions"}, {}, {{"schema", text_of(schema)}});

  std::vector<int64_t> versions = calls_->versions_of(subject_);
  std::ranges::sort(versions, std::greater());
  std::set<std::string> newer;
  for (const int64_t version : versions) {
    const std::optional<std::string> held = value_at(std::to_string(version));
    if (held && !newer.insert(*held).second) erase_at(SubjectVersion{subject_, version}.path());
  }
}

void StoredSetting::erase() {
  erase_at({"subjects", subject_.text()});
}

void StoredSetting::erase_at(const Path& path) {
  if (calls_->try_call("DELETE", path)) calls_->try_call("DELETE", path, {{"permanent", "true"}});
}

}  // namespace tenantry::schemas
