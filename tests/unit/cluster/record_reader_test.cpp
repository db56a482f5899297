#include "cluster/records/record_reader.h"

#include <gmock/gmock.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include "protocol/wire.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int16_t transactional = 0x10;
constexpr int16_t control = 0x30;

template <typename Number>
std::string fixed(Number number) {
  std::string bytes;
  Writer(bytes).number(number);
  return bytes;
}

std::string zigzag(int64_t number) {
  std::string bytes;
  uint64_t bits = (static_cast<uint64_t>(number) << 1U) ^ (number < 0 ? UINT64_MAX : 0);
  for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
  return bytes + static_cast<char>(bits);
}

std::string with_length(const std::string& bytes) {
  return fixed(static_cast<int32_t>(bytes.size())) + bytes;
}

std::string record(int64_t delta, const std::string& value, int64_t headers = 0) {
  std::string body =
      '\0' + zigzag(delta) + zigzag(delta) + zigzag(-1) + zigzag(std::ssize(value)) + value + zigzag(headers);
  for (int64_t count = 0; count < headers; ++count) body += zigzag(1) + 'h' + zigzag(-1);
  return zigzag(std::ssize(body)) + body;
}

std::string batch(int64_t offset, int32_t count, const std::string& records, int16_t attributes = 0,
                  int64_t producer = -1) {
  return fixed(offset) + with_length(fixed(int32_t{0}) + '\2' + fixed(int32_t{0}) + fixed(attributes) +
                                     fixed(count - 1) + fixed(int64_t{1000}) + fixed(int64_t{2000}) +
                                     fixed(producer) + std::string(6, '\0') + fixed(count) + records);
}

std::string legacy_message(int64_t offset, const std::string& value, char codec = 0) {
  return fixed(offset) + with_length(fixed(int32_t{0}) + '\1' + codec + fixed(int64_t{1000}) +
                                     fixed(int32_t{-1}) + with_length(value));
}

