// The benchmark's load generator. Its last line of output is a JSON object of figures.
#include <CLI/CLI.hpp>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "bench/load.h"

int main(int argc, char** argv) {
  using namespace tenantry::bench;
  const std::map<std::string, Figures (*)(const Options&)> loads{
      {"produce", produce},
      {"fetch", fetch},
      {"list", list_topics},
      {"log-in", log_in_repeatedly},
      {"hold", hold_connections},
      {"delay", delay},
      {"rdkafka-produce", rdkafka_produce},
      {"rdkafka-consume", rdkafka_consume},
  };
  Options options;
  std::string load;
  CLI::App app("Puts one load on a Kafka broker, or on a proxy before it. ./dev bench runs it.");
  app.add_option("load", load)->required()->check(CLI::IsMember(loads));
  app.add_option("--host", options.host);
  app.add_option("--port", options.port)->required();
  app.add_option("--login", options.login, "Log in by SASL PLAIN, with the token in LOAD_TOKEN");
  app.add_option("--authority", options.authority, "Speak TLS, and trust this PEM file");
  app.add_option("--topic", options.topic);
  app.add_option("--seconds", options.seconds)->check(CLI::PositiveNumber);
  app.add_option("--count", options.count, "The most records, or the connections to hold")
      ->check(CLI::PositiveNumber);
  app.add_option("--stored", options.stored, "The records in the topic to read")->check(CLI::PositiveNumber);
  app.add_option("--record-bytes", options.record_bytes)->check(CLI::Range(1, 1 << 26));
  app.add_option("--in-flight", options.in_flight)->check(CLI::Range(1, 100));
  app.add_option("--rate", options.rate, "Requests a second")->check(CLI::PositiveNumber);
  app.add_option("--ignores-throttle", options.ignores_throttle, "Writes on when it is told to wait");
  app.add_option("--producer-id", options.producer_id, "Writes as an idempotent producer");
  app.add_option("--partitions", options.partitions)->check(CLI::PositiveNumber);
  app.add_option("--topics", options.topics, "Writes to each in turn")->check(CLI::PositiveNumber);
  app.add_option("--connections", options.connections)->check(CLI::Range(1, 1000));
  app.add_option("--defaults", options.keeps_defaults, "Leaves librdkafka's settings alone");
  app.add_option("--listen", options.listen, "The delaying relay's own port");
  app.add_option("--delay-us", options.delay_us)->check(CLI::Range(1, 999'999));
  app.add_option("--threads", options.threads)->check(CLI::Range(1, 64));
  CLI11_PARSE(app, argc, argv);
  if (const char* token = std::getenv("LOAD_TOKEN")) options.token = token;

  std::signal(SIGPIPE, SIG_IGN);
  try {
    const char* separator = "{";
    for (const auto& [name, value] : loads.at(load)(options)) {
      std::cout << separator << '"' << name << "\": " << std::setprecision(15) << value;
      separator = ", ";
    }
    std::cout << "}\n";
  } catch (const std::exception& error) {
    std::cerr << load << ": " << error.what() << '\n';
    return 1;
  }
}
