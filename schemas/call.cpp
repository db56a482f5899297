#include "schemas/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <utility>

#include "base/json_limits.h"
#include "config/sections/address.h"
#include "schemas/references.h"
#include "tenancy/name_syntax.h"

namespace tenantry::schemas {
namespace {

Path parts_of(const Route& route) {
  Path parts;
  for (std::string_view rest = route.path; !rest.empty();
       rest.remove_prefix(std::min(parts.back().size() + 1, rest.size())))
    parts.emplace_back(rest.substr(0, rest.find('/')));
  return parts;
}

bool fits(const Route& route, const Path& path) {
  const size_t count = route.path.empty() ? 0 : 1 + static_cast<size_t>(std::ranges::count(route.path, '/'));
  return count == path.size() &&
         std::ranges::equal(parts_of(route), path, [](const std::string& wanted, const std::string& part) {
           return wanted.size() == 1 || wanted == part;
         });
}

const Field* find_field(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

std::string read_level(const Json& value) {
  constexpr std::array levels{
      "NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"};
  std::string level = value.is_string() ? boost::to_upper_copy(value.get<std::string>()) : "";
  if (std::ranges::count(levels, level) > 0) return level;
  throw Error(Code::invalid_level,
              "Invalid compatibility level. The levels are NONE, BACKWARD, FORWARD and FULL, the last three "
              "also with _TRANSITIVE.");
}

}  // namespace

void require_json(const HttpRequest& request) {
  const std::string type =
      boost::to_lower_copy(request.content_type.substr(0, request.content_type.find(';')));
  if (!type.empty() && !type.ends_with("json") && type != "application/octet-stream")
    throw Error(Code::wrong_content_type, "The Content-Type must be application/vnd.schemaregistry.v1+json.");
}

Call::Call(const Principal& who, RegistryCalls& registry, SourceCache& cache)
    : principal(who),
      calls(registry),
      sources(cache),
      reach(
          registry, [this](ClusterNameView name) { return may_read(name); }, who.home().prefix) {}

void Call::read(const HttpRequest& request) {
  find_route(request);
  read_parameters();
  read_subject();
  if (!route->request.empty()) read_body(request);
}

void Call::find_route(const HttpRequest& request) {
  try {
    Target target = parse_target(request.target);
    path = std::move(target.path);
    given = std::move(target.query);
  } catch (const ApiError& error) {
    throw Error(Code::bad_request, error.what());
  }
  bool has_path = false;
  for (const Route& candidate : all_routes()) {
    if (!fits(candidate, path)) continue;
    has_path = true;
    if (candidate.method == request.method) route = &candidate;
  }
  if (route != nullptr) return;
  throw Error(has_path ? Code::wrong_method : Code::no_route,
              fmt::format("The proxy has no rule for this {}.", has_path ? "method" : "route"));
}

void Call::read_parameters() {
  const std::span<const Parameter> known = all_parameters();
  const std::string taken = fmt::format(" {}", route->parameters);
  for (auto& [name, value] : std::exchange(given, {})) {
    const auto rule = std::ranges::find(known, name, &Parameter::name);
    if (rule == known.end())
      throw Error(Code::bad_request,
                  fmt::format("The proxy has no rule for the parameter {}.", printable(name)));
    // franz-go sends the same parameters with each of the calls that make up one operation.
    if (taken.find(' ' + name + ' ') == std::string::npos) continue;
    given[name] = value;
    if (rule->use == Parameter::Use::flag) query[name] = flag(name) ? "true" : "false";
    if (rule->use == Parameter::Use::text) query[name] = value;
  }
}

ClusterName Call::locate(const std::string& name) {
  OrRefusal<ClusterName> found = principal.locate_subject(ClientNameView(name));
  if (Refusal* refusal = std::get_if<Refusal>(&found)) throw Denial(std::move(*refusal), name);
  spellings_.emplace(std::get<ClusterName>(found).text(), name);
  return std::get<ClusterName>(std::move(found));
}

void Call::require_readable(const ClusterName& name, std::optional<int64_t> version,
                            std::string_view as_written) {
  std::optional<Refusal> refusal = principal.check_subject(name, Operation::any);
  if (!refusal) return;
  if (version && !is_reserved(Kind::subject, name) && reach.find_source({{name, *version}})) return;
  throw Denial(std::move(*refusal), as_written);
}

void Call::read_subject() {
  const Path parts = parts_of(*route);
  const auto place_of = [&](std::string_view part) {
    return static_cast<size_t>(std::ranges::find(parts, part) - parts.begin());
  };
  const size_t version_at = place_of("V");
  std::optional<int64_t> version;
  if (version_at < path.size()) {
    version = parse_number(path[version_at], -1, INT32_MAX);
    if (version == 0 || (!version && path[version_at] != "latest"))
      throw Error(Code::invalid_version,
                  R"(The version must be "latest", or a number from 1 to 2147483647.)");
    if (version == -1) version.reset();
    path[version_at] = version ? std::to_string(*version) : "latest";
  }
  const size_t subject_at = place_of("S");
  if (subject_at == path.size()) {
    if (!route->changes() || principal.subject_operations_in(principal.home()).has(route->needs)) return;
    const std::string reason = "the client lacks the right to manage all of its home";
    throw Denial({ErrorCode::topic_authorization_failed, "The client is denied this operation.", reason}, "");
  }
  written = path[subject_at];
  subject = locate(written);
  path[subject_at] = subject.text();
  if (route->follows_references) return require_readable(subject, version, written);
  if (std::optional<Refusal> refusal = principal.check_subject(subject, route->needs))
    throw Denial(std::move(*refusal), written);
}

Json Call::map_references(const Json& references) {
  if (!references.is_array() || references.size() > most_direct_references) {
    throw Error(Code::invalid_schema,
                fmt::format("The references must be a list of at most {}.", most_direct_references));
  }
  Json mapped = Json::array();
  for (const Json& reference : references) {
    const auto part = [&](const char* key) {
      return reference.is_object() ? reference.value(key, Json()) : Json();
    };
    if (reference.size() != 3 || !part("name").is_string() || !part("subject").is_string() ||
        !part("version").is_number_integer() || part("version") < -1 || part("version") > INT32_MAX)
      throw Error(Code::invalid_schema,
                  "A reference must have a name, a subject and a version, and no more.");
    const auto name = part("subject").get<std::string>();
    const auto version = part("version").get<int64_t>();
    const ClusterName target = locate(name);
    require_readable(target, version > 0 ? std::optional(version) : std::nullopt, name);
    mapped.push_back({{"name", part("name")}, {"subject", target.text()}, {"version", version}});
  }
  return mapped;
}

void Call::read_body(const HttpRequest& request) {
  require_json(request);
  constexpr size_t most_values = 50'000;
  const bool is_small = find_json_excess(request.body, {.values = most_values}) == JsonExcess::none;
  const std::optional<Json> sent = is_small ? parse_object(request.body) : std::nullopt;
  if (!sent) {
    throw Error(
        Code::bad_request,
        "The body is not a JSON object in UTF-8, of at most 16 levels, 10,000 keys and 50,000 values.");
  }
  body = Json::object();
  for (const auto& item : sent->items()) {
    const Json& value = item.value();
    if (value.is_null()) continue;
    const Field* field = find_field(route->request, item.key());
    if (field == nullptr) {
      throw Error(Code::unknown_field,
                  fmt::format("The proxy has no rule for the field {} here.", printable(item.key())));
    }
    switch (field->role) {
      case Role::references: body[item.key()] = map_references(value); break;
      case Role::level: body["compatibility"] = read_level(value); break;
      case Role::chosen_id:
        if (value != -1) throw Error(Code::not_permitted, "Ids are shared, so a client cannot choose one.");
        break;
      default: body[item.key()] = value;
    }
  }
  if (const std::optional<std::string> link = find_remote_reference(body)) {
    throw Error(
        Code::invalid_schema,
        fmt::format("The $ref {} leads outside the schema, and is not the name of one of its references.",
                    printable(*link)));
  }
}

Json Call::map_object(const Json& object) const {
  const auto name_of = [&](const Json& holder, bool in_context) {
    const auto name = holder.at("subject").get<std::string>();
    return name == subject.text() && !in_context
               ? written
               : principal.subject_name_of(ClusterNameView(name), in_context).text();
  };
  Json mapped = Json::object();
  for (const auto& item : object.items()) {
    const Field* field = find_field(route->reply, item.key());
    if (field == nullptr) continue;
    Json& value = mapped[item.key()] = item.value();
    if (value.is_null()) continue;
    if (field->role == Role::subject) value = name_of(object, false);
    if (field->role == Role::prose) {
      for (Json& text : value) text = reword(text.get<std::string>());
    }
    if (field->role != Role::references) continue;
    // Confluent's Java client looks for a reference in its referrer's context, unless it names another.
    for (Json& reference : value) {
      reference = {{"name", reference.at("name")},
                   {"subject", name_of(reference, written.starts_with(':'))},
                   {"version", reference.at("version")}};
    }
  }
  return mapped;
}

Json Call::map_reply(Json reply) const {
  if (reply.is_object()) return map_object(reply);
  for (Json& item : reply) {
    if (item.is_structured()) item = map_object(item);
  }
  return reply;
}

std::string Call::reword(std::string_view text) const {
  std::string reworded;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(
        spellings_, [&](const auto& spelling) { return text.starts_with(spelling.first); });
    reworded += found != spellings_.end() ? found->second : text.substr(0, 1);
    text.remove_prefix(found != spellings_.end() ? found->first.size() : 1);
  }
  return reworded;
}

bool Call::flag(std::string_view name) const {
  const auto found = given.find(name);
  return found != given.end() && boost::to_lower_copy(found->second) == "true";
}

std::pair<size_t, size_t> Call::window(size_t size) const {
  const auto number = [&](const char* name) {
    const auto found = given.find(name);
    const std::optional<int64_t> value =
        found == given.end() ? 0 : parse_number(found->second, -1, INT32_MAX);
    if (!value) throw Error(Code::bad_request, fmt::format("The {} must be a whole number.", name));
    return static_cast<size_t>(std::max<int64_t>(*value, 0));
  };
  const size_t first = std::min(number("offset"), size);
  return {first, number("limit") == 0 ? size : std::min(first + number("limit"), size)};
}

Json Call::page(const Json& list) const {
  Json shown = Json::array();
  for (auto [index, end] = window(list.size()); index < end; ++index) shown.push_back(list.at(index));
  return shown;
}

HomeSettings& Call::settings() {
  const Policy& policy = principal.policy();
  if (!settings_)
    settings_.emplace(calls, policy,
                      subject.empty() ? principal.home() : *policy.owner_of(Kind::subject, subject).space);
  return *settings_;
}

}  // namespace tenantry::schemas
