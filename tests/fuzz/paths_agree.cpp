#include "tests/fuzz/paths_agree.h"

#include <sstream>

namespace tenantry::fuzz {
namespace {

/// One exchange, decoded and mapped by the table alone.
class TablePath {
 public:
  TablePath(const Setting& setting, Dialect dialect)
      : talk_(setting.policy), exchange_(dialect, correlation_id) {
    talk_.host.learn_every_id();
  }

  /// Nothing if nothing is forwarded.
  std::optional<Value> request(const Value& original) {
    bool forwarded = false;
    Value mapped = map(original, [&](Context& context, Value& message) {
      exchange_ = Exchange(exchange_.dialect, correlation_id);
      forwarded = !map_request(context, message);
    });
    return forwarded ? std::optional(std::move(mapped)) : std::nullopt;
  }

  Value reply(const Value& original) { return map(original, map_response); }
  bool refused_any() const { return !exchange_.refused.empty(); }

 private:
  Value map(const Value& original, const std::function<void(Context&, Value&)>& apply) {
    while (true) {
      Value message = original;
      Context context{*talk_.client_session.authenticator().session(), talk_.host, exchange_, answers_};
      apply(context, message);
      if (!context.must_rerun()) return message;
      answers_.add(talk_.host.look_up(*context.lookup));
    }
  }

  Talk talk_;
  Exchange exchange_;
  Answers answers_;
};

/// The stream alone refuses a topic that one producer names twice, and lets an empty transactional id pass.
bool stream_has_own_rule(const Value& request, const std::optional<Value>& mapped) {
  const Value& transaction = request["TransactionalId"];
  if (!transaction.is_null() && transaction.text().empty()) return true;
  std::set<std::string> topics;
  return mapped && std::ranges::any_of((*mapped)["TopicData"].items(), [&](const Value& topic) {
           return !topics.insert(std::string(topic["Name"].text()).append(topic["TopicId"].text())).second;
         });
}

/// A stream puts an entry with no partitions in a refused topic's place.
std::string evened_request(std::optional<Value> request, Dialect dialect) {
  if (!request) return {};
  Value::List& topics = (*request)["TopicData"].edit_items();
  std::erase_if(topics, [](const Value& topic) { return topic["PartitionData"].items().empty(); });
  return topics.empty() ? "" : encoded(*request, dialect);
}

/// A stream puts refusals first, and reads a negative throttle time as none. Once its length has gone out, it
/// may also drop hints and cut error text.
std::string evened_reply(Value reply, Dialect dialect, bool held) {
  Value::List& topics = reply["Responses"].edit_items();
  Value& throttle = reply["ThrottleTimeMs"];
  throttle.set(std::max<int64_t>(throttle.number(), 0));
  if (!held) {
    reply["NodeEndpoints"].edit_items().clear();
    for (Value& topic : topics) {
      for (Value& partition : topic.edit_items().back().edit_items()) {
        for (Value& member : partition.edit_items()) {
          if (member.field().name.ends_with("ErrorMessage")) member.set_null();
        }
      }
    }
  }
  std::ranges::sort(topics, {}, [&](const Value& topic) { return encoded(topic, dialect); });
  return encoded(reply, dialect);
}

[[noreturn]] void disagree(Dialect dialect, const std::optional<Value>& streamed,
                           const std::optional<Value>& by_table) {
  std::ostringstream evidence;
  if (streamed) evidence << "\nstreamed: " << *streamed;
  if (by_table) evidence << "\nby table: " << *by_table;
  fail("the two paths disagree on " + title_of(dialect), evidence.str());
}

}  // namespace

void require_request_paths_agree(const Setting& setting, const Message& request) {
  if (request.dialect.key() != Api::produce) return;
  const std::optional<Value> original = request.decoded();
  Talk talk(setting.policy);
  talk.host.learn_every_id();
  setting.deliver(talk, Peer::client, request.frame());
  if (!original) {
    return require(!starts_with_frame(talk.to_broker), "a malformed Produce was completed for the broker");
  }
  require(!contains(talk.closed, "malformed"), "a well-formed Produce was refused", talk.closed);

  const std::optional<Value> by_table = TablePath(setting, request.dialect).request(*original);
  if (stream_has_own_rule(*original, by_table)) return;
  const auto compare = [&] {
    const std::vector<Forwarded> sent = talk.forwarded();
    const std::optional<Value> streamed = sent.empty() ? std::nullopt : std::optional(sent.front().request);
    if (evened_request(streamed, request.dialect) != evened_request(by_table, request.dialect)) {
      disagree(request.dialect, streamed, by_table);
    }
    if (talk.client_session.replies_awaited() > 0) talk.accept(sent);
  };
  compare();
  if (!talk.closed.empty()) return;
  // Names that the connection has had accepted take a path of their own.
  setting.deliver(talk, Peer::client, request.frame());
  compare();
}

void require_reply_paths_agree(const Setting& setting, const Message& request, const Message& reply) {
  const Dialect dialect = request.dialect;
  const bool is_produce = dialect.key() == Api::produce;
  if (!is_produce && dialect.key() != Api::fetch && dialect.key() != Api::share_fetch) return;
  const Message answer{Peer::broker, dialect, reply.body};
  const std::optional<Value> asked = request.decoded();
  const std::optional<Value> answered = answer.decoded();
  if (!asked || !answered) return;

  TablePath table(setting, dialect);
  const std::optional<Value> mapped = table.request(*asked);
  if (!mapped || (is_produce && (table.refused_any() || stream_has_own_rule(*asked, mapped)))) return;
  Talk talk(setting.policy);
  talk.host.learn_every_id();
  talk.feed(Peer::client, request.frame());
  setting.deliver(talk, Peer::broker, answer.frame());
  if (!talk.closed.empty()) return;  // where the table leaves a topic out, a stream can only stop

  const Value streamed = talk.reply(dialect);
  const Value by_table = table.reply(*answered);
  const bool held = reply.body.size() <= RecordStream::small_frame;
  if (evened_reply(streamed, dialect, held) != evened_reply(by_table, dialect, held)) {
    disagree(dialect, streamed, by_table);
  }
}

}  // namespace tenantry::fuzz
