// The codec, on random messages of every version and on bytes that real clients and brokers made.
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "protocol/consumer_protocol.h"
#include "tests/unit/support/messages.h"

namespace tenantry {
namespace {

using namespace std::string_literals;

class RandomMessages {
 public:
  RandomMessages(Dialect dialect, unsigned seed) : dialect_(dialect), random_(seed) {}

  Value element(const Field& field) {
    Value value = Value::element_of(field);
    const auto bits = static_cast<int64_t>(random_());
    switch (field.type) {
      case Type::boolean: value.set(bits & 1); break;
      case Type::int8: value.set(int64_t{static_cast<int8_t>(bits)}); break;
      case Type::int16: value.set(int64_t{static_cast<int16_t>(bits)}); break;
      case Type::uint16: value.set(int64_t{static_cast<uint16_t>(bits)}); break;
      case Type::int32: value.set(int64_t{static_cast<int32_t>(bits)}); break;
      case Type::int64:
      case Type::float64: value.set(bits); break;
      case Type::uuid: value.set(text(uuid_size)); break;
      case Type::structure:
        for (Value& member : value.edit_items()) {
          if (member.field().versions.has(dialect_.version)) fill(member);
        }
        break;
      default:
        value.set(text(one_in(30) ? 125 + random_() % 4 : random_() % 4));  // 127 takes a longer length
    }
    return value;
  }

 private:
  bool one_in(unsigned chances) { return random_() % chances == 0; }

  std::string text(size_t size) {
    std::string bytes;
    while (bytes.size() < size) bytes += static_cast<char>(random_());
    return bytes;
  }

  void fill(Value& member) {
    const Field& field = member.field();
    if (field.is_tagged() && one_in(3)) return;
    if (field.nullable.has(dialect_.version) && one_in(3)) return member.set_null();
    if (!field.is_array) return member.set_content_of(element(field));
    Value::List& elements = member.edit_items();
    for (size_t count = random_() % 3; count > 0; --count) elements.push_back(element(field));
  }

  Dialect dialect_;
  std::mt19937_64 random_;
};

void for_random_messages(unsigned each, const std::function<void(const Value&, Dialect)>& check) {
  unsigned seed = 0;
  for (const ApiSchema& api : all_apis) {
    for (const Dialect dialect : dialects_of(api)) {
      for (unsigned round = 0; round < 2 * each && !testing::Test::HasFailure(); ++round) {
        SCOPED_TRACE(title_of(dialect) + ", seed " + std::to_string(++seed));
        check(RandomMessages(dialect, seed).element(round % 2 == 0 ? api.request : api.response), dialect);
      }
    }
  }
}

void expect_decodes_to(const std::string& bytes, const Value& message, Dialect dialect) {
  Reader reader(bytes);
  EXPECT_EQ(decode(reader, message.field(), dialect), message);
  EXPECT_STREQ(reader.fault(), nullptr);
  EXPECT_EQ(reader.left(), 0U);
}

const char* fault_in(const std::string& bytes, Api api, int16_t version, const DecodeOptions& options = {}) {
  Reader reader(bytes);
  decode(reader, schema_of(api).request, Dialect(api, version), options);
  return reader.fault();
}

TEST(Codec, EveryVersionOfEveryMessageRoundTrips) {
  for_random_messages(8, [](const Value& message, Dialect dialect) {
    expect_decodes_to(encoded(message, dialect), message, dialect);
  });
}

TEST(Codec, UnknownTaggedFieldsAreDroppedAtEveryDepth) {
  for_random_messages(3, [](const Value& message, Dialect dialect) {
    const std::string bytes = UnknownTagEncoder(dialect, "smuggled").structure(message);
    expect_decodes_to(bytes, message, dialect);

    Reader reader(bytes);
    std::string copy;
    Writer writer(copy);
    copy_fields(reader, writer, message.field().children(), dialect);
    EXPECT_EQ(skip_tags(reader, message.field(), dialect), !dialect.flexible);
    EXPECT_EQ(reader.left(), 0U);
    encode_from(writer, message, message.items().size(), dialect);
    EXPECT_EQ(copy, encoded(message, dialect));
  });
}

TEST(Codec, EveryTruncationFailsAndEveryPartialArrivalWaits) {
  for_random_messages(1, [](const Value& message, Dialect dialect) {
    const std::string bytes = encoded(message, dialect);
    for (size_t size = 0; size < bytes.size(); ++size) {
      const std::string start = bytes.substr(0, size);  // a copy, so that a sanitizer sees any read beyond it
      Reader cut(start);
      decode(cut, message.field(), dialect);
      ASSERT_TRUE(!cut.ok() && !cut.starved()) << "cut to " << size;
      Reader partial(start, bytes.size());
      skip_fields(partial, message.field().children(), dialect);
      skip_tags(partial, message.field(), dialect);
      ASSERT_TRUE(partial.starved()) << "after " << size;
    }
  });
}

TEST(Codec, ImpossibleLengthsAndNullsAreNamed) {
  const auto fault = [](const std::string& bytes, int16_t version) {
    return fault_in(bytes, Api::delete_groups, version);
  };
  EXPECT_STREQ(fault("\x7f\xff\xff\xff\0\0"s, 0), "a length or count exceeds the frame");
  EXPECT_STREQ(fault("\xff\xff\xff\xff\x07\1\0"s, 2), "a length or count exceeds the frame");
  EXPECT_STREQ(fault("\0\0\0\1\0\5ab"s, 0), "a length or count exceeds the frame");
  EXPECT_STREQ(fault("\xff\xff\xff\xff\xff\xff\1"s, 2), "a length or tag is out of range");
  EXPECT_STREQ(fault("\xff\xff\xff\xfe"s, 0), "a length is negative");
  EXPECT_STREQ(fault("\xff\xff\xff\xff"s, 0), "a required field is null");
  EXPECT_STREQ(fault("\0\0\0\1\xff\xff"s, 0), "an array holds a null");
  EXPECT_STREQ(fault("\2\x81\x80\2"s + std::string(32768, 'g') + '\0', 2),
               "a string is longer than 32767 bytes");
}

TEST(Codec, ThePeersValuesAreCounted) {
  const std::string hundred_groups = char{101} + std::string(100, '\1') + '\0';
  EXPECT_STREQ(fault_in(hundred_groups, Api::delete_groups, 2, {.max_values = 101}), nullptr);
  EXPECT_STREQ(fault_in(hundred_groups, Api::delete_groups, 2, {.max_values = 100}),
               "it has too many entries");
}

TEST(Codec, AFilterSkipsWholeElements) {
  const Field& name = *schema_of(Api::metadata).response.find("Topics")->find("Name");
  for (const Dialect dialect : dialects_of(schema_of(Api::metadata))) {
    Value reply = new_response(Api::metadata);
    for (const char* topic : {"drop", "keep", "drop"}) {
      Value& entry = reply["Topics"].append();
      entry["Name"].set(topic);
      entry["Partitions"].append()["IsrNodes"].append();
    }
    const std::string bytes = encoded(reply, dialect);
    Reader reader(bytes);
    const Value kept =
        decode(reader, reply.field(), dialect,
               {.filter = &name, .keep = [](std::string_view text) { return text == "keep"; }});
    EXPECT_EQ(texts_in(kept, name), std::vector{"keep"s});
    EXPECT_TRUE(reader.ok() && reader.left() == 0);
  }
}

std::string bytes_of(const std::string& hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), {}, 16));
  return bytes;
}

