// tenantry-decoder: shows records as JSON for a peek. Tenants write both the schemas and the records, and the
// formats' libraries bound neither work nor stack, so this runs as a process of its own, with limits.
//
// Standard input has one MessagePack object:
//   milliseconds  for all of the work
//   schemas       by id: type, and files, a list of name and text
//   records       a list of id and payload
// Standard output gets a line for each record in turn: a JSON object with `json` or `error`.
#include <sys/resource.h>
#include <sys/time.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "decoder/formats.h"

namespace tenantry::decoder {
namespace {

using Json = nlohmann::json;
using namespace std::chrono;

constexpr rlim_t most_memory = rlim_t{128} << 20U;
constexpr size_t longest_json = size_t{1} << 20U;
constexpr seconds longest_record{2};

void set_limit(int resource, rlim_t most) {
  const rlimit limit{most, most};
  if (setrlimit(resource, &limit) != 0) throw std::runtime_error("cannot set its own limits");
}

/// SIGALRM then ends the process.
void stop_after(microseconds time) {
  const int64_t count = std::max<int64_t>(time.count(), 1);
  const itimerval timer{.it_value = {count / 1'000'000, count % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

Decode decoder_for(const Json& schema) {
  std::vector<Schema> files;
  for (const Json& file : schema.at("files"))
    files.push_back({file.at("name").get<std::string>(), file.at("text").get<std::string>()});
  if (schema.at("type") == "AVRO") return avro_decoder(files);
  if (schema.at("type") == "PROTOBUF") return protobuf_decoder(files);
  if (schema.at("type") != "JSON")
    throw std::runtime_error("its schema is not Avro, Protobuf or JSON Schema");
  return [](std::string_view payload) {
    if (!Json::accept(payload)) throw std::runtime_error("it is not JSON");
    return std::string(payload);
  };
}

void run() {
  set_limit(RLIMIT_AS, most_memory);
  set_limit(RLIMIT_CORE, 0);
  const Json job = Json::from_msgpack(std::cin);
  const auto deadline = steady_clock::now() + milliseconds(job.at("milliseconds").get<int64_t>());
  std::map<std::string, Decode> decoders;
  for (const Json& record : job.at("records")) {
    stop_after(
        std::min<microseconds>(longest_record, duration_cast<microseconds>(deadline - steady_clock::now())));
    Json line;
    try {
      const auto id = record.at("id").get<std::string>();
      if (!decoders.contains(id)) decoders.emplace(id, decoder_for(job.at("schemas").at(id)));
      const Json::binary_t& payload = record.at("payload").get_binary();
      const std::string text = decoders.at(id)(std::string(payload.begin(), payload.end()));
      line = text.size() <= longest_json ? Json{{"json", text}} : Json{{"error", "as JSON it is over 1 MiB"}};
    } catch (const std::runtime_error& error) {
      line = {{"error", std::string(error.what()).substr(0, 500)}};
    }
    std::cout << line.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace tenantry::decoder

int main() {
  try {
    tenantry::decoder::run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "tenantry-decoder is for `tenantry topic peek --decode` to run: " << error.what() << '\n';
    return 1;
  }
}
