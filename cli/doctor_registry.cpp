#include <algorithm>

#include "cli/doctor.h"
#include "schemas/http_registry.h"

namespace tenantry {
namespace {

std::string fix_for_registry(const SchemaRegistryConfig& registry, std::string_view fault) {
  const auto says = [&](std::string_view words) { return fault.find(words) != std::string_view::npos; };
  if (says("username and password")) return "correct the username and password of [schema_registry]";
  if (says("certificate") || says("TLS"))
    return "set schema_registry.ca to the authority that signed the registry's certificate, which must name "
           "its host";
  if (says("HTTP status") && !registry.is_gateway)
    return "set schema_registry.url to where /subjects starts; Apicurio's ends in /apis/ccompat/v7";
  return "check that it runs and that this host can reach it, or correct schema_registry.url";
}

}  // namespace

void check_registry(Diagnosis& report, const Config& config, const SchemaRegistryConfig& registry) {
  std::vector<ClusterName> subjects;
  try {
    schemas::ask_registry(registry, {}, [&](schemas::RegistryCalls& calls) { subjects = calls.subjects(); });
  } catch (const std::runtime_error& error) {
    return report.fail(error.what(), fix_for_registry(registry, error.what()));
  }
  Diagnosis::pass(fmt::format("the {} answers, and lists {} subject(s)",
                              registry.is_gateway ? "gateway" : "registry", subjects.size()));
  if (registry.is_gateway) return;
  constexpr size_t apicurios_cap = 1000;
  if (subjects.size() == apicurios_cap) {
    Diagnosis::warn("that is as many as Apicurio lists by default, so some may be missing from every listing",
                    "raise its registry.ccompat.max-subjects");
  }
  std::erase_if(subjects, [&](const ClusterName& subject) {
    return is_reserved(Kind::subject, subject) ||
           config.policy->owner_of(Kind::subject, subject).space != nullptr;
  });
  if (subjects.empty()) return;
  Diagnosis::warn(fmt::format("{} of them, such as {}, belong to no namespace of the files", subjects.size(),
                              printable(subjects.front().text())),
                  "adopt those that clients need, unless a namespace that was made live has them");
}

}  // namespace tenantry