TEST(Codec, RealFramesAreWrittenBackIdentically) {
  std::ifstream file(TENANTRY_SOURCE_DIR "/tests/unit/protocol/real_frames.txt");
  std::set<std::string> seen;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string client;
    std::string api;
    std::string request_hex;
    std::string reply_hex;
    std::istringstream(line) >> client >> api >> request_hex >> reply_hex;
    const std::string request = bytes_of(request_hex);
    const std::string reply = bytes_of(reply_hex);

    Reader reader(request);
    const RequestHeader header = read_request_header(reader);
    ASSERT_NE(find_api(header.key), nullptr) << line;
    const Dialect dialect(*find_api(header.key), header.version);
    SCOPED_TRACE(client + ": " + title_of(dialect));
    EXPECT_EQ(dialect.api->name, api);
    std::string written;
    write_request(written, dialect, header.correlation_id, header.client_id,
                  decode(reader, dialect.api->request, dialect));
    EXPECT_EQ(written.substr(frame_length_size), request);

    Reader reply_reader(reply);
    EXPECT_EQ(read_response_header(reply_reader, dialect), header.correlation_id);
    written.clear();
    write_response(written, dialect, header.correlation_id,
                   decode(reply_reader, dialect.api->response, dialect));
    EXPECT_EQ(written.substr(frame_length_size), reply);
    seen.insert(title_of(dialect));
  }
  EXPECT_GE(seen.size(), 40U);
}

TEST(Frame, TlsIsToldFromALength) {
  EXPECT_TRUE(looks_like_tls("\x16\3\1\2"));
  EXPECT_FALSE(looks_like_tls("\0\0\0\x16"s));
}

std::optional<std::string> prefixed(std::string_view name) {
  return name == "drop" ? std::nullopt : std::optional("p." + std::string(name));
}

TEST(ConsumerProtocol, TopicsAreRenamedOrLeftOutAndUserDataIsKept) {
  EXPECT_EQ(rename_in_subscription(subscription_to({"a", "drop", "b"}, {"drop", "a"}, "a"), prefixed),
            subscription_to({"p.a", "p.b"}, {"p.a"}, "a"));
  EXPECT_EQ(rename_in_assignment(assignment_of({"a", "drop", "b"}, "a"), prefixed),
            assignment_of({"p.a", "p.b"}, "a"));
}

TEST(ConsumerProtocol, VersionZeroHasNoOwnedPartitionsAndLaterFieldsAreKept) {
  const auto in_version = [](char version, std::string bytes) {
    bytes[1] = version;
    return bytes + "generation and rack";
  };
  EXPECT_EQ(rename_in_subscription(in_version(0, subscription_to({"a"}, {"a"})), prefixed),
            in_version(0, subscription_to({"p.a"}, {"a"})));
  EXPECT_EQ(rename_in_subscription(in_version(9, subscription_to({"a"}, {"a"})), prefixed),
            in_version(9, subscription_to({"p.a"}, {"p.a"})));
}

TEST(ConsumerProtocol, WholeSectionsAreRenamedAndABrokenOneIsCopied) {
  const std::string whole = subscription_to({"a", "b"}, {"a"}, "data");
  const std::string first_renamed = subscription_to({"p.a", "p.b"}, {"a"}, "data");
  constexpr size_t end_of_topics = 12;
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_EQ(rename_in_subscription(whole.substr(0, size), prefixed),
              size < end_of_topics ? whole.substr(0, size) : first_renamed.substr(0, size + 4));
  }
  EXPECT_EQ(rename_in_assignment("not an assignment", prefixed), "not an assignment");
}

}  // namespace
}  // namespace tenantry
