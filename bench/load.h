// The loads that the benchmark puts on a target. Each checks its replies, and throws at the first fault.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <string>

namespace tenantry::bench {

struct Options {
  std::string host = "127.0.0.1";
  uint16_t port = 0;
  std::string login;  // empty for no SASL
  std::string token;
  std::string authority;  // a PEM file, or empty for no TLS
  std::string topic;
  double seconds = 1;
  int64_t count = std::numeric_limits<int64_t>::max();  // the most records, or the connections to hold
  int64_t stored = 0;                                   // the records in a topic that is read
  size_t record_bytes = 1000;
  size_t in_flight = 1;
  double rate = 0;  // requests a second; 0 for as fast as replies come
  bool ignores_throttle = false;
  int64_t producer_id = -1;
  int partitions = 1;  // a prepared request covers them all
  int topics = 1;      // beyond one, they are `topic` and a number
  int connections = 1;
  bool keeps_defaults = false;  // of a client library
  uint16_t listen = 0;
  int delay_us = 0;
  int threads = 1;
};

using Clock = std::chrono::steady_clock;
using Figures = std::map<std::string, double>;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  Clock::time_point start_ = Clock::now();
};

/// With several connections, it prints a line once they are open.
Figures produce(const Options& options);
Figures fetch(const Options& options);
Figures list_topics(const Options& options);
Figures log_in_repeatedly(const Options& options);
/// Prints a line once the connections are open, and holds them until standard input closes.
Figures hold_connections(const Options& options);
/// Relays `listen` to `port`, with requests late by `delay_us`. It starts and ends as `hold_connections`
/// does.
Figures delay(const Options& options);
Figures rdkafka_produce(const Options& options);
Figures rdkafka_consume(const Options& options);

}  // namespace tenantry::bench
