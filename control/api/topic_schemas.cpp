// The route for a topic's schemas.
#include <algorithm>

#include "control/api/handlers.h"
#include "schemas/http_registry.h"
#include "tenancy/principal.h"

namespace tenantry::api {
namespace {

constexpr size_t most_versions = 100;
constexpr size_t most_schema_text = size_t{4} << 20U;

/// As a client at home in `space` writes it.
std::string local_spelling(const Policy& policy, const Namespace& space, const ClusterName& subject) {
  const Owner owner = policy.owner_of(Kind::subject, subject);
  if (owner.space == nullptr) return subject.text();
  const std::string context =
      owner.space == &space ? "" : ":." + owner.space->tenant + '.' + owner.space->name + ':';
  return context + local_subject_of(owner, subject);
}

Json describe_subject(schemas::RegistryCalls& calls, const Policy& policy, const Namespace& space,
                      const ClusterName& subject, std::optional<int64_t> only) {
  std::vector<int64_t> numbers = calls.versions_of(subject);
  if (only) std::erase_if(numbers, [&](int64_t number) { return number != *only; });
  std::ranges::sort(numbers, std::greater());
  Json versions = Json::array();
  size_t bytes = 0;
  for (const int64_t number : numbers) {
    if (versions.size() >= most_versions || bytes >= most_schema_text) break;
    const std::optional<Json> schema = calls.try_call("GET", schemas::SubjectVersion{subject, number}.path());
    if (!schema) continue;
    Json references = Json::array();
    for (const Json& reference : schema->value("references", Json())) {
      const schemas::SubjectVersion target = schemas::subject_version_in(reference);
      references.push_back({{"name", reference.at("name").get<std::string>()},
                            {"subject", local_spelling(policy, space, target.subject)},
                            {"version", target.version}});
    }
    const auto text = schema->at("schema").get<std::string>();
    bytes += text.size();
    versions.push_back({{"version", number},
                        {"id", schema->at("id").get<int64_t>()},
                        {"type", schema->value("schemaType", "AVRO")},
                        {"references", std::move(references)},
                        {"schema", text}});
  }
  return {{"subject", local_spelling(policy, space, subject)},
          {"registry_name", subject.text()},
          {"total", numbers.size()},
          {"versions", std::move(versions)}};
}

}  // namespace

const SchemaRegistryConfig& require_registry(const Call& call) {
  const std::optional<SchemaRegistryConfig>& registry = call.effective->files->schema_registry;
  if (!registry) bad_request("the policy has no [schema_registry]");
  return *registry;
}

Json list_topic_schemas(Call& call) {
  const TopicPath path = call.topic_path();
  const std::string topic = cluster_name_in(call.policy(), path);
  const Namespace& space = namespace_in(call.policy(), path.space);
  const std::optional<int64_t> only = call.number_parameter("version", 1, INT32_MAX);
  Json subjects = Json::array();
  schemas::ask_registry(require_registry(call), call.admins.abandonment(),
                        [&](schemas::RegistryCalls& calls) {
                          for (const char* ending : {"-key", "-value"}) {
                            const ClusterName subject(topic + ending);
                            if (call.policy().owner_of(Kind::subject, subject).space != &space) continue;
                            Json described = describe_subject(calls, call.policy(), space, subject, only);
                            if (described.at("total") != 0) subjects.push_back(std::move(described));
                          }
                        });
  return {{"name", path.name},
          {"namespace", path.space},
          {"cluster_name", topic},
          {"subjects", std::move(subjects)}};
}

}  // namespace tenantry::api
