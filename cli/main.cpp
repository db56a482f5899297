// The command line. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>

#include <iostream>

#include "cli/commands.h"

namespace tenantry {
namespace {

CLI::App* with_version(CLI::App* command) {
  command->set_version_flag("--version", "tenantry " TENANTRY_VERSION, "Print the version and exit");
  return command;
}

Exit run(int argc, char** argv) {
  CLI::App app("A multi-tenant proxy for Kafka", "tenantry");
  app.footer("Exit status: 0 done, 1 refused or failed, 2 bad usage or a bad policy file.");
  with_version(&app)->require_subcommand(0, 1);

  std::string file;
  const auto add_policy_command = [&](const std::string& name, const std::string& description) {
    CLI::App* command = with_version(app.add_subcommand(name, description));
    command->add_option("--config", file, "The policy file")->type_name("FILE")->required();
    return command;
  };

  std::string log_level = "info";
  CLI::App* serve = add_policy_command("serve", "Run the proxy; SIGHUP reloads, SIGTERM drains and exits");
  serve->add_option("--log-level", log_level, "The least severe messages to log")
      ->transform(CLI::IsMember({"debug", "info", "warn", "error"}, CLI::ignore_case))
      ->capture_default_str();

  bool survey = false;
  CLI::App* check = add_policy_command("check", "Report every fault in a policy file");
  check->add_flag("--cluster", survey,
                  "Also show who would own each topic, group and transactional id on Kafka");

  std::string login;
  std::string name;
  bool as_json = false;
  CLI::App* explain = add_policy_command("explain", "Show what a topic's name means to a client");
  explain->add_option("--as", login, "The client's login")->type_name("LOGIN")->required();
  explain->add_option("NAME", name, "The topic, as the client writes it")->required();
  explain->add_flag("--json", as_json, "Print one JSON object");

  CLI::App* token = with_version(app.add_subcommand("token", "Make tokens"));
  CLI::App* token_new = with_version(token->add_subcommand("new", "Print a random token, then its verifier"));
  token_new->add_option("LOGIN", login, "The client's full login: name-vertical-tenant")->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::bad_input;
  }
  if (serve->parsed()) return run_serve(file, log_level);
  if (check->parsed()) return run_check(file, survey);
  if (explain->parsed()) return run_explain(file, login, name, as_json);
  if (token_new->parsed()) return run_token_new(login);
  std::cerr << app.help();
  return Exit::bad_input;
}

}  // namespace
}  // namespace tenantry

int main(int argc, char** argv) {
  try {
    const tenantry::Exit status = tenantry::run(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    std::cerr << "tenantry: " << error.what() << '\n';
    return static_cast<int>(tenantry::Exit::failed);
  }
}
