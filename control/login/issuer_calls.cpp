#include "control/login/issuer_calls.h"

namespace tenantry {

HttpWait IssuerCalls::wait_for(const std::string& address, std::function<WaitOutcome()> call) {
  if (!pool_) {
    pool_.emplace(JobPool::Shape{
        .name = thread_name_, .threads = 4, .running_per_key = 2, .queued_per_key = 32, .queued = 128});
  }
  auto start = [this, address, work = std::move(call)](const Respond& respond) {
    auto run = [work, respond] {
      try {
        respond(work());
      } catch (const ApiError& error) {
        respond(error_reply(error.status, error.what()));
      } catch (const std::exception& error) {
        respond(error_reply(Status::unavailable, error.what()));
      }
    };
    if (!pool_->submit(address, {std::move(run), alive_}))
      respond(error_reply(Status::too_many, "too many requests are waiting for the issuer; try again"));
  };
  return {std::move(start), std::chrono::seconds(45),
          error_reply(Status::unavailable, "the issuer has not answered; try again")};
}

std::function<bool()> IssuerCalls::abandoned() const {
  return [alive = std::weak_ptr(alive_)] { return alive.expired(); };
}

}  // namespace tenantry
