#include "tests/fuzz/script.h"

#include <random>

#include "tests/unit/support/batches.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t capacity);

namespace tenantry::fuzz {
namespace {

std::shared_ptr<const Policy> policy_for(unsigned choice) {
  static const auto policies = [] {
    std::array specs{two_tenants(), two_tenants(), two_tenants(), two_tenants()};
    specs[1].clients[0].uses_cluster_names = true;
    specs[2].clients[0].rights = {Action::consume};
    specs[3].namespaces[0].quota = {.topics = 4, .partitions = 8};
    specs[3].namespaces[0].topic_settings = {{"retention.ms", {.min = 1, .max = 1000}},
                                             {"cleanup.policy", {.allowed = {{"delete"}}}},
                                             {"replication.factor", {.max = 3}}};
    return std::array{policy_of(specs[0]), policy_of(specs[1]), policy_of(specs[2]), policy_of(specs[3])};
  }();
  return policies.at(choice % policies.size());
}

/// The stand-in's coordinator gives every transaction the producer id 0.
std::vector<Batch> sample_batches() {
  return {{},
          {.producer_id = -1},
          {.time = -1},
          {.attributes = transactional},
          {.producer_id = 0, .attributes = transactional}};
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }

  /// Nothing if the part is not a well-formed message.
  std::optional<std::string> mutated(std::string_view part) {
    const std::optional<Message> message = Message::from(part);
    std::optional<Value> value = message ? message->decoded() : std::nullopt;
    if (!value) return std::nullopt;
    Dialect dialect = message->dialect;
    if (below(16) == 0) dialect = pick(dialects_of(*dialect.api));
    std::vector<Place> places;
    collect(*value, false, dialect.version, places);
    change(pick(places));
    std::string plain = part_of(*value, dialect);
    if (below(16) != 0) return plain;
    constexpr size_t heading = 5;
    return plain.substr(0, heading) + UnknownTagEncoder(dialect, "beta.prod.secret").structure(*value);
  }

 private:
  struct Place {
    Value* value;
    bool is_array;
  };

  template <typename List>
  List::value_type pick(const List& list) {
    return *std::next(list.begin(), static_cast<ptrdiff_t>(below(list.size())));
  }

  static void collect(Value& value, bool is_array, int16_t version, std::vector<Place>& places) {
    places.push_back({&value, is_array});
    if (value.is_null() || (!is_array && value.field().type != Type::structure)) return;
    for (Value& item : value.edit_items()) {
      if (item.field().versions.has(version))
        collect(item, !is_array && item.field().is_array, version, places);
    }
  }

  void change(Place place) {
    Value& value = *place.value;
    const Field& field = value.field();
    if (place.is_array) return change_array(value);
    if (field.type == Type::structure) {
      if (value.is_null()) value = Value::element_of(field);
    } else if (!holds_text(field)) {
      value.set(pick(std::vector<int64_t>{-2, -1, 0, 0, 1, 2, 3, 4, 8, 32, 100, INT32_MAX, INT32_MIN}));
    } else if (field.type == Type::uuid) {
      value.set(pick(
          std::array{orders_id, items_id, rates_id, foreign_id, inner_id, unlisted_id, unknown_id, zero_id}));
    } else if (!field.nullable.empty() && below(8) == 0) {
      value.set_null();
    } else if (field.type == Type::records && below(2) == 0) {
      value.set(pick(sample_batches()).bytes());
    } else if (field.type == Type::bytes && below(2) == 0) {
      value.set(below(2) == 0 ? subscription_to({name(), name()}, {name()})
                              : assignment_of({name(), name()}));
    } else {
      value.set(below(3) == 0 ? mutated_text(value.text()) : name());
    }
  }

  void change_array(Value& array) {
    Value::List& elements = array.edit_items();
    const size_t action = below(8);
    if (action == 0 && !array.field().nullable.empty()) {
      array.set_null();
    } else if (action == 1 || elements.empty()) {
      array.append();
    } else if (action == 2) {
      elements.erase(elements.begin() + static_cast<ptrdiff_t>(below(elements.size())));
    } else {
      elements.push_back(pick(elements));
    }
  }

  std::string name() {
    // clang-format off
    constexpr std::array<std::string_view, 26> names{
        "orders", "items", "acme.prod.orders", "acme.prod.items", "acme/prod/orders", "shared.pub.rates",
        "persistent://shared/pub/rates", "shared.aux.logs", "beta.prod.secret", "beta/prod/secret",
        "inner_secret", "inner.secret", "acme.prod.inner_secret", "__consumer_offsets", "_tenantry",
        "_tenantry.refused.61", "", "consumer", ".*", "#2e2a#acme.prod.items", "secret-broker:9092",
        dead_letter_setting, "retention.ms", "cleanup.policy", "500", "delete,compact"};
    // clang-format on
    return below(32) == 0 ? std::string(100 + below(160), 'n') : std::string(pick(names));
  }

