#include "protocol/consumer_protocol.h"

#include <algorithm>

#include "protocol/wire.h"

namespace tenantry {
namespace {

class Renamer {
 public:
  Renamer(std::string_view bytes, const RenameTopic& rename)
      : bytes_(bytes), reader_(bytes), rename_(rename) {}

  int16_t copy_version() {
    const auto version = reader_.number<int16_t>();
    keep_section();
    return version;
  }

  void copy_user_data() {
    reader_.take(static_cast<size_t>(std::max<int64_t>(reader_.length(false), 0)));
    keep_section();
  }

  void rename_topics(bool with_partitions) {
    std::string entries;
    Writer writer(entries);
    size_t kept = 0;
    for (size_t count = reader_.count(false); count > 0; --count) {
      const std::string_view name = reader_.string(false);
      const size_t partitions = reader_.position();
      if (with_partitions) reader_.take(reader_.count(false) * sizeof(int32_t));
      if (!reader_.ok()) return;
      if (const std::optional<std::string> renamed = rename_(name)) {
        writer.string(*renamed, false);
        writer.raw(reader_.since(partitions));
        ++kept;
      }
    }
    if (!reader_.ok()) return;
    Writer(result_).count(kept, false);
    result_ += entries;
    done_ = reader_.position();
  }

  std::string finish() { return std::move(result_ += bytes_.substr(done_)); }

 private:
  void keep_section() {
    if (!reader_.ok()) return;
    result_ += reader_.since(done_);
    done_ = reader_.position();
  }

  std::string_view bytes_;
  Reader reader_;
  const RenameTopic& rename_;
  std::string result_;
  size_t done_ = 0;
};

}  // namespace

std::string rename_in_subscription(std::string_view bytes, const RenameTopic& rename) {
  Renamer renamer(bytes, rename);
  const int16_t version = renamer.copy_version();
  renamer.rename_topics(false);
  renamer.copy_user_data();
  if (version >= 1) renamer.rename_topics(true);  // the partitions that the member owns
  return renamer.finish();
}

std::string rename_in_assignment(std::string_view bytes, const RenameTopic& rename) {
  Renamer renamer(bytes, rename);
  renamer.copy_version();
  renamer.rename_topics(true);
  return renamer.finish();
}

}  // namespace tenantry
