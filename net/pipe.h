// Kernel pipes, through which record bytes move from socket to socket without being copied.
#pragma once

#include <memory>

#include "net/socket.h"

namespace tenantry {

struct Pipe {
  static constexpr size_t capacity = size_t{1} << 20U;  // the most that Linux gives an ordinary user

  Descriptor read_end;
  Descriptor write_end;
  size_t bytes = 0;
};

/// Keeps a pipe for the next borrower only if it is empty: what it held would reach another connection.
struct ReturnPipe {
  void operator()(Pipe* pipe) const;
};
using BorrowedPipe = std::unique_ptr<Pipe, ReturnPipe>;

/// From this thread's pool, to which it must also return. Null when none can be had: copy instead.
BorrowedPipe borrow_pipe();

}  // namespace tenantry