std::string gzip(std::string plain) {
  std::string packed(plain.size() + 100, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_in = static_cast<uInt>(plain.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string raw_snappy(const std::string& plain) {
  std::string packed;
  snappy::Compress(plain.data(), plain.size(), &packed);
  return packed;
}

std::string framed_snappy(const std::string& plain) {
  constexpr size_t block = 32768;
  std::string packed = std::string("\x82SNAPPY\0", 8) + fixed(int32_t{1}) + fixed(int32_t{1});
  for (size_t at = 0; at < plain.size(); at += block)
    packed += with_length(raw_snappy(plain.substr(at, block)));
  return packed;
}

std::string lz4(const std::string& plain) {
  std::string packed(LZ4F_compressFrameBound(plain.size(), nullptr), '\0');
  packed.resize(LZ4F_compressFrame(packed.data(), packed.size(), plain.data(), plain.size(), nullptr));
  return packed;
}

/// With no size given, and a window of 2 to the power of `window_log`.
std::string zstd(const std::string& plain, int window_log = 20) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, window_log);
  ZSTD_inBuffer input{plain.data(), plain.size(), 0};
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  ZSTD_compressStream2(context.get(), &output, &input, ZSTD_e_continue);
  ZSTD_compressStream2(context.get(), &output, &input, ZSTD_e_end);
  return packed.substr(0, output.pos);
}

/// Each record as its offset, and its value or else its fault.
std::vector<std::string> read_all(std::string log, int64_t from = 0,
                                  RecordReader::AbortedTransactions aborted = {}) {
  RecordReader reader(std::move(log), std::move(aborted), from, size_t{1} << 20U);
  std::vector<std::string> found;
  while (!reader.is_done()) {
    if (const std::optional<FetchedRecord> one = reader.next())
      found.push_back(std::to_string(one->offset) + ' ' +
                      (one->fault.empty() ? std::string(one->value.value()) : one->fault));
    EXPECT_LT(reader.memory(), size_t{36} << 20U);
  }
  found.push_back("next " + std::to_string(reader.position()));
  return found;
}

std::string megabytes_of_spaces(size_t count) {
  std::string spaces(count * 1'000'000, ' ');
  return spaces;
}

TEST(RecordReader, EveryCodecGivesTheNeighboursOfARecordThatIsTooLarge) {
  const std::string plain = record(0, "a") + record(1, megabytes_of_spaces(9)) + record(2, "b");
  const std::string two_members = gzip(plain.substr(0, 50)) + gzip(plain.substr(50));
  for (const auto& [codec, packed] : std::vector<std::pair<int16_t, std::string>>{{0, plain},
                                                                                  {1, gzip(plain)},
                                                                                  {1, two_members},
                                                                                  {2, raw_snappy(plain)},
                                                                                  {2, framed_snappy(plain)},
                                                                                  {3, lz4(plain)},
                                                                                  {4, zstd(plain)},
                                                                                  {4, zstd(plain, 27)}}) {
    EXPECT_THAT(read_all(batch(5, 3, packed, codec)),
                ElementsAre("5 a", HasSubstr("6 the record is too large"), "7 b", "next 8"))
        << codec;
    EXPECT_THAT(read_all(batch(5, 3, packed, codec), 7), ElementsAre("7 b", "next 8")) << codec;
  }
}

TEST(RecordReader, WhatCannotBeReadAPieceAtATimeIsRefusedWhenLarge) {
  const std::string plain = record(0, megabytes_of_spaces(40)) + record(1, "b");
  EXPECT_THAT(read_all(batch(0, 2, raw_snappy(plain), 2)),
              ElementsAre(HasSubstr("0 to 1 cannot be read: it has a Snappy block"), "next 2"));
  EXPECT_THAT(read_all(batch(0, 2, zstd(plain, 27), 4)),
              ElementsAre(HasSubstr("too large"), HasSubstr("1 to 1 cannot be read: it needs a zstd window"),
                          "next 2"));
}

TEST(RecordReader, ACorruptBatchIsReportedAndTheNextIsRead) {
  for (int16_t codec = 0; codec < 8; ++codec) {
    EXPECT_THAT(read_all(batch(0, 2, std::string(40, '\xff'), codec) + batch(2, 1, record(0, "c"))),
                ElementsAre(HasSubstr("0 the batch of offsets 0 to 1 cannot be read"), "2 c", "next 3"))
        << codec;
  }
  EXPECT_THAT(read_all(batch(0, 2, record(0, "a"))),
              ElementsAre("0 a", HasSubstr("ends within a record"), "next 2"));
}

TEST(RecordReader, ABatchThatIsCutShortIsLeftForTheNextFetch) {
  EXPECT_THAT(read_all(batch(0, 1, record(0, "a")) + batch(1, 1, record(0, "b")).substr(0, 64)),
              ElementsAre("0 a", "next 1"));
}

TEST(RecordReader, AbortedRecordsAndMarkersArePassedOver) {
  const std::string log =
      batch(0, 1, record(0, "aborted"), transactional, 7) +
      batch(1, 1, record(0, "other"), transactional, 8) + batch(2, 1, record(0, ""), control, 7) +
      batch(3, 1, record(0, "again"), transactional, 7) + batch(4, 1, record(0, ""), control, 7);
  EXPECT_THAT(read_all(log, 0, {{0, 7}}), ElementsAre("1 other", "3 again", "next 5"));
}

TEST(RecordReader, HeadersAreCountedAndBounded) {
  RecordReader reader(batch(0, 2, record(0, "a", 2) + record(1, "b", 100'001)), {}, 0, size_t{1} << 20U);
  const FetchedRecord few = reader.next().value();
  EXPECT_THAT(few.headers(), ElementsAre(testing::Pair("h", std::nullopt), testing::Pair("h", std::nullopt)));
  const FetchedRecord many = reader.next().value();
  EXPECT_EQ(many.time, 1001);
  EXPECT_EQ(many.fault, "the record has 100001 headers, and the limit is 100000");
}

TEST(RecordReader, TheFormatBeforeKafka011IsRead) {
  const std::string log = legacy_message(9, "plain") +
                          legacy_message(11, gzip(legacy_message(0, "a") + legacy_message(1, "b")), 1);
  EXPECT_THAT(read_all(log), ElementsAre("9 plain", "10 a", "11 b", "next 12"));
  EXPECT_THAT(read_all(log, 11), ElementsAre("11 b", "next 12"));
}

}  // namespace
}  // namespace tenantry
