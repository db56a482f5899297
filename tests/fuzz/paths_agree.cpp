#include "tests/fuzz/paths_agree.h"

#include <sstream>

#include "tenancy/rules/field_checks.h"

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
    std::optional<Value> mapped = map(original, [&](Context& context, Value& message) {
      exchange_ = Exchange(exchange_.dialect, correlation_id);
      forwarded = !map_request(context, message);
    });
    return forwarded ? std::move(mapped) : std::nullopt;
  }

  /// Nothing if it ends the connection.
  std::optional<Value> reply(const Value& original) {
    return map(original, [](Context& context, Value& message) { map_response(context, message); });
  }

  bool is_malformed = false;

 private:
  std::optional<Value> map(const Value& original, const std::function<void(Context&, Value&)>& apply) {
    while (true) {
      Value message = original;
      Context context{*talk_.client_session.authenticator().session(), talk_.host, exchange_, answers_};
      try {
        apply(context, message);
      } catch (const MalformedMessage&) {
        is_malformed = true;
        return std::nullopt;
      }
      if (!context.must_rerun()) return message;
      answers_.add(talk_.host.look_up(*context.lookup));
    }
  }

  Talk talk_;
  Exchange exchange_;
  Answers answers_;
};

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

  TablePath table(setting, request.dialect);
  const std::optional<Value> by_table = table.request(*original);
  require(contains(talk.closed, "malformed") == table.is_malformed, "only one path finds a Produce malformed",
          talk.closed);
  if (table.is_malformed)
    return require(!starts_with_frame(talk.to_broker), "a malformed Produce was completed for the broker");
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
  if (dialect.key() != Api::produce && dialect.key() != Api::fetch && dialect.key() != Api::share_fetch)
    return;
  const Message answer{Peer::broker, dialect, reply.body};
  const std::optional<Value> asked = request.decoded();
  const std::optional<Value> answered = answer.decoded();
  if (!asked || !answered) return;

  TablePath table(setting, dialect);
  if (!table.request(*asked)) return;
  Talk talk(setting.policy);
  talk.host.learn_every_id();
  talk.feed(Peer::client, request.frame());
  setting.deliver(talk, Peer::broker, answer.frame());
  const std::optional<Value> by_table = table.reply(*answered);
  const bool held = reply.body.size() <= RecordStream::small_frame;
  // A frame that is not held can also end because its names do not fit the length that has gone out.
  if (!held && !talk.closed.empty() && !contains(talk.closed, forbidden_topic_fault)) return;

  const std::optional<Value> streamed =
      talk.closed.empty() ? std::optional(talk.reply(dialect)) : std::nullopt;
  if (streamed.has_value() != by_table.has_value() ||
      (streamed && evened_reply(*streamed, dialect, held) != evened_reply(*by_table, dialect, held))) {
    disagree(dialect, streamed, by_table);
  }
}

}  // namespace tenantry::fuzz
