#include "proxy/signals.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "base/thread.h"
#include "telemetry/log.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr auto stop_limit = drain_limit + 350ms;
constexpr auto last_flush_limit = 100ms;

struct Subscription {
  std::mutex mutex;
  std::function<void(int)> handle;
  bool missed_hangup = false;
};

/// Never destroyed, since the thread outlives `main`.
Subscription& subscription() {
  static auto* const only = new Subscription;
  return *only;
}

/// False if nobody has taken it.
bool deliver(int signal) {
  Subscription& to = subscription();
  const std::lock_guard lock(to.mutex);
  if (!to.handle) {
    to.missed_hangup |= signal == SIGHUP;
    return false;
  }
  try {
    to.handle(signal);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

[[noreturn]] void await_signals(sigset_t signals) {
  name_this_thread("signals");
  int signal = 0;
  while (sigwait(&signals, &signal) != 0 || signal == SIGHUP) deliver(SIGHUP);
  if (deliver(signal)) {
    std::this_thread::sleep_for(stop_limit);
    spdlog::warn("a thread has not stopped in time, so the proxy exits without it");
  }
  flush_log(last_flush_limit);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void watch_signals() {
  // Writes then fail with an errno. splice has no flag to suppress the first.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(await_signals, signals).detach();
}

SignalHandler::SignalHandler(std::function<void(int)> handle) {
  Subscription& to = subscription();
  const std::lock_guard lock(to.mutex);
  if (std::exchange(to.missed_hangup, false)) handle(SIGHUP);
  to.handle = std::move(handle);
}

SignalHandler::~SignalHandler() {
  const std::lock_guard lock(subscription().mutex);
  subscription().handle = nullptr;
}

}  // namespace tenantry
