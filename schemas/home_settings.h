// A namespace's own default compatibility and mode.
//
// A registry has only one default, so the namespace's level is set there on each of its subjects that has
// none of its own. Not every registry has modes, and a subject's could lift the operator's, so the proxy
// enforces those itself.
#pragma once

#include "schemas/stored_setting.h"
#include "tenancy/policy.h"

namespace tenantry::schemas {

inline constexpr std::string_view writable_mode = "READWRITE";

class HomeSettings {
 public:
  HomeSettings(RegistryCalls& calls, const Policy& policy, const Namespace& space);

  /// Nothing if the registry's holds.
  std::optional<std::string> level();
  void set_level(const std::optional<std::string>& wanted);
  /// Gives the subject the default, unless it has a level of its own. To be called before each use of it.
  void apply_level(const ClusterName& subject);
  /// Whether `config`, which the registry holds for the subject, has a level that is only the default's.
  bool is_inherited(const ClusterName& subject, const Json& config);
  /// To be called before the registry is given the subject's own level, or has it taken away.
  void note_own_level(const ClusterName& subject, const std::optional<std::string>& own);

  /// It exists once the namespace has set a level, and has none on the registry.
  const ClusterName& subject_with_no_level() const { return level_.subject(); }

  StoredSetting mode() { return {*calls_, "mode", owner_}; }
  StoredSetting own_mode(const ClusterName& subject) { return of_subject("own-mode", subject); }
  std::string mode_for(const ClusterName& subject);

 private:
  StoredSetting of_subject(std::string_view kind, const ClusterName& subject);
  const std::set<std::string>& past_levels();
  std::vector<ClusterName> subjects();
  Json config_of(const ClusterName& subject);
  void apply(const ClusterName& subject, const std::string& wanted);

  RegistryCalls* calls_;
  const Policy* policy_;
  const Namespace* space_;
  std::string owner_;
  StoredSetting level_;
  std::optional<std::set<std::string>> past_levels_;
};

}  // namespace tenantry::schemas
