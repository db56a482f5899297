// Applies the table's row to a Fetch or ShareFetch reply as it streams.
#include <algorithm>

#include "tenancy/rules/field_checks.h"
#include "tenancy/rules/hooks.h"
#include "tenancy/rules/mapping.h"
#include "tenancy/rules/records/record_stream.h"
#include "tenancy/rules/records/stream_rules.h"

namespace tenantry {
namespace {

class FetchStream final : public RecordStream {
 public:
  FetchStream(Dialect dialect, size_t size, std::string_view header)
      : RecordStream(dialect, dialect.api->response, size, header),
        rule_(fetch_reply_rules(dialect.key()).of(dialect.version)),
        by_id_(rule_.role == Role::topic_id) {}

 private:
  void rewrite_head(Context& context, Reader& reader, Writer& writer) override {
    auto error = ErrorCode::none;
    for (const Field& field : dialect_.api->response.children()) {
      if (field.is_array) break;
      if (!field.versions.has(dialect_.version)) continue;
      const FieldRule* rule = plan_of(field).rule;
      const Role role = rule != nullptr ? rule->role : Role::plain;
      if (field.name == "ThrottleTimeMs") {
        writer.number(std::max(reader.number<int32_t>(), context.throttle_ms));
      } else if (role == Role::error_text) {
        const std::optional<std::string_view> text = reader.nullable_string(dialect_.flexible);
        const std::string shown = scrub(context, text.value_or(""));
        writer.string(text ? std::optional<std::string_view>(shown) : std::nullopt, dialect_.flexible);
      } else {
        if (field.name == "ErrorCode") error = static_cast<ErrorCode>(Reader(reader).number<int16_t>());
        if (role == Role::fetch_session)
          hooks::remember_fetch_session(context.session, Reader(reader).number<int32_t>());
        copy_fields(reader, writer, {&field, 1}, dialect_);
      }
    }
    if (error != ErrorCode::none) return;
    Writer added(added_topics_);
    for (const RefusedEntry& refused : context.exchange.refused) encode(added, refused.entry, dialect_);
    added_count_ = context.exchange.refused.size();
  }

  /// A session's replies name topics that the request does not, so each is checked.
  bool rewrite_topic(Context& context, Reader& reader, Writer& writer) override {
    const std::string_view given = by_id_ ? reader.take(uuid_size) : reader.string(dialect_.flexible);
    const std::optional<Topic> topic = check_reply_topic(context, rule_, given);
    if (context.must_rerun()) return false;
    if (!topic) {
      reader.fail(forbidden_topic_fault);
      return false;
    }
    meter_as(context, *topic);
    if (by_id_) {
      writer.raw(given);
    } else if (const std::span<RequestedName> asked =
                   context.exchange.find_names(Kind::topic, topic->cluster_name);
               !asked.empty()) {
      writer.string(asked.front().client_name.text(), dialect_.flexible);
    } else {
      writer.string(context.session.client_names.of(context.principal(), *topic).text(), dialect_.flexible);
    }
    return true;
  }

  void rewrite_tail(Context& context, Value& tail) override { map_addresses(context, tail["NodeEndpoints"]); }

  /// They are hints: without them a client asks for metadata.
  void shorten_tail(Value& tail) override { tail["NodeEndpoints"].edit_items().clear(); }

  /// When every topic that this connection reads changes by as much, as those of one namespace do, the
  /// count gives the length.
  std::optional<Growth> growth_of(const Context& context, size_t topics) const override {
    if (by_id_) return Growth{0, true};
    const std::optional<ClientNameCache::Growth> each = context.session.client_names.growth();
    if (!each) return std::nullopt;
    const auto count = static_cast<int64_t>(topics);
    if (!dialect_.flexible) return Growth{count * each->max, each->min == each->max};
    // A name's length takes a second byte from 127 letters on.
    return Growth{count * (each->max + 1), false};
  }

  bool trusts_sender() const override { return true; }

  const FieldRule& rule_;  // for its topics
  bool by_id_;
};

}  // namespace

std::unique_ptr<RecordStream> make_fetch_stream(Dialect dialect, size_t size, std::string_view header) {
  return std::make_unique<FetchStream>(dialect, size, header);
}

}  // namespace tenantry
