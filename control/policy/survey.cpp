#include "control/policy/survey.h"

#include <stdexcept>
#include <utility>

#include "cluster/admin/list_names.h"
#include "control/topics/rescan.h"
#include "schemas/http_registry.h"

namespace tenantry {
namespace {

void require_all_answers(const Unreachable& unreachable) {
  if (!unreachable.empty())
    throw std::runtime_error("cannot check whether names would change hands: " + describe(unreachable));
}

}  // namespace

ExistingNames survey_names(AdminPool& admins, const Config& files) {
  Unreachable unreachable;
  const auto surveys = admins.ask_each(
      admins.clusters(), unreachable,
      [](const std::string& /*cluster*/, ClusterAdmin& admin) { return survey_cluster(admin); });
  require_all_answers(unreachable);
  ExistingNames all;
  for (const auto& [cluster, names] : surveys) all.merge(names);
  if (!files.schema_registry) return all;
  try {
    all.names.at(static_cast<size_t>(Kind::subject)) =
        schemas::survey_subjects(*files.schema_registry, admins.abandonment());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("cannot check whether subjects would change hands: ") +
                             error.what());
  }
  return all;
}

TakeSurvey surveys_through(AdminPool& admins, std::shared_ptr<const Config> files) {
  return [&admins, config = std::move(files)](std::shared_ptr<const State> known) {
    Survey survey{.inventory = take_inventory(admins, std::move(known), {})};
    require_all_answers(survey.inventory.unreachable);
    survey.names = survey_names(admins, *config);
    return survey;
  };
}

AcceptedChange commit_checked(StateStore& store, const TakeSurvey& take_survey, const Propose& propose) {
  Verdict verdict;
  const auto attempt = [&](const Survey* survey) {
    store.change([&](Draft& draft) {
      verdict = propose(draft, survey);
      if (const auto* accepted = std::get_if<AcceptedChange>(&verdict))
        draft.adopt(accepted->records, accepted->after);
    });
  };
  attempt(nullptr);
  if (std::holds_alternative<SurveyNeeded>(verdict)) {
    const Survey survey = take_survey(store.effective()->state);
    attempt(&survey);
  }
  if (const auto* refusal = std::get_if<ApiError>(&verdict)) throw ApiError(*refusal);
  return std::get<AcceptedChange>(std::move(verdict));
}

}  // namespace tenantry
