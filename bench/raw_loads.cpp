// Loads made of prepared frames, so that the generator costs less than what it measures.
#include <algorithm>
#include <atomic>
#include <boost/crc.hpp>
#include <deque>
#include <future>
#include <iostream>
#include <random>
#include <thread>
#include <utility>

#include "bench/connection.h"

namespace tenantry::bench {
namespace {

using Crc32c = boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>;

/// The broker sets a batch's offset and leader epoch. It leaves all that follows them as it was.
constexpr size_t batch_bytes_set_by_broker = 16;

/// A batch of one record, the same in every run so that a reader can compare it.
std::string record_batch(size_t value_bytes) {
  std::minstd_rand random;
  std::string value(value_bytes, '\0');
  std::generate(value.begin(), value.end(), [&] { return static_cast<char>(random()); });
  Writer record;  // its varints are zigzag: 1 is a null key
  record.fixed<int8_t>(0).varint(0).varint(0).varint(1).varint(2 * value.size()).raw(value).varint(0);

  constexpr int64_t timestamp = 1'700'000'000'000;
  Writer checked;
  checked.fixed<int16_t>(0).fixed<int32_t>(0).fixed(timestamp).fixed(timestamp);
  checked.fixed<int64_t>(-1).fixed<int16_t>(-1).fixed<int32_t>(-1);  // no producer id, epoch or sequence
  checked.fixed<int32_t>(1).varint(2 * record.text().size()).raw(record.text());
  Crc32c crc;
  crc.process_bytes(checked.text().data(), checked.text().size());

  Writer batch;
  batch.fixed<int64_t>(0).fixed(static_cast<int32_t>(checked.text().size() + 9)).fixed<int32_t>(-1);
  return batch.fixed<int8_t>(2).fixed<uint32_t>(crc.checksum()).raw(checked.text()).text();
}

std::string topic_of(const Options& options, int64_t turn) {
  return options.topics == 1 ? options.topic : options.topic + '-' + std::to_string(turn % options.topics);
}

Request produce_request(const Options& options, const std::string& topic) {
  const std::string batch = record_batch(options.record_bytes);
  Writer body;
  body.compact_null().fixed<int16_t>(1).fixed<int32_t>(30'000);  // no transaction, acks, timeout
  body.array_of(1).compact(topic).array_of(static_cast<size_t>(options.partitions));
  for (int32_t index = 0; index < options.partitions; ++index) body.fixed(index).compact(batch).no_tags();
  return {produce_api, body.no_tags().no_tags()};
}

/// Makes a `produce_request` for one partition the idempotent producer's write of this sequence.
void set_sequence(Request& request, size_t batch_bytes, int64_t producer_id, int64_t sequence) {
  constexpr size_t empty_tags = 3;
  constexpr size_t crc_at = 17;
  constexpr size_t checked_from = 21;
  constexpr size_t producer_at = 43;
  char* const batch = request.frame.data() + request.frame.size() - empty_tags - batch_bytes;
  Writer producer;
  std::ranges::copy(
      producer.fixed(producer_id).fixed<int16_t>(0).fixed(static_cast<int32_t>(sequence)).text(),
      batch + producer_at);
  Crc32c crc;
  crc.process_bytes(batch + checked_from, batch_bytes - checked_from);
  std::ranges::copy(Writer().fixed<uint32_t>(crc.checksum()).text(), batch + crc_at);
}

Request fetch_request(const Options& options, int64_t offset, int32_t bytes) {
  Writer body;
  body.fixed<int32_t>(-1).fixed<int32_t>(500).fixed<int32_t>(1);  // consumer, wait, least
  body.fixed(bytes * options.partitions);
  body.fixed<int8_t>(0).fixed<int32_t>(0).fixed<int32_t>(-1);  // uncommitted, no session
  body.array_of(1).compact(options.topic).array_of(static_cast<size_t>(options.partitions));
  for (int32_t index = 0; index < options.partitions; ++index)
    body.fixed(index)
        .fixed<int32_t>(-1)
        .fixed(offset)
        .fixed<int32_t>(-1)
        .fixed<int64_t>(-1)
        .fixed(bytes)
        .no_tags();
  return {fetch_api, body.no_tags().array_of(0).compact("").no_tags()};
}

/// Asks for one topic, or for all when `topic` is empty.
Request metadata_request(const std::string& topic) {
  Writer body;
  if (topic.empty()) {
    body.compact_null();
  } else {
    body.array_of(1).raw(std::string(16, '\0')).compact(topic).no_tags();
  }
  return {metadata_api, body.fixed<int8_t>(0).fixed<int8_t>(0).no_tags()};
}

/// Reads up to the topics of a Metadata reply, checks the first, and gives their number.
size_t count_topics(Reader reply) {
  reply.take(4);
  for (size_t brokers = reply.length(); brokers > 0; --brokers) {
    reply.take(4);
    reply.compact();
    reply.take(4);
    reply.compact();
    reply.skip_tags();
  }
  reply.compact();
  reply.take(4);
  const size_t topics = reply.length();
  if (topics == 0) throw std::runtime_error("Metadata lists no topic");
  reply.expect_no_error("Metadata");
  return topics;
}

/// A proxy may open its own connection only for the first request, which a short run must not time.
void reach_broker(Connection& connection, const std::string& topic) {
  count_topics(connection.call(metadata_request(topic)));
}

/// Reads a Produce or Fetch reply from its one topic's name to its first partition.
void enter_topic(Reader& reply, const std::string& topic, int partitions, std::string_view request) {
  if (reply.compact() != topic || std::cmp_not_equal(reply.length(), partitions))
    throw std::runtime_error(std::string(request) + " was answered for another topic or partition");
}

/// Checks a Produce reply, and gives its throttle time.
std::chrono::milliseconds read_acknowledgement(Reader reply, const std::string& topic, int partitions) {
  reply.length();
  enter_topic(reply, topic, partitions, "Produce");
  for (int left = partitions; left > 0; --left) {
    reply.take(4);
    reply.expect_no_error("Produce");
    reply.take(24);
    if (reply.length() != 0) throw std::runtime_error("Produce refused a record");
    reply.compact();
    reply.skip_tags();
  }
  reply.skip_tags();
  return std::chrono::milliseconds(reply.fixed<int32_t>());
}

/// Gives the records of a Fetch reply's next partition.
std::string_view read_partition(Reader& reply) {
  reply.take(4);
  reply.expect_no_error("Fetch");
  reply.take(24);
  reply.length();  // aborted transactions, of which there are none
  reply.take(4);
  const std::string_view records = reply.compact();
  reply.skip_tags();
  return records;
}

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double percentile(std::vector<double>& samples, size_t percent) {
  const auto rank = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() * percent / 100);
  std::nth_element(samples.begin(), rank, samples.end());
  return *rank;
}

template <typename Work>
void on_threads(int count, const Work& work) {
  std::vector<std::future<void>> running(static_cast<size_t>(count));
  for (auto& thread : running) thread = std::async(std::launch::async, work);
  for (auto& thread : running) thread.get();
}

}  // namespace

Figures produce(const Options& options) {
  struct Sent {
    Clock::time_point at;
    Clock::time_point due;  // earlier than `at` when a slow reply held the request back
  };
  std::vector<Request> requests;
  requests.reserve(static_cast<size_t>(options.topics));
  for (int turn = 0; turn < options.topics; ++turn)
    requests.push_back(produce_request(options, topic_of(options, turn)));
  const size_t batch_bytes = options.producer_id < 0 ? 0 : record_batch(options.record_bytes).size();
  std::deque<Connection> connections;
  for (int left = options.connections; left > 0; --left) connections.emplace_back(options);
  for (Connection& connection : connections) reach_broker(connection, topic_of(options, 0));
  if (options.connections > 1) std::cout << "open" << std::endl;
  const auto connection_of = [&](int64_t turn) -> Connection& {
    return connections[static_cast<size_t>(turn % options.connections)];
  };
  const auto interval = std::chrono::nanoseconds(options.rate > 0 ? std::llround(1e9 / options.rate) : 0);
  std::deque<Sent> in_flight;
  std::vector<double> round_trips;
  std::vector<double> waits;
  int64_t sent = 0;
  std::chrono::milliseconds throttled{};
  const Stopwatch watch;
  auto next = Clock::now();
  const auto wants_more = [&] {
    return sent == 0 || (sent < options.count && watch.seconds() < options.seconds);
  };
  while (wants_more() || !in_flight.empty()) {
    for (; in_flight.size() < options.in_flight * connections.size() && wants_more();
         ++sent, next += interval) {
      Request& request = requests[static_cast<size_t>(sent % options.topics)];
      if (options.producer_id >= 0) set_sequence(request, batch_bytes, options.producer_id, sent);
      const bool early = Clock::now() < next;
      std::this_thread::sleep_until(next);
      const auto now = Clock::now();
      in_flight.push_back({now, early ? now : next});
      connection_of(sent).send(request);
    }
    if (in_flight.empty()) break;
    const int64_t oldest = sent - std::ssize(in_flight);
    const auto throttle = read_acknowledgement(connection_of(oldest).receive(produce_api),
                                               topic_of(options, oldest), options.partitions);
    round_trips.push_back(microseconds_since(in_flight.front().at));
    waits.push_back(microseconds_since(in_flight.front().due));
    in_flight.pop_front();
    throttled += throttle;
    if (!options.ignores_throttle) std::this_thread::sleep_for(throttle);
  }
  return {{"seconds", watch.seconds()},
          {"records", sent * options.partitions},
          {"throttled_ms", throttled.count()},
          {"p50_us", percentile(round_trips, 50)},
          {"p99_us", percentile(round_trips, 99)},
          {"p99_since_due_us", percentile(waits, 99)}};
}

Figures fetch(const Options& options) {
  if (options.stored <= 0) throw std::runtime_error("fetch needs --stored");
  const std::string batch = record_batch(options.record_bytes);
  const std::string_view expected = std::string_view(batch).substr(batch_bytes_set_by_broker);
  Connection connection(options);
  reach_broker(connection, options.topic);
  int64_t records = 0;
  const Stopwatch watch;
  while (records == 0 || (records < options.count && watch.seconds() < options.seconds)) {
    const int64_t offset = records / options.partitions % options.stored;
    Reader reply = connection.call(fetch_request(options, offset, static_cast<int32_t>(batch.size())));
    const std::chrono::milliseconds throttle(reply.fixed<int32_t>());
    reply.expect_no_error("Fetch");
    reply.take(4);
    std::this_thread::sleep_for(throttle);
    const bool has_topic = reply.length() > 0;
    if (has_topic) enter_topic(reply, options.topic, options.partitions, "Fetch");
    for (int left = options.partitions; left > 0; --left, ++records) {
      const std::string_view fetched = has_topic ? read_partition(reply) : "";
      if (fetched.empty() && throttle.count() > 0) break;
      if (fetched.size() != batch.size() || Reader(fetched).fixed<int64_t>() != offset ||
          fetched.substr(batch_bytes_set_by_broker) != expected) {
        throw std::runtime_error("the record at offset " + std::to_string(offset) + " is missing or altered");
      }
    }
  }
  return {{"seconds", watch.seconds()}, {"records", records}};
}

Figures list_topics(const Options& options) {
  Connection connection(options);
  std::vector<double> round_trips;
  size_t topics = std::numeric_limits<size_t>::max();
  const Stopwatch watch;
  do {
    const auto start = Clock::now();
    topics = std::min(topics, count_topics(connection.call(metadata_request(""))));
    round_trips.push_back(microseconds_since(start));
  } while (watch.seconds() < options.seconds);
  return {{"listings", round_trips.size()}, {"topics", topics}, {"p50_us", percentile(round_trips, 50)}};
}

Figures log_in_repeatedly(const Options& options) {
  std::atomic<int64_t> logins = 0;
  const Stopwatch watch;
  on_threads(options.threads, [&] {
    do {
      Connection connection(options);
      reach_broker(connection, options.topic);
      ++logins;
    } while (watch.seconds() < options.seconds);
  });
  return {{"seconds", watch.seconds()}, {"logins", logins.load()}};
}

Figures hold_connections(const Options& options) {
  constexpr int64_t most_connections = 1'000'000;
  if (options.count > most_connections) throw std::runtime_error("hold needs a --count of at most a million");
  std::vector<std::unique_ptr<Connection>> connections(static_cast<size_t>(options.count));
  std::atomic<size_t> next = 0;
  on_threads(options.threads, [&] {
    for (size_t index = next++; index < connections.size(); index = next++) {
      connections[index] = std::make_unique<Connection>(options);
      reach_broker(*connections[index], options.topic);
    }
  });
  std::cout << "open" << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  for (const auto& connection : connections) {
    if (!connection->is_quiet()) throw std::runtime_error("an idle connection was closed");
  }
  return {{"connections", connections.size()}};
}

}  // namespace tenantry::bench
