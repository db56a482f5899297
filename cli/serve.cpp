#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "config/document/report.h"
#include "control/control.h"
#include "proxy/server.h"
#include "proxy/signals.h"
#include "telemetry/log.h"

namespace tenantry {
namespace {

constexpr std::chrono::seconds flush_limit{1};

/// One object on each line, in ASCII alone, so that no text in a message can start another.
class JsonLines final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& line) override {
    using namespace std::chrono;
    const nlohmann::json text = std::string(message.payload.begin(), message.payload.end());
    fmt::format_to(std::back_inserter(line),
                   R"({{"time":"{:%FT%T}.{:03}Z","level":"{}","message":{}}})"
                   "\n",
                   fmt::gmtime(system_clock::to_time_t(message.time)),
                   duration_cast<milliseconds>(message.time.time_since_epoch()).count() % 1000,
                   spdlog::level::to_string_view(message.level),
                   text.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }
  std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonLines>(); }
};

/// The parser has checked the option, but not the variable.
std::string choose(const Arguments& arguments, std::string_view option, const char* variable,
                   const char* fallback) {
  std::string choice = lower_case(arguments.find(option, variable).value_or(fallback));
  const auto& choices = std::ranges::find(arguments.command->options, option, &Option::name)->choices;
  if (std::ranges::find(choices, choice) != choices.end()) return choice;
  throw UsageError(
      fmt::format("{} is {}; the values are {}", variable, printable(choice), fmt::join(choices, ", ")));
}

void set_up_log(const std::string& level) {
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(level));
}

Exit serve_until_stopped(const std::filesystem::path& file, bool as_json) {
  const auto load = [file] { return load_policy(file); };
  LoadResult loaded = as_json ? load() : load_or_print_faults(file);
  if (!loaded.config) {
    if (as_json)
      std::ranges::for_each(loaded.faults, [](const std::string& fault) { spdlog::error("{}", fault); });
    return Exit::bad_input;
  }
  for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
  try {
    serve(load, std::move(loaded), make_control);
  } catch (const std::exception& error) {
    if (!as_json) {
      flush_log(flush_limit);
      throw;
    }
    spdlog::error("{}", error.what());
    return Exit::failed;
  }
  return Exit::done;
}

}  // namespace

Exit run_serve(const Arguments& arguments) {
  const std::filesystem::path file = find_policy(arguments);
  const bool as_json = choose(arguments, "--log-format", "TENANTRY_LOG_FORMAT", "text") == "json";
  const std::string level = choose(arguments, "--log-level", "TENANTRY_LOG_LEVEL", "info");
  watch_signals();
  start_log_queue();
  set_up_log(level);
  if (as_json) spdlog::set_formatter(std::make_unique<JsonLines>());
  const Exit status = serve_until_stopped(file, as_json);
  flush_log(flush_limit);
  return status;
}

void start_log(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tenantry"));
  set_up_log(level);
}

}  // namespace tenantry
