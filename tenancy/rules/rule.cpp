#include "tenancy/rules/rule.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace tenantry {
namespace {

using Visit = std::function<void(const Field&, const std::string& path)>;

/// Paths start with a dot, so that a rule's path matches only at the start of a name.
void for_each_field(const Field& parent, Versions versions, const Visit& visit,
                    const std::string& above = "") {
  for (const Field& field : parent.children()) {
    const Versions present = versions.overlap(field.versions);
    if (present.empty()) continue;
    const std::string path = fmt::format("{}.{}", above, field.name);
    visit(field, path);
    for_each_field(field, present, visit, path);
  }
}

bool needs_rule(const Field& field) {
  return field.type == Type::string || field.type == Type::bytes || field.type == Type::records ||
         field.type == Type::uuid ||
         (field.type == Type::int32 &&
          (field.name.ends_with("AuthorizedOperations") || field.name == "SessionId"));
}

/// A stream never holds a decoded message, so it runs no hook or guard that takes one. Nor can it leave a
/// topic out of a reply whose length has gone ahead.
bool streams_can_follow(const ApiRule& rule) {
  if (rule.api == Api::produce) {
    return rule.prepare == nullptr && rule.adjust == nullptr && !rule.all_or_nothing &&
           !rule.always_forward && std::ranges::none_of(rule.request, [](const FieldRule& field) {
             return field.guard != nullptr || field.quiet || field.not_in_reply;
           });
  }
  if (rule.api != Api::fetch && rule.api != Api::share_fetch) return true;
  return rule.inspect == nullptr && rule.finish == nullptr &&
         std::ranges::all_of(rule.response, [](const FieldRule& field) {
           return (field.role != Role::topic && field.role != Role::topic_id) ||
                  (field.closes && !field.listed && !field.internal);
         });
}

class Planner {
 public:
  std::vector<FieldPlan> plans{all_fields.size()};
  std::vector<std::string> gaps;

  void add(const ApiRule& rule) {
    const ApiSchema& api = schema_of(rule.api);
    const Versions versions = offered_versions(rule);
    for (const Entries& entries : rule.entries) {
      const Field* request = locate(api.request, entries.request);
      const Field* response = locate(api.response, entries.response);
      if (request != nullptr) plans[request->id()].answered_in = response;
    }
    const bool is_local = rule.handling == Handling::local || rule.handling == Handling::refused;
    if (is_local != (rule.answer != nullptr))
      gaps.push_back(fmt::format("{} must have an answer if, and only if, it is local or refused", api.name));
    // Nothing of the others reaches a broker or comes from one.
    if (rule.handling != Handling::mapped) return;
    add_message(api.request, versions, rule.request);
    add_message(api.response, versions, rule.response);
    if (!streams_can_follow(rule))
      gaps.push_back(fmt::format("{} has a rule that its stream cannot follow", api.name));
  }

 private:
  const Field* locate(const Field& message, std::string_view wanted) {
    const Field* found = nullptr;
    for_each_field(message, {}, [&](const Field& field, const std::string& path) {
      if (field.is_array && std::string_view(path).substr(1) == wanted) found = &field;
    });
    if (found == nullptr) gaps.push_back(fmt::format("{} has no array {}", message.name, wanted));
    return found;
  }

  void add_message(const Field& message, Versions versions, const std::vector<FieldRule>& rules) {
    std::vector<std::pair<const Field*, std::string>> fields;
    for_each_field(message, versions, [&](const Field& field, const std::string& path) {
      if (needs_rule(field)) fields.emplace_back(&field, path);
    });
    for (const FieldRule& rule : rules) {
      for (std::string_view paths = rule.paths; !paths.empty();) {
        const std::string ending = fmt::format(".{}", paths.substr(0, paths.find(' ')));
        paths.remove_prefix(std::min(paths.size(), ending.size()));
        bool used = false;
        for (const auto& [field, path] : fields) {
          if (!path.ends_with(ending)) continue;
          used = true;
          if (plans[field->id()].rule != nullptr)
            gaps.push_back(fmt::format("{}{} has two rules", message.name, path));
          plans[field->id()].rule = &rule;
        }
        if (!used) gaps.push_back(fmt::format("{} has no field {}", message.name, ending));
      }
    }
    for (const auto& [field, path] : fields) {
      if (plans[field->id()].rule == nullptr)
        gaps.push_back(fmt::format("{}{} has no rule", message.name, path));
    }
    mark(message);
  }

  bool mark(const Field& field) {
    FieldPlan& plan = plans[field.id()];
    plan.matters = plan.rule != nullptr && plan.rule->role != Role::plain;
    for (const Field& child : field.children()) plan.matters |= mark(child);
    return plan.matters;
  }
};

}  // namespace

const ApiRule* find_rule(int16_t key) {
  static const std::vector<const ApiRule*> by_key = [] {
    std::vector<const ApiRule*> index(static_cast<size_t>(all_apis.back().key) + 1);
    for (const ApiRule& rule : rule_table()) index[static_cast<size_t>(rule.api)] = &rule;
    return index;
  }();
  return find_api(key) == nullptr ? nullptr : by_key[static_cast<size_t>(key)];
}

const ApiRule& rule_of(Api api) {
  return *find_rule(static_cast<int16_t>(api));
}

Versions offered_versions(const ApiRule& rule) {
  return rule.handling == Handling::not_offered ? Versions{0, -1}
                                                : rule.versions.overlap(schema_of(rule.api).versions);
}

const FieldPlan& plan_of(const Field& field) {
  static const std::vector<FieldPlan> plans = [] {
    Planner planner;
    for (const ApiRule& rule : rule_table()) planner.add(rule);
    // A field without a rule would pass unchecked, so with one the proxy serves nothing.
    if (!planner.gaps.empty())
      throw std::logic_error("the rule table is incomplete: " + planner.gaps.front());
    return std::move(planner.plans);
  }();
  return plans[field.id()];
}

std::vector<std::string> find_gaps(const ApiRule& rule) {
  Planner planner;
  planner.add(rule);
  return std::move(planner.gaps);
}

}  // namespace tenantry
