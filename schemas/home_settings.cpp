// A level on the registry is taken to be inherited if the namespace has ever had it as its default, or if it
// is NONE, which Apicurio also reports for no level at all. A subject whose own level is one of those has a
// mark. So a replica that stops half-way leaves nothing that the next registration does not mend.
#include "schemas/home_settings.h"

#include "base/crypto.h"

namespace tenantry::schemas {
namespace {

constexpr const char* no_level = "UNSET";
constexpr const char* no_checks = "NONE";
constexpr std::string_view mark = "own-compatibility";

std::string level_in(const Json& config) {
  return config.value("compatibilityLevel", no_level);
}

}  // namespace

HomeSettings::HomeSettings(RegistryCalls& calls, const Policy& policy, const Namespace& space)
    : calls_(&calls),
      policy_(&policy),
      space_(&space),
      owner_(space.tenant + '.' + space.name),
      level_(calls, "compatibility", owner_) {}

StoredSetting HomeSettings::of_subject(std::string_view kind, const ClusterName& subject) {
  // The subject's own name may be as long as the registry allows.
  return {*calls_, kind, owner_ + '.' + to_hex(crypto::digest(Hash::sha256, subject.text()).substr(0, 16))};
}

const std::set<std::string>& HomeSettings::past_levels() {
  if (!past_levels_) past_levels_ = level_.history();
  return *past_levels_;
}

std::vector<ClusterName> HomeSettings::subjects() {
  std::vector<ClusterName> names = calls_->subjects();
  std::erase_if(
      names, [&](const ClusterName& name) { return policy_->owner_of(Kind::subject, name).space != space_; });
  return names;
}

Json HomeSettings::config_of(const ClusterName& subject) {
  return calls_->try_call("GET", {"config", subject.text()}).value_or(Json::object());
}

std::optional<std::string> HomeSettings::level() {
  std::optional<std::string> stored = level_.get();
  return stored == no_level ? std::nullopt : stored;
}

bool HomeSettings::is_inherited(const ClusterName& subject, const Json& config) {
  const std::string held = level_in(config);
  if (held == no_level) return true;
  return (held == no_checks || past_levels().contains(held)) && of_subject(mark, subject).get() != held;
}

void HomeSettings::note_own_level(const ClusterName& subject, const std::optional<std::string>& own) {
  if (own && (*own == no_checks || past_levels().contains(*own))) return of_subject(mark, subject).put(*own);
  of_subject(mark, subject).erase();
}

void HomeSettings::apply(const ClusterName& subject, const std::string& wanted) {
  const Json config = config_of(subject);
  if (level_in(config) == wanted || !is_inherited(subject, config)) return;
  of_subject(mark, subject).erase();  // one that was left when the registry dropped the level
  const Path path{"config", subject.text()};
  // Karapace takes no level for a subject that does not exist yet, and a first version needs none.
  if (wanted != no_level) {
    calls_->try_call("PUT", path, {}, {{"compatibility", wanted}});
  } else if (config.size() == 1) {
    calls_->try_call("DELETE", path);
  } else {
    // Deleting would take the subject's other settings too.
    calls_->try_call("PUT", path, {}, {{"compatibility", level_in(calls_->call("GET", {"config"}))}});
  }
}

void HomeSettings::apply_level(const ClusterName& subject) {
  if (const std::optional<std::string> wanted = level_.get()) apply(subject, *wanted);
}

void HomeSettings::set_level(const std::optional<std::string>& wanted) {
  if (!wanted && past_levels().empty()) return;
  calls_->extend_by(std::chrono::seconds(40));
  const std::vector<ClusterName> names = subjects();
  if (wanted && *wanted != no_checks && !past_levels().contains(*wanted)) {
    for (const ClusterName& subject : names) {
      if (level_in(config_of(subject)) == *wanted) of_subject(mark, subject).put(*wanted);
    }
  }
  level_.put(wanted.value_or(no_level));
  past_levels_.reset();
  for (const ClusterName& subject : names) apply(subject, wanted.value_or(no_level));
}

std::string HomeSettings::mode_for(const ClusterName& subject) {
  const std::string of_home = mode().get().value_or(std::string(writable_mode));
  return of_home == "READONLY_OVERRIDE" ? of_home : own_mode(subject).get().value_or(of_home);
}

}  // namespace tenantry::schemas
