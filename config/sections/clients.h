// A client and its grants, as the files and live changes give them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "config/sections/namespaces.h"

namespace tenantry {

/// With no rights.
std::optional<Grant> parse_grant_target(std::string_view target);

/// False if a part of it was faulty.
bool has_full_login(const Client& client);
/// The client of that login with no other key.
Client blank_client(const Client& named);

/// Looks at no other object.
Client read_client_alone(const Setting& table, const SharedSpec& spec, Namespaces& spaces);
/// Also adds its home. Its grants may name a home that a later client brings, so `expect_targets` checks
/// them.
Client read_client(const Setting& table, const SharedSpec& spec, Namespaces& spaces);
void expect_targets(const Setting& grants, Namespaces& spaces);
/// A live grant, which is an object of its own.
std::optional<Grant> read_live_grant(const Setting& table, const std::string& target, Namespaces& spaces);

// The values of a client's keys. Texts are empty if they are faulty.
std::string read_part(const Setting& field);
std::string read_home(const Setting& field);
std::vector<std::string> read_aliases(const Setting& list);
std::vector<NamePattern> read_own_ids(const Setting& list);
void read_grants(const Setting& table, Client& client, Namespaces& spaces);
Json write_grants(const Client& client);
void read_tokens(const Setting& list, Client& client, Namespaces& spaces);
Json count_tokens(const Client& client);
std::string export_tokens(const Client& client);

}  // namespace tenantry
