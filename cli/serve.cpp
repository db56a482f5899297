#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "control/control.h"
#include "proxy/server.h"

namespace tenantry {

Exit run_serve(const std::filesystem::path& file, const std::string& log_level) {
  LoadResult loaded = load_or_complain(file);
  if (!loaded.config) return Exit::bad_input;
  start_log(log_level);
  for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
  serve(file, std::move(loaded), make_control);
  return Exit::done;
}

void start_log(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tenantry"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(level));
}

}  // namespace tenantry
