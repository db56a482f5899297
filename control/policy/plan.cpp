#include "control/policy/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <list>

#include "base/json_object.h"
#include "config/document/secrets.h"
#include "config/load.h"
#include "control/policy/orphans.h"
#include "control/policy/policy_comparison.h"
#include "proxy/reload.h"

namespace tenantry {
namespace {

/// Puts the running tokens in place of the stand-ins that mean them.
class TokenMatcher {
 public:
  explicit TokenMatcher(bool compares_values) : compares_values_(compares_values) {}

  void match(std::vector<Token>& proposed, const std::vector<Token>& running) {
    std::list<Token> unmatched(running.begin(), running.end());
    for (Token& token : proposed) {
      const auto found =
          std::ranges::find_if(unmatched, [&](const Token& candidate) { return is_same(token, candidate); });
      if (found == unmatched.end()) continue;
      found->expires = token.expires;
      found->given_expiry = token.given_expiry;
      found->label = token.label;
      found->issued_live = false;
      token = std::move(*found);
      unmatched.erase(found);
    }
  }

  bool has_guessed() const { return has_guessed_; }

 private:
  bool is_same(const Token& token, const Token& candidate) {
    if (!token.source.starts_with(withheld_value)) return token.source == candidate.source;
    const std::string fingerprint = token.source.substr(withheld_value.size());
    if (compares_values_ && !fingerprint.empty()) return candidate.fingerprint() == fingerprint;
    const bool could_be = candidate.source.empty() && !candidate.issued_live;
    has_guessed_ = has_guessed_ || could_be;
    return could_be;
  }

  bool compares_values_;
  bool has_guessed_ = false;
};

std::shared_ptr<const Config> load_with_running_tokens(const PlanRequest& request,
                                                       std::vector<std::string>& warnings) {
  const Config& running = *request.running->config;
  TokenMatcher matcher(request.compares_tokens);
  const LoadResult loaded = load_sent_config(request.proposed, [&](Config& files, PolicySpec& spec) {
    for (Client& client : spec.clients) {
      const std::string login = client.login();
      const Client* known = running.policy->find_client(login);
      if (known != nullptr && known->login() == login) matcher.match(client.tokens, known->tokens);
    }
    for (Operator& user : files.operators) {
      const auto known = std::ranges::find(running.operators, user.name, &Operator::name);
      if (known != running.operators.end()) matcher.match(user.tokens, known->tokens);
    }
  });
  if (!loaded.config) throw ApiError(Status::bad_request, some_of(loaded.faults, "; "), no_tenant());
  if (matcher.has_guessed()) {
    warnings.emplace_back(
        "tokens that the files hold themselves are taken to be unchanged; `tenantry policy plan` compares "
        "them for the role admin");
  }
  return loaded.config;
}

/// Without the records' pins, which no file has changed.
Config as_declared(const EffectiveConfig& effective) {
  Config config = *effective.files;
  config.policy = std::make_shared<const Policy>(*effective.declared, effective.policy().shared_teams());
  return config;
}

class Planner {
 public:
  explicit Planner(const PlanRequest& request)
      : request_(request),
        before_(*request.running),
        files_(load_with_running_tokens(request, warnings_)),
        refusals_(find_reload_faults(*before_.files, *files_)),
        after_(with_files(request.running, files_)) {}

  Json run() && {
    erase_orphans();
    // It needs nothing of the clusters, so it runs while they are asked.
    std::future<Json> changes = std::async(compare_objects, as_declared(before_), as_declared(*after_));
    Json names = check_names();
    for (const Fault& fault : added_faults(after_->faults, before_.faults))
      warnings_.push_back("a live change would be left out: " + fault.message);
    const std::set<std::string_view> known(before_.warnings.begin(), before_.warnings.end());
    std::ranges::copy_if(after_->warnings, std::back_inserter(warnings_),
                         [&](const std::string& warning) { return !known.contains(warning); });
    if (!refusals_.empty())
      warnings_.emplace_back("a refused reload still applies its lost tokens and rights");
    return object_of({"refused", "changes", "access", "names", "disconnected", "warnings"}, refusals_,
                     changes.get(), compare_rights(unrestricted(before_), unrestricted(*after_)),
                     std::move(names), find_disconnections(*before_.config, *after_->config), warnings_);
  }

 private:
  void erase_orphans() {
    Orphans orphans;
    orphans.follow(&before_, *after_, true);
    if (orphans.doomed().empty()) return;
    Draft draft(after_);
    for (const std::string& record : orphans.doomed()) {
      draft.erase(record);
      warnings_.push_back(fmt::format("the live {} would be erased for good", record));
    }
    erased_ = draft.records();
    after_ = std::make_shared<const EffectiveConfig>(draft.outcome(files_, *after_));
  }

  Json check_names() {
    const bool is_checked = needs_survey(before_, *after_, {});
    if (!is_checked && !ownership_may_differ(*before_.declared, *after_->declared)) return Json::array();
    try {
      const Survey survey = request_.take_survey(before_.state);
      if (is_checked) judge(survey);
      return compare_owners(before_.policy(), after_->policy(), survey.names);
    } catch (const std::runtime_error& error) {
      (is_checked ? refusals_ : warnings_).emplace_back(error.what());
      return Json::array();
    }
  }

  void judge(const Survey& survey) {
    if (!before_.files->state) {
      const std::vector<Move> moves =
          find_moves(before_.files->policy, files_->policy, survey.names, rights_by_rule_in(*files_));
      if (!moves.empty()) refusals_.push_back(describe(moves));
      return;
    }
    Draft draft(request_.running);
    for (const StateRecord& record : erased_) draft.add(record);
    const Verdict verdict = check_policy_change(draft, files_, &survey, {}, after_.get());
    if (const auto* refusal = std::get_if<ApiError>(&verdict)) refusals_.emplace_back(refusal->what());
    if (const auto* accepted = std::get_if<AcceptedChange>(&verdict)) after_ = accepted->after;
  }

  const PlanRequest& request_;
  const EffectiveConfig& before_;
  std::vector<std::string> warnings_;
  std::shared_ptr<const Config> files_;
  std::vector<std::string> refusals_;
  std::shared_ptr<const EffectiveConfig> after_;
  std::vector<StateRecord> erased_;
};

}  // namespace

Json make_plan(const PlanRequest& request) {
  return Planner(request).run();
}

}  // namespace tenantry
