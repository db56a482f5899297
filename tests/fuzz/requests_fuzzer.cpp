// A logged-in client sends anything, and the broker accepts whatever reaches it.
#include "tests/fuzz/isolation.h"
#include "tests/fuzz/paths_agree.h"

namespace tenantry::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (const Handling handling : {Handling::mapped, Handling::local, Handling::refused, Handling::answered}) {
    for (const Sample& sample : samples_of(handling)) {
      const Value request = sample.request(client_names);
      inputs.push_back(input_of(0, {part_of(request, sample.dialect)}));
      for (const Value& write : with_batches(sample))
        inputs.push_back(input_of(0, {part_of(write, sample.dialect)}));
      if (const auto large = with_large_records(request))
        inputs.push_back(input_of(0, {part_of(*large, sample.dialect)}));
    }
  }
  return inputs;
}

void run(std::string_view input) {
  const Setting setting(take_choice(input));
  Talk talk(setting.policy);
  for (const std::string_view part : parts_of(input)) {
    const std::optional<Message> request = Message::from(part);
    if (request && request->sender == Peer::broker) continue;
    // A part that names no API goes as it is, so that headers are fuzzed too.
    const std::string frame = request ? request->frame() : framed(part.substr(part.empty() ? 0 : 1));
    if (request) require_request_paths_agree(setting, *request);
    setting.deliver(talk, Peer::client, frame);
    // A frame that is abandoned half way is never completed, and the broker drops it.
    if (!talk.closed.empty() && !starts_with_frame(talk.to_broker)) return;

    const std::vector<Forwarded> sent = talk.forwarded();
    for (const Forwarded& one : sent) require_isolated_request(one);
    if (!request || !talk.closed.empty()) return;
    if (talk.client_session.replies_awaited() > 0) talk.accept(sent);
    if (starts_with_frame(talk.to_client)) talk.reply(request->dialect);
  }
}

}  // namespace tenantry::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t capacity, unsigned seed) {
  return tenantry::fuzz::mutate_script(bytes, size, capacity, seed);
}
