// A registry in memory that answers as Confluent's source does, where that differs from Apicurio: a schema by
// id names one of its holders, a subject with no level is "not found", and there are guids and contexts.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "schemas/answer.h"

namespace tenantry::schemas {

class FakeRegistry final : public Registry {
 public:
  struct Sent {
    std::string method;
    Target target;
    Json body;
  };

  /// Gives the id.
  int64_t add(const std::string& subject, const std::string& text, const Json& references = Json::array()) {
    const Json schema{{"schema", text}, {"references", references}};
    if (std::ranges::count(schemas, schema) == 0) schemas.push_back(schema);
    const int64_t id = std::ranges::find(schemas, schema) - schemas.begin() + 1;
    std::map<int64_t, int64_t>& versions = subjects[subject];
    if (std::ranges::count(versions, id, &Version::second) == 0)
      versions.emplace(versions.empty() ? 1 : versions.rbegin()->first + 1, id);
    return id;
  }

  static Json reference(const std::string& subject, int64_t version = 1) {
    return Json::array({{{"name", "import"}, {"subject", subject}, {"version", version}}});
  }
  static std::string guid_of(int64_t id) { return fmt::format("00000000-0000-0000-0000-{:012}", id); }

  PendingAnswer send(const std::string& method, const std::string& target, const std::string& body,
                     Clock::time_point /*deadline*/) override {
    sent.push_back({method, parse_target(target), body.empty() ? Json() : Json::parse(body)});
    return [made = fault ? *fault : answer_to(sent.back())] { return made; };
  }

  std::vector<Json> schemas;                                   // by id, less one
  std::map<std::string, std::map<int64_t, int64_t>> subjects;  // from version to id
  std::map<std::string, Json> configs;
  std::vector<Sent> sent;
  std::optional<HttpAnswer> fault;
  bool is_terse = false;  // a schema by id is then as Apicurio gives it

 private:
  using Version = std::pair<const int64_t, int64_t>;

  HttpAnswer answer_to(const Sent& request) {
    try {
      return {200, text_of(route(request))};
    } catch (const Rejection& error) {
      return {static_cast<unsigned>(error.status),
              text_of({{"error_code", error.code}, {"message", error.what()}})};
    }
  }

  static void require(bool holds, int code, const std::string& message) {
    if (!holds) throw Rejection(static_cast<Status>(code / 100), code, message);
  }

  Json holders_of(int64_t id) const {
    Json holders = Json::array();
    for (const auto& [subject, versions] : subjects) {
      for (const auto& [version, held] : versions) {
        if (held == id) holders.push_back({{"subject", subject}, {"version", version}});
      }
    }
    return holders;
  }

  Json referrers_of(const std::string& subject, int64_t version) const {
    Json ids = Json::array();
    for (size_t index = 0; index < schemas.size(); ++index) {
      for (const Json& to : schemas[index].at("references")) {
        if (to.at("subject") == subject && to.at("version") == version) ids.push_back(index + 1);
      }
    }
    return ids;
  }

  Json schema_at(const std::string& subject, const Version& version) const {
    Json schema = schemas.at(static_cast<size_t>(version.second - 1));
    schema.update({{"subject", subject}, {"version", version.first}, {"id", version.second}});
    return schema;
  }

  Json by_id(const Path& path) const {
    if (path.at(1) == "types") return Json::array({"AVRO"});
    const int64_t id = std::strtoll(path.at(2).substr(path[2].rfind('-') + 1).c_str(), nullptr, 10);
    Json holders = holders_of(id);
    require(!holders.empty(), 40403, "Schema " + path[2] + " not found");
    if (path[1] == "guids") return Json::array({{{"context", "."}, {"id", id}}});
    if (path.size() > 3) return holders;
    Json schema = schemas.at(static_cast<size_t>(id - 1));
    if (is_terse) return schema;
    schema.update(holders.back());
    schema.update({{"guid", guid_of(id)}, {"maxId", schemas.size()}});
    return schema;
  }

  Json config(const Sent& call) {
    if (call.target.path.size() == 1) return {{"compatibilityLevel", "BACKWARD"}};
    const std::string& subject = call.target.path[1];
    if (call.method == "PUT") {
      for (const auto& item : call.body.items())
        configs[subject][item.key() == "compatibility" ? "compatibilityLevel" : item.key()] = item.value();
      return call.body;
    }
    require(configs.contains(subject), 40408, "Subject '" + subject + "' has no level");
    Json held = configs.at(subject);
    if (call.method == "DELETE") configs.erase(subject);
    return held;
  }

  Json by_version(const Sent& call) {
    const Path& path = call.target.path;
    const std::string& subject = path[1];
    std::map<int64_t, int64_t>& versions = subjects.at(subject);
    const auto found = versions.find(path[3] == "latest" ? versions.rbegin()->first : std::stoll(path[3]));
    require(found != versions.end(), 40402, "Version " + path[3] + " not found.");
    Json referrers = referrers_of(subject, found->first);
    if (path.size() > 4) return referrers;
    if (call.method != "DELETE") return schema_at(subject, *found);
    require(
        referrers.empty(), 42206,
        "It is referred to by " + text_of(holders_of(referrers.empty() ? 0 : referrers[0].get<int64_t>())));
    const int64_t version = found->first;
    versions.erase(found);
    if (versions.empty()) subjects.erase(subject);
    return version;
  }

  Json route(const Sent& call) {
    const Path& path = call.target.path;
    if (path[0] == "schemas") return by_id(path);
    if (path[0] == "config") return config(call);
    if (path[0] == "compatibility") return {{"is_compatible", false}, {"messages", {"unlike " + path[2]}}};
    Json list = Json::array();
    if (path.size() == 1) {
      for (const auto& [subject, versions] : subjects) list.push_back(subject);
      return list;
    }
    const std::string& subject = path[1];
    const std::string text = call.body.is_object() ? text_of(call.body.value("schema", Json())) : "";
    if (call.method == "POST" && path.size() == 3) {
      require(call.body.value("schema", Json()).is_string(), 42201, "Invalid schema for " + subject);
      return {{"id", add(subject, call.body.at("schema"), call.body.value("references", Json::array()))}};
    }
    require(subjects.contains(subject), 40401, "Subject '" + subject + "' not found.");
    if (path.size() > 3) return by_version(call);
    for (const Version& version : subjects.at(subject)) {
      Json schema = schema_at(subject, version);
      if (text_of(schema.at("schema")) == text || path.back() == "metadata") return schema;
      list.push_back(version.first);
    }
    require(call.method != "POST", 40403, "Schema not found");
    if (call.method == "DELETE") {
      configs.erase(subject);
      subjects.erase(subject);
    }
    return list;
  }
};

/// One request, as `principal`.
inline Answer ask(FakeRegistry& registry, SourceCache& sources, const Principal& principal,
                  const std::string& method, const std::string& target, const std::string& body = "") {
  RegistryCalls calls(registry);
  return answer(principal, {.method = method, .target = target, .body = body}, calls, sources);
}

}  // namespace tenantry::schemas
