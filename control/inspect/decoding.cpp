#include "control/inspect/decoding.h"

#include <deque>

#include "base/subprocess.h"
#include "schemas/references.h"

namespace tenantry {
namespace {

using namespace schemas;

/// A zero, and the id.
constexpr size_t prefix_size = 5;
constexpr size_t most_schema_bytes = size_t{8} << 20U;
constexpr size_t most_json_bytes = size_t{8} << 20U;

std::optional<int64_t> id_before(std::string_view bytes) {
  if (bytes.size() < prefix_size || bytes.front() != '\0') return std::nullopt;
  int64_t id = 0;
  for (const char byte : bytes.substr(1, prefix_size - 1)) id = id * 256 + static_cast<unsigned char>(byte);
  return id > 0 && id <= INT32_MAX ? std::optional(id) : std::nullopt;
}

/// The schemas of one peek, in the form that decoder/main.cpp describes.
class WriterSchemas {
 public:
  WriterSchemas(RegistryCalls& calls, const Reach::MayRead& may_read)
      : calls_(&calls), reach_(calls, may_read, "") {}

  /// Why the id cannot be used; empty if it can.
  const std::string& add(int64_t id) {
    const auto [entry, is_new] = faults_.try_emplace(id);
    try {
      if (is_new) entry->second = fetch(id);
    } catch (const Error& error) {
      entry->second = error.what();
    } catch (const Rejection&) {
      entry->second = "the schema registry does not give its schema";
    } catch (const Json::exception&) {
      entry->second = "the schema registry's reply cannot be read";
    }
    return entry->second;
  }

  nlohmann::json by_id = nlohmann::json::object();

 private:
  std::string fetch(int64_t id) {
    if (!reach_.find_source(id)) return "no subject of the topic's tenant has this schema";
    const Json schema = calls_->call("GET", {"schemas", "ids", std::to_string(id)});
    std::vector<ReferredSchema> all = collect_references(*calls_, schema);
    all.push_back({.name = "/", .text = schema.at("schema").get<std::string>()});
    nlohmann::json files;
    for (const ReferredSchema& file : all) {
      bytes_ += file.text.size();
      if (bytes_ > most_schema_bytes) return "the schemas of these messages are over 8 MiB together";
      files.push_back({{"name", file.name}, {"text", file.text}});
    }
    by_id[std::to_string(id)] = {{"type", schema.value("schemaType", "AVRO")}, {"files", std::move(files)}};
    return {};
  }

  RegistryCalls* calls_;
  Reach reach_;
  std::map<int64_t, std::string> faults_;
  size_t bytes_ = 0;
};

/// Takes those that the decoder has answered off the queue, and the one that ended it, if any. Gives how much
/// it wrote.
size_t run_decoder(std::deque<Decoding*>& waiting, const nlohmann::json& by_id, Clock::duration time,
                   size_t room) {
  nlohmann::json job{{"milliseconds", std::chrono::ceil<std::chrono::milliseconds>(time).count()},
                     {"schemas", by_id}};
  for (const Decoding* part : waiting) {
    const std::string_view payload = part->bytes.substr(prefix_size);
    job["records"].push_back({{"id", std::to_string(part->schema_id.value_or(0))},
                              {"payload", nlohmann::json::binary({payload.begin(), payload.end()})}});
  }
  std::string input;
  nlohmann::json::to_msgpack(job, input);
  const std::string output = run_sibling("tenantry-decoder", input, room);
  for (std::string_view rest = output; !waiting.empty(); waiting.pop_front()) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) {
      if (output.size() == room) break;
      waiting.front()->error = "decoding it takes more time or memory than a peek has";
      waiting.pop_front();
      break;
    }
    const Json line = parse_object(rest.substr(0, end)).value_or(Json::object());
    waiting.front()->json = line.value("json", "");
    waiting.front()->error = line.value("error", "");
    rest.remove_prefix(end + 1);
  }
  return output.size();
}

}  // namespace

void decode_all(std::vector<Decoding>& parts, Registry& registry, const Reach::MayRead& may_read) {
  const Clock::time_point deadline = Clock::now() + decoding_time;
  RegistryCalls calls(registry, deadline - RegistryCalls::time_limit);
  WriterSchemas found(calls, may_read);
  std::deque<Decoding*> waiting;
  for (Decoding& part : parts) {
    part.schema_id = id_before(part.bytes);
    if (!part.schema_id) continue;
    part.error = part.was_cut ? "it is over the 64 KiB that a peek keeps" : found.add(*part.schema_id);
    if (part.error.empty()) waiting.push_back(&part);
  }
  std::string cause = "the peek has no time or room left to decode it";
  try {
    for (size_t room = most_json_bytes; !waiting.empty() && room > 0 && Clock::now() < deadline;)
      room -= run_decoder(waiting, found.by_id, deadline - Clock::now(), room);
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  for (Decoding* part : waiting) part->error = cause;
}

}  // namespace tenantry
