// Appends whole lines to a file, a pipe or a terminal that may be full, closed or unread.
#pragma once

#include <string>
#include <string_view>

namespace tenantry {

/// Calls give an errno, or zero. EAGAIN means that the reader has taken nothing for a moment. They may block
/// all the same, as on a network file system that hangs.
class LineWriter {
 public:
  /// `line` ends with a line break. One that fails part way is cut off the file again. Where that cannot be
  /// done, as in a pipe, it is finished before the next; giving it again does not repeat it.
  int write(int fd, std::string_view line);

 private:
  int finish(int fd);

  std::string begun_;
  size_t written_ = 0;
};

/// Why a line could not be written now, found without writing one.
int check_room(int fd);

}  // namespace tenantry
