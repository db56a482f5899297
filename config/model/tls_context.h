// OpenSSL's settings for one side of a connection. Reading a policy makes them too, so `check` refuses just
// what `serve` would.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "config/model/config.h"

struct ssl_ctx_st;

namespace tenantry {

enum class TlsSide : uint8_t { listener, broker };

/// Throws std::runtime_error with the cause.
std::shared_ptr<ssl_ctx_st> make_tls_context(const TlsConfig& config, TlsSide side);

/// The first reason in this thread's OpenSSL error queue, which it empties.
std::string take_tls_error();

}  // namespace tenantry
