// Certificates and keys, read and checked with the policy so that a bad one never reaches a listener.
#pragma once

#include <string>

#include "config/document/setting.h"
#include "config/model/config.h"

namespace tenantry {

/// The text of a PEM file of certificates; empty if the field is absent or faulty. Where secrets are not
/// read, its path stands in.
std::string read_certificates(const Setting& field);

std::optional<TlsConfig> read_listener_tls(const Setting& table);
std::optional<TlsConfig> read_cluster_tls(const Setting& table);

}  // namespace tenantry
