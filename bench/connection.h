// A blocking connection to a broker or a proxy, with TLS and a PLAIN login where the options ask.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <vector>

#include "bench/load.h"
#include "bench/wire.h"

namespace tenantry::bench {

class Connection {
 public:
  explicit Connection(const Options& options);

  void send(Request& request);
  /// The body of the next reply. It is valid until the next call.
  Reader receive(Api api);
  Reader call(Request request);
  /// False once the peer has closed, or has sent something unasked.
  bool is_quiet() const;

 private:
  struct Socket {
    explicit Socket(const Options& options);
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket();
    int descriptor = -1;
  };

  void start_tls(const Options& options);
  void log_in(const Options& options);
  void buffer_at_least(size_t count);

  Socket socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
  std::vector<char> input_ = std::vector<char>(1024);
  size_t begin_ = 0;
  size_t end_ = 0;
  int32_t sent_ = 0;
  int32_t received_ = 0;
};

}  // namespace tenantry::bench
