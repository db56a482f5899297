// The file is a line that names its format, the SHA-256 of the rest, and then Kafka's compact encoding of the
// fields in `encode`.
#include "control/state/state_cache.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/crypto.h"
#include "base/descriptor.h"
#include "base/thread.h"
#include "protocol/wire.h"

namespace tenantry {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view first_line = "tenantry state cache 1\n";
constexpr off_t largest_cache = off_t{1} << 30;
constexpr auto longest_clock_skew = 5min;
constexpr auto longest_wait_for_disk = 500ms;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

void put(Writer& writer, std::string_view bytes) {
  writer.count(bytes.size(), true);
  writer.raw(bytes);
}

std::string take(Reader& reader) {
  return std::string(reader.take(reader.count(true)));
}

std::string encode(const StateConfig& config, const CachedState& state) {
  std::string body;
  Writer writer(body);
  put(writer, config.topic);
  put(writer, state.topic_id);
  writer.number<int64_t>(std::chrono::system_clock::to_time_t(state.confirmed_at));
  writer.count(state.bootstrap.size(), true);
  for (const std::string& address : state.bootstrap) put(writer, address);
  for (const auto& [key, value] : state.records) {
    put(writer, key);
    put(writer, value);
  }
  return std::string(first_line) + crypto::digest(Hash::sha256, body) + body;
}

CachedState decode(std::string_view bytes, const StateConfig& config) {
  if (!bytes.starts_with(first_line))
    throw std::runtime_error("it is damaged, or is not a cache of this release's");
  Reader reader(bytes.substr(first_line.size()));
  const std::string_view digest = reader.take(crypto::size_of(Hash::sha256));
  if (!reader.ok() || digest != crypto::digest(Hash::sha256, bytes.substr(bytes.size() - reader.left())))
    throw std::runtime_error("it is damaged: its checksum is wrong");
  if (const std::string topic = take(reader); topic != config.topic)
    throw std::runtime_error("it is another deployment's, whose state topic is " + printable(topic));
  CachedState state;
  state.topic_id = take(reader);
  constexpr int64_t year_2200 = 7'258'118'400;  // the clock's own limit is not far beyond
  state.confirmed_at =
      std::chrono::system_clock::from_time_t(std::clamp<int64_t>(reader.number<int64_t>(), 0, year_2200));
  for (size_t left = reader.count(true); left > 0 && reader.ok(); --left)
    state.bootstrap.push_back(take(reader));
  while (reader.ok() && reader.left() > 0) {
    const std::string key = take(reader);
    state.records.insert_or_assign(key, take(reader));
  }
  if (!reader.ok()) throw std::runtime_error(std::string("it is damaged: ") + reader.fault());
  return state;
}

/// Whoever could write it could let anybody in.
std::string read_own_file(const std::filesystem::path& path, WallTime& changed_at) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) throw std::runtime_error(describe_errno(errno));
  if (!S_ISREG(facts.st_mode) || facts.st_size > largest_cache)
    throw std::runtime_error("it is not a regular file of at most 1 GiB");
  if (facts.st_uid != geteuid() || (facts.st_mode & S_IWOTH) != 0)
    throw std::runtime_error("it belongs to another user, or anybody may write it");
  changed_at = std::chrono::system_clock::from_time_t(facts.st_mtime);
  const File file(fopen(path.c_str(), "rbe"), fclose);
  if (!file) throw std::runtime_error(describe_errno(errno));
  std::string bytes(static_cast<size_t>(facts.st_size), '\0');
  bytes.resize(fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

}  // namespace

State CachedState::replay() const {
  State state;
  for (const auto& [key, value] : records) state.apply({key, value});
  return state;
}

CachedState read_state_cache(const StateConfig& config, const ClusterConfig& cluster, WallTime now) try {
  WallTime changed_at;
  CachedState state = decode(read_own_file(config.cache, changed_at), config);
  const auto is_known = [&](const HostPort& address) {
    return std::ranges::count(state.bootstrap, address.text()) > 0;
  };
  if (std::ranges::none_of(cluster.bootstrap, is_known))
    throw std::runtime_error(
        "it is another deployment's, whose cluster has none of this one's bootstrap addresses");
  if (state.confirmed_at > now + longest_clock_skew)
    throw std::runtime_error("its age is unknown, since it is dated " + to_rfc3339(state.confirmed_at));
  state.confirmed_at = std::min({state.confirmed_at, changed_at, now});
  if (const auto age = std::chrono::floor<std::chrono::seconds>(now - state.confirmed_at);
      age > config.cache_max_age) {
    throw std::runtime_error(fmt::format(
        "it is too old, and may hold revoked tokens: {} s, over the limit of {} (cache_max_age_seconds)",
        age.count(), config.cache_max_age.count()));
  }
  return state;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(
      fmt::format("cannot use the state's cache {}: {}", config.cache.string(), error.what()));
}

void write_state_cache(const StateConfig& config, const CachedState& state) {
  const std::string bytes = encode(config, state);
  std::string draft = config.cache.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);  // for its owner alone
  if (descriptor < 0) throw std::runtime_error(describe_errno(errno));
  const File file(fdopen(descriptor, "wb"), fclose);
  if (file && fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() && fflush(file.get()) == 0 &&
      fsync(descriptor) == 0 && rename(draft.c_str(), config.cache.c_str()) == 0)
    return;
  const int error = errno;
  if (!file) close(descriptor);
  unlink(draft.c_str());
  throw std::runtime_error(describe_errno(error));
}

StateCacheWriter::StateCacheWriter(StateConfig config)
    : config_(std::move(config)),
      thread_(start_service_thread("state-cache", [this](const std::stop_token& stop) { run(stop); })) {}

void StateCacheWriter::replace(CachedState state) {
  std::unique_lock lock(mutex_);
  state_ = std::move(state);
  ++version_;
  changed_.notify_all();
  if (!is_slow_)
    is_slow_ = !changed_.wait_for(lock, longest_wait_for_disk, [this] { return tried_version_ == version_; });
}

void StateCacheWriter::confirm(WallTime now) {
  const std::lock_guard lock(mutex_);
  if (state_) state_->confirmed_at = now;
}

void StateCacheWriter::run(const std::stop_token& stop) {
  const Clock::duration interval = std::min<Clock::duration>(1min, config_.cache_max_age);
  std::unique_lock lock(mutex_);
  do {
    changed_.wait_for(lock, stop, fault_.empty() ? interval : 5s,
                      [this] { return tried_version_ != version_; });
    if (state_ && (saved_version_ != version_ || saved_time_ != state_->confirmed_at)) write(lock);
  } while (!stop.stop_requested());
}

void StateCacheWriter::write(std::unique_lock<std::mutex>& lock) {
  const CachedState state = *state_;
  const uint64_t version = version_;
  lock.unlock();
  std::string fault;
  try {
    write_state_cache(config_, state);
  } catch (const std::exception& error) {
    // What is there may let in a client that is no longer allowed. Removing it takes no room.
    if (saved_version_ != version) unlink(config_.cache.c_str());
    fault = error.what();
  }
  if (std::exchange(fault_, fault) != fault && !fault.empty())
    spdlog::error("cannot write the state's cache {}: {}", config_.cache.string(), fault);
  lock.lock();
  tried_version_ = version;
  if (fault.empty()) {
    saved_version_ = version;
    saved_time_ = state.confirmed_at;
  }
  is_slow_ = is_slow_ && version != version_;
  changed_.notify_all();
}

}  // namespace tenantry
