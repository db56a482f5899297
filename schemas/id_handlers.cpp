// Routes by id. Tenants with the same schema share its id, so each answer is cut to what the client may read.
#include <algorithm>

#include "base/crypto.h"
#include "config/sections/address.h"
#include "schemas/answer.h"
#include "schemas/handlers.h"

namespace tenantry::schemas {
namespace {

/// For an id that does not exist, and for one that is another's.
[[noreturn]] void deny_schema(const Call& call) {
  throw Error(
      Code::no_schema,
      "Schema " + (parse_number(call.path.at(2), 0, INT32_MAX) ? call.path[2] + ' ' : "") + "not found");
}

int64_t id_in(const Call& call) {
  const std::optional<int64_t> id = parse_number(call.path.at(2), 0, INT32_MAX);
  if (!id) deny_schema(call);
  return *id;
}

Path path_to_schema(int64_t id) {
  return {"schemas", "ids", std::to_string(id)};
}

enum class Form : uint8_t { object, text_if_plain };

/// Whether every client is to get it as it is.
bool is_plain(const Call& call, const Json& schema) {
  return schema.is_object() && schema.value("references", Json()).empty() && call.map_reply(schema) == schema;
}

Json read_schema(Call& call, int64_t id, Form form = Form::object) {
  // With a query, the registry's error could depend on what a foreign schema is.
  HttpAnswer given = call.calls.send("GET", encode_path(path_to_schema(id)), "");
  std::string digest = given.status == 200 ? crypto::digest(Hash::sha256, given.body) : "";
  SourceCache::Key key{call.principal.home().id(), id};
  const std::optional<SourceCache::Source> known = call.sources.find(key);
  const bool is_known = known && known->digest == digest && call.may_read(known->subject);
  const bool may_be_text = form == Form::text_if_plain;
  if (is_known && known->is_plain && may_be_text && call.query.empty()) return std::move(given.body);

  std::optional<Json> schema = call.calls.try_reading(given);
  // While the registry may still be naming the holders.
  const bool may_pass = may_be_text && schema && is_plain(call, *schema);
  if (!is_known) {
    // Also for an id that does not exist: an answer that was asked for and left unread costs its connection.
    std::optional<ClusterName> source = call.reach.find_source(id);
    if (!source || !schema) deny_schema(call);
    call.sources.add(std::move(key), {std::move(*source), std::move(digest), may_pass});
  }
  if (!call.query.empty()) return call.calls.call("GET", path_to_schema(id), call.query);
  return may_pass ? Json(std::move(given.body)) : std::move(schema).value();
}

std::vector<SubjectVersion> own_holders(Call& call) {
  const int64_t id = id_in(call);
  if (!call.reach.find_source(id)) deny_schema(call);
  std::vector<SubjectVersion> holders = call.reach.holders_of(id, call.query);
  std::erase_if(holders, [&](const SubjectVersion& holder) { return !call.may_read(holder.subject); });
  return holders;
}

int64_t id_of_guid(Call& call) {
  const auto is_hex = [](char c) { return c == '-' || from_hex(std::string(2, c)).has_value(); };
  const std::string& guid = call.path.at(2);
  if (guid.size() != 36 || !std::ranges::all_of(guid, is_hex)) deny_schema(call);
  try {
    for (const Json& place : call.calls.call_if_supported({"schemas", "guids", guid, "ids"}, {})) {
      if (place.at("context") == ".") return place.at("id").get<int64_t>();
    }
  } catch (const Rejection& rejection) {
    if (!rejection.is_not_found()) throw;
  }
  deny_schema(call);
}

}  // namespace

std::optional<int64_t> id_looked_up(const HttpRequest& request) {
  constexpr std::string_view route = "/schemas/ids/";
  if (request.method != "GET" || !request.target.starts_with(route)) return std::nullopt;
  return parse_number(request.target.substr(route.size(), request.target.find('?') - route.size()), 0,
                      INT32_MAX);
}

void start_look_up(int64_t id, const std::string& home, RegistryCalls& calls, SourceCache& sources) {
  calls.ask_ahead(path_to_schema(id));
  if (!sources.find({home, id})) calls.ask_ahead(Reach::path_to_holders(id), with_deleted());
}

Json get_by_id(Call& call) {
  return read_schema(call, id_in(call), Form::text_if_plain);
}

Json get_text_by_id(Call& call) {
  return read_schema(call, id_in(call)).at("schema").get<std::string>();
}

Json list_holders(Call& call) {
  Json holders = Json::array();
  for (const auto& [subject, version] : own_holders(call))
    holders.push_back({{"subject", subject.text()}, {"version", version}});
  return call.page(holders);
}

Json list_holding_subjects(Call& call) {
  std::set<std::string> names;
  for (const SubjectVersion& holder : own_holders(call))
    names.insert(call.principal.subject_name_of(holder.subject).text());
  return call.page(names);
}

Json get_by_guid(Call& call) {
  return read_schema(call, id_of_guid(call));
}

Json list_ids_of_guid(Call& call) {
  const int64_t id = id_of_guid(call);
  if (!call.reach.find_source(id)) deny_schema(call);
  return Json::array({{{"context", "."}, {"id", id}}});
}

Json list_referrers(Call& call) {
  auto ids = call.calls.call("GET", call.path, call.query).get<std::vector<int64_t>>();
  std::erase_if(ids, [&](int64_t id) { return !call.reach.find_readable(call.reach.holders_of(id)); });
  return call.page(ids);
}

}  // namespace tenantry::schemas
