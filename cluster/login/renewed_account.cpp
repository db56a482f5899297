#include "cluster/login/renewed_account.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/thread.h"
#include "base/time.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration least_pause = 500ms;
constexpr Clock::duration longest_pause = 10s;
/// An account that the brokers do not know must not flood its issuer.
constexpr Clock::duration pause_after_refusal = 5s;

class RenewedAccount final : public SaslAccount {
 public:
  RenewedAccount(TokenSource source, SaslExtensions extensions)
      : source_(std::move(source)),
        extensions_(std::move(extensions)),
        thread_(start_service_thread("cluster-token", [this](const std::stop_token& stop) { run(stop); })) {}

  bool is_ready() const override { return has_tried_; }

  std::unique_ptr<SaslClient> start_login() const override {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < expires_at_) return start_bearer_login(token_, extensions_);
    throw SaslError(fault_.empty() ? "the proxy's token has expired, and the next has not come yet" : fault_);
  }

  void note_refusal() const override {
    const std::lock_guard lock(mutex_);
    was_refused_ = true;
    wake_.notify_one();
  }

 private:
  void run(const std::stop_token& stop) {
    Clock::duration pause = least_pause;
    while (!stop.stop_requested()) {
      const Clock::time_point began = Clock::now();
      std::optional<IssuedToken> issued;
      std::string fault;
      try {
        issued = source_([&] { return stop.stop_requested(); });
      } catch (const std::exception& error) {
        fault = error.what();
      }
      std::unique_lock lock(mutex_);
      if (std::exchange(fault_, fault) != fault && !issued && !stop.stop_requested())
        spdlog::warn("{}", fault);
      has_tried_ = true;
      was_refused_ = false;
      if (!issued) {
        wake_.wait_for(lock, stop, std::exchange(pause, std::min(2 * pause, longest_pause)),
                       [] { return false; });
        continue;
      }
      token_ = std::move(issued->text);
      expires_at_ = began + issued->lifetime;
      pause = least_pause;
      const Clock::time_point renew_at = began + std::max(Clock::duration(issued->lifetime) / 2, least_pause);
      wake_.wait_until(lock, stop, renew_at, [this] { return was_refused_; });
      wake_.wait_until(lock, stop, std::min(renew_at, began + pause_after_refusal), [] { return false; });
    }
  }

  const TokenSource source_;
  const SaslExtensions extensions_;
  std::atomic<bool> has_tried_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any wake_;
  mutable bool was_refused_ = false;
  std::string token_;
  Clock::time_point expires_at_;
  std::string fault_;
  std::jthread thread_;
};

}  // namespace

std::shared_ptr<const SaslAccount> make_renewed_account(TokenSource source, SaslExtensions extensions) {
  return std::make_shared<RenewedAccount>(std::move(source), std::move(extensions));
}

}  // namespace tenantry
