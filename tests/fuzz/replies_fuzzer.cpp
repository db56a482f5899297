// The broker answers a client's requests with anything.
#include "tests/fuzz/isolation.h"
#include "tests/fuzz/paths_agree.h"

namespace tenantry::fuzz {

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (const Sample& sample : samples_of(Handling::mapped)) {
    const std::string request = part_of(sample.request(client_names), sample.dialect);
    const Value reply = sample.response(cluster_names);
    inputs.push_back(input_of(0, {request, part_of(reply, sample.dialect)}));
    for (const Value& write : with_batches(sample))
      inputs.push_back(input_of(0, {part_of(write, sample.dialect), part_of(reply, sample.dialect)}));
    Names foreign = cluster_names;
    foreign.topic = "beta.prod.secret";
    foreign.topic_id = foreign_id;
    inputs.push_back(input_of(0, {request, part_of(sample.response(foreign), sample.dialect)}));
    if (const auto large = with_large_records(reply))
      inputs.push_back(input_of(0, {request, part_of(*large, sample.dialect)}));
  }
  return inputs;
}

void run(std::string_view input) {
  const Setting setting(take_choice(input));
  Talk talk(setting.policy);
  Heard heard;
  std::optional<Message> request;
  std::vector<Forwarded> unanswered;
  for (const std::string_view part : parts_of(input)) {
    std::optional<Message> message = Message::from(part);
    if (!message || (message->sender == Peer::client) != unanswered.empty()) continue;
    if (message->sender == Peer::client) {
      request = message;
      heard.from_client += part;
      talk.feed(Peer::client, message->frame());
      if (!talk.closed.empty()) return;
      unanswered = talk.forwarded();
      if (talk.client_session.replies_awaited() == 0) unanswered.clear();
    } else {
      message->dialect = unanswered.front().dialect;
      unanswered.erase(unanswered.begin());
      heard.from_broker += part;
      require_reply_paths_agree(setting, *request, *message);
      setting.deliver(talk, Peer::broker, message->frame());
      // What follows the last topic of an old fetch reply passes unread, faults and all.
      if (!talk.closed.empty() || !message->decoded()) return;
    }
    if (starts_with_frame(talk.to_client)) {
      require_isolated_reply(talk.reply(request->dialect), request->dialect, heard, talk.host);
    }
  }
}

}  // namespace tenantry::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t capacity, unsigned seed) {
  return tenantry::fuzz::mutate_script(bytes, size, capacity, seed);
}