  static std::string mutated_text(std::string_view original) {
    std::string text(original);
    text.resize(text.size() + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), original.size(), text.size()));
    return text;
  }

  std::minstd_rand random_;
};

const Field& shape_of(const Message& message) {
  return message.sender == Peer::client ? message.dialect.api->request : message.dialect.api->response;
}

bool enlarge_records(Value& value) {
  if (value.field().type == Type::records) value.set(std::string(RecordStream::small_frame + 1, '#'));
  if (value.field().type != Type::structure || value.is_null()) return value.field().type == Type::records;
  return std::ranges::any_of(value.edit_items(), enlarge_records);
}

}  // namespace

std::optional<Message> Message::from(std::string_view part) {
  Reader reader(part);
  const Peer sender = reader.number<char>() == 'B' ? Peer::broker : Peer::client;
  const ApiSchema* api = find_api(reader.number<int16_t>());
  const auto version = reader.number<int16_t>();
  if (!reader.ok() || api == nullptr || !api->versions.has(version)) return std::nullopt;
  return Message{sender, Dialect(*api, version), part.substr(reader.position())};
}

std::optional<Value> Message::decoded() const {
  Reader reader(body);
  Value value = decode(reader, shape_of(*this), dialect);
  return reader.ok() && reader.left() == 0 ? std::optional(std::move(value)) : std::nullopt;
}

std::string Message::frame() const {
  std::string payload;
  Writer writer(payload);
  if (sender == Peer::client) {
    write_request_header(writer, dialect, correlation_id, "client");
  } else {
    write_response_header(writer, dialect, correlation_id);
  }
  return framed(payload.append(body));
}

std::string part_of(const Value& message, Dialect dialect) {
  std::string part = &message.field() == &dialect.api->request ? "C" : "B";
  Writer(part).number(static_cast<int16_t>(dialect.key()));
  Writer(part).number(dialect.version);
  return part + encoded(message, dialect);
}

Setting::Setting(unsigned choice)
    : policy(policy_for(choice)),
      piece_size(std::array<size_t, 4>{SIZE_MAX, 1, 7, 61}.at(choice / 4 % 4)),
      splicing(choice / 16 % 2 == 1) {}

void Setting::deliver(Talk& talk, Peer from, std::string_view frame) const {
  talk.splicing = splicing;
  while (!frame.empty()) {
    // Small pieces deep in a run of records would only cost time.
    const size_t run = talk.client_session.passable(from);
    const std::string_view piece = frame.substr(0, std::max({piece_size, run / 2, frame.size() / 16}));
    talk.feed(from, piece);
    frame.remove_prefix(piece.size());
  }
}

std::optional<Value> with_large_records(Value message) {
  return enlarge_records(message) ? std::optional(std::move(message)) : std::nullopt;
}

std::vector<Value> with_batches(const Sample& sample) {
  if (sample.dialect.key() != Api::produce) return {};
  const std::pair<const char*, std::string> orders{"orders", orders_id};
  const std::pair<const char*, std::string> in_full{"acme.prod.orders", orders_id};
  const std::pair<const char*, std::string> rates{"shared.pub.rates", rates_id};
  const std::pair<const char*, std::string> secret{"beta.prod.secret", foreign_id};
  std::vector<Value> requests;
  for (const Batch& batch : sample_batches()) {
    for (const auto& topics :
         {std::vector{orders}, std::vector{rates}, std::vector{orders, in_full, secret}}) {
      Value& request = requests.emplace_back(new_request(Api::produce));
      request["Acks"].set(int64_t{-1});
      request["TransactionalId"].set(batch.attributes == transactional ? "writer" : "");
      for (const auto& [name, id] : topics) {
        Value& topic = request["TopicData"].append();
        topic["Name"].set(name);
        topic["TopicId"].set(id);
        topic["PartitionData"].append()["Records"].set(batch.bytes());
      }
    }
  }
  return requests;
}

size_t mutate_script(uint8_t* bytes, size_t size, size_t capacity, unsigned seed) {
  Mutator mutator(seed);
  if (mutator.below(3) == 0) return LLVMFuzzerMutate(bytes, size, capacity);
  std::string_view input(reinterpret_cast<const char*>(bytes), size);
  const unsigned choice = take_choice(input);
  const std::vector<std::string_view> views = parts_of(input);
  std::vector<std::string> parts(views.begin(), views.end());
  std::string& part = parts[mutator.below(parts.size())];
  const std::optional<std::string> changed = mutator.mutated(part);
  if (!changed) return LLVMFuzzerMutate(bytes, size, capacity);
  if (mutator.below(16) == 0) {
    parts.push_back(*changed);
  } else {
    part = *changed;
  }
  const std::string result =
      input_of(mutator.below(8) == 0 ? static_cast<unsigned>(mutator.below(32)) : choice, parts);
  if (result.size() > capacity) return LLVMFuzzerMutate(bytes, size, capacity);
  std::ranges::copy(result, bytes);
  return result.size();
}

}  // namespace tenantry::fuzz
